//! The twin writes and reads what the format says, whatever the CPU, the threads and the layout.

use std::{collections::BTreeSet, iter::zip, ops::Range};

use fearless_simd::{Level, Simd};
use rayon::ThreadPoolBuilder;
use warpfuse_plan::{Codec, DType, Frame, Layout, Tiling};

use super::{
    absolute, assert_same, case::Case, decode, decode_over, descriptor, encode_from, nearest,
    reference,
};
use crate::simd::LEVEL;

const N_CASES: u64 = 1600;

/// Every instruction set that this CPU has.
fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [
        best.as_sse2().map(Simd::level),
        best.as_sse4_2().map(Simd::level),
        best.as_avx512().and(best.as_avx2()).map(Simd::level),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower.into_iter().flatten().chain([best]).collect()
}

/// Runs `check` with each instruction set, on each of these numbers of threads.
pub fn on_every_pool(thread_counts: &[usize]) -> impl Fn(&(dyn Fn(&str) + Sync)) + use<> {
    let mut pools = Vec::new();
    for level in levels() {
        for &n_threads in thread_counts {
            let builder = ThreadPoolBuilder::new().num_threads(n_threads);
            let pool = builder.start_handler(move |_| LEVEL.set(level)).build().unwrap();
            pools.push((pool, format!("{level:?} on {n_threads} threads")));
        }
    }
    move |check| pools.iter().for_each(|(pool, name)| pool.install(|| check(name)))
}

pub fn check_against_reference(cases: impl Iterator<Item = Case>, n_threads: &[usize]) {
    let on_every_pool = on_every_pool(n_threads);
    for case in cases {
        let frame = reference::encode(&case.descriptor, &case.tolerance, &case.values);
        let values = reference::decode(&frame).unwrap();
        assert!(frame.len() <= case.descriptor.max_frame_len(), "{case}");
        on_every_pool(&|pool| {
            let context = format!("{case}, {pool}");
            assert_same(&case.frame(), &frame, &context);
            assert_same(&decode(&frame).unwrap(), &values, &context);
        });
    }
}

#[test]
fn every_type_matches_the_reference() {
    check_against_reference((0..N_CASES).map(|seed| Case::new(seed, 12_000)), &[1]);
}

/// Bits 19–25 of the head of each coded block.
fn choices(case: &Case) -> Vec<u32> {
    let (bytes, tiling) = (case.frame(), Tiling::of(&case.descriptor));
    let frame = Frame::parse(&bytes).unwrap();
    let choice = |block_idx| {
        let block = frame.payload(block_idx..block_idx + 1);
        let is_raw = block.len() >= tiling.block(block_idx).n_values() * case.dtype().size();
        block.first_chunk().filter(|_| !is_raw).map(|&head| u32::from_le_bytes(head) >> 19 & 0o177)
    };
    (0..tiling.n_blocks()).filter_map(choice).collect()
}

#[test]
fn the_cases_reach_all_first_axes_and_an_origin() {
    let cases = (0..N_CASES).map(|seed| Case::new(seed, 12_000));
    let choices = cases
        .filter(|case| matches!(Codec::of(case.descriptor.spec()), Codec::Bricks(..)))
        .flat_map(|case| choices(&case));
    let found: BTreeSet<u32> = choices.map(|choice| (choice & !0o70).min(0o100)).collect();
    assert_eq!(found, (0..8).chain([0o100]).collect());
}

#[test]
fn any_second_axes_are_found() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut cases = Vec::new();
    // With the bits of a position that belong to x, y and z.
    for (spec, shape, axes) in [
        ("i32/adaptive1d", &[1024][..], &[0x3ff_usize][..]),
        ("i32/adaptive2d", &[32, 32], &[0x1f, 0x3e0]),
        ("i32/adaptive3d", &[8, 8, 16], &[0xf, 0x70, 0x380]),
    ] {
        for second in 1..1u32 << axes.len() {
            // Noise that is constant along each second axis, summed along all.
            let mut case = Case::of(DType::I32, 0, 1024);
            (case.descriptor, case.values) = (descriptor(spec, shape), vec![0; 1024]);
            case.tolerance = absolute(DType::I32, 0.0);
            for (_, bits) in zip(0.., axes).filter(|(axis, _)| second >> axis & 1 == 1) {
                let noise = Vec::from_iter((0..1024).map(|_| rng.u64(100..1000)));
                (0..1024).for_each(|i| case.values[i] += noise[i & !bits]);
            }
            for bits in axes {
                for i in (0..1024).filter(|i| i & bits != 0) {
                    case.values[i] += case.values[i - (1 << bits.trailing_zeros())];
                }
            }
            assert_eq!(choices(&case), [second << 3 | ((1 << axes.len()) - 1)], "{spec}");
            cases.push(case);
        }
    }
    check_against_reference(cases.into_iter(), &[1]);
}

/// The worst cases for holding 64-bit codes in 32 bits, on both sides of each limit.
#[test]
fn narrow_blocks_do_not_overflow() {
    let around = |powers: Range<u32>| {
        let sizes = powers.flat_map(|n| [(1i64 << n) - 1, 1 << n, (1 << n) + 1]);
        sizes.flat_map(|size| [size, -size])
    };
    let mut cases = Vec::new();
    let mut add = |spec: &str, shape: &[usize], code: &dyn Fn(i64) -> i64| {
        for (dtype, bound, step) in [(DType::F64, 0.5, 127.0 / 128.0), (DType::I64, 0.0, 1.0)] {
            let mut case = Case::of(dtype, 0, 1024);
            case.descriptor = descriptor(&format!("{dtype}/{spec}"), shape);
            case.tolerance = absolute(dtype, bound);
            case.values = (0..1024).map(|i| nearest(dtype, code(i) as f64 * step)).collect();
            cases.push(case);
        }
    };
    for size in around(22..33) {
        let checkerboard = |i: i64| if (i ^ i >> 4 ^ i >> 7) & 1 == 0 { size } else { -size };
        add("lorenzo3d", &[8, 8, 16], &checkerboard);
        add("adaptive3d/tight", &[8, 8, 16], &checkerboard);
    }
    for anchor in around(29..32) {
        for slope in around(19..23) {
            add("lorenzo1d", &[1024], &|i| anchor + i * slope);
            add("lorenzo1d/tight", &[1024], &|i| anchor + i * slope);
        }
        around(9..14)
            .for_each(|bend| add("adaptive1d", &[1024], &|i| anchor + i * (i + 1) / 2 * bend));
    }
    check_against_reference(cases.into_iter(), &[1]);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let specs = [
        "f32/none/fast/4",
        "f64/adaptive1d",
        "bf16/adaptive2d/tight",
        "f32/adaptive3d",
        "i8/lorenzo3d",
        "f32/transform3d",
        "f64/transform2d",
    ];
    let cases = zip(0.., specs).map(|(seed, spec)| {
        // Enough values for several waves of tasks, the last of them short.
        let descriptor = descriptor(spec, &[67, 101, 99]);
        let of_seed = |seed| Case::of(descriptor.spec().dtype(), seed, 0xffff);
        let mut case = of_seed(seed);
        let parts = (seed..).flat_map(|seed| of_seed(seed).values);
        case.values = parts.take(descriptor.n_values()).collect();
        case.descriptor = descriptor;
        case
    });
    check_against_reference(cases, &[1, 2, 7]);
}

pub fn check_strided(case: &Case) {
    let (layout, positions, buffer_len) = case.scatter(case.descriptor.shape());
    let context = format!("{case}, {layout:?}");
    // It would widen the range if it were read, and shows where nothing was written.
    let untouched = vec![nearest(case.dtype(), f64::NEG_INFINITY).max(2) - 1; buffer_len];
    let scatter = |values: &[u64]| {
        let mut buffer = untouched.clone();
        zip(&positions, values).for_each(|(&at, &value)| buffer[at] = value);
        buffer
    };
    let frame = encode_from(&case.descriptor, &case.tolerance, &scatter(&case.values), &layout);
    assert_same(&frame, &case.frame(), &context);

    let buffer = decode_over(&Frame::parse(&frame).unwrap(), &untouched, &layout).unwrap();
    assert_same(&buffer, &scatter(&decode(&frame).unwrap()), &context);
}

#[test]
fn a_strided_array_is_its_dense_copy() {
    (0..3000).for_each(|seed| check_strided(&Case::new(seed, 12_000)));
}

#[test]
fn an_input_may_repeat_its_values() {
    let row: Vec<u64> = (0..50).map(|i| 0x4000_0000 + i * i).collect();
    let layout = Layout::Strided { offset: 0, strides: vec![0, 1] };
    for spec in ["f32/lorenzo1d", "f32/lorenzo2d", "f32/lorenzo3d", "f32/transform3d"] {
        let tolerance = absolute(DType::F32, 0.0);
        let frame = encode_from(&descriptor(spec, &[40, 50]), &tolerance, &row, &layout);
        assert_same(&decode(&frame).unwrap(), &row.repeat(40), spec);
    }
}
