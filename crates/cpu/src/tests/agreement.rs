//! The twin writes and reads what the format says, whatever the CPU, the threads and the layout.

use std::{iter::zip, ops::Range};

use fearless_simd::{Level, Simd};
use rayon::ThreadPoolBuilder;
use warpfuse_plan::{Frame, Layout};

use super::{
    absolute, assert_same,
    case::{Case, twin_of},
    decode, descriptor, encode, float, reference,
};
use crate::{compress, decompress, float::Float, simd::LEVEL};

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
fn on_every_pool(thread_counts: &[usize]) -> impl Fn(&(dyn Fn(&str) + Sync)) + use<> {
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

fn check_against_reference<F: Float>(cases: impl Iterator<Item = Case<F>>, n_threads: &[usize]) {
    let on_every_pool = on_every_pool(n_threads);
    for case in cases {
        let frame = reference::encode(&case.descriptor, &case.tolerance, &case.values);
        let values = reference::decode::<F>(&frame).unwrap();
        assert!(frame.len() <= case.descriptor.max_frame_len(), "{case}");
        on_every_pool(&|pool| {
            let context = format!("{case}, {pool}");
            assert_same(&encode(&case.descriptor, &case.tolerance, &case.values), &frame, &context);
            assert_same(&decode::<F>(&frame).unwrap(), &values, &context);
        });
    }
}

#[test]
fn f32_matches_the_reference() {
    check_against_reference((0..1000).map(|seed| Case::<f32>::new(seed, 12_000)), &[1]);
}

#[test]
fn f64_matches_the_reference() {
    check_against_reference((0..1000).map(|seed| Case::<f64>::new(seed, 12_000)), &[1]);
}

/// The worst cases for holding the codes of `f64` in 32 bits, on both sides of each limit.
#[test]
fn narrow_blocks_do_not_overflow() {
    let case = |predictor, shape: &[usize], code: &dyn Fn(i64) -> i64| {
        let mut case = Case::<f64>::new(0, 1024);
        (case.descriptor, case.tolerance) =
            (descriptor::<f64>(predictor, shape), absolute::<f64>(0.5));
        case.values = (0..1024).map(|i| code(i) as f64 * (127.0 / 128.0)).collect();
        case
    };
    let around = |powers: Range<u32>| {
        let sizes = powers.flat_map(|n| [(1i64 << n) - 1, 1 << n, (1 << n) + 1]);
        sizes.flat_map(|size| [size, -size])
    };
    let checkerboards = around(27..33).map(|size| {
        case("lorenzo3d", &[8, 8, 16], &|i| {
            if (i ^ i >> 4 ^ i >> 7) & 1 == 0 { size } else { -size }
        })
    });
    let ramps = around(29..33).flat_map(|anchor| {
        around(19..23).map(move |slope| case("lorenzo1d", &[1024], &|i| anchor + i * slope))
    });
    check_against_reference(checkerboards.chain(ramps), &[1]);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    fn cases<F: Float>() -> impl Iterator<Item = Case<F>> {
        // Enough values for several waves of tasks, the last of them short.
        let shape = [67, 101, 99];
        let predictors = ["none/fast/4", "lorenzo1d", "lorenzo2d", "lorenzo3d"];
        zip(0.., predictors).map(move |(seed, predictor)| {
            let mut case = Case::<F>::new(seed, 0xffff);
            case.descriptor = descriptor::<F>(predictor, &shape);
            let parts = (seed..).flat_map(|seed| Case::<F>::new(seed, 0xffff).values);
            case.values = parts.take(case.descriptor.n_values()).collect();
            case
        })
    }
    check_against_reference(cases::<f32>(), &[1, 2, 7]);
    check_against_reference(cases::<f64>(), &[1, 2, 7]);
}

#[test]
fn a_strided_array_is_its_dense_copy() {
    fn check<F: Float>(case: Case<F>) {
        let (layout, positions, buffer_len) = case.scatter();
        let context = format!("{case}, {layout:?}");
        // It would widen the range if it were read, and shows where nothing was written.
        let untouched = vec![F::from_f64(-3e38); buffer_len];
        let scatter = |values: &[F]| {
            let mut buffer = untouched.clone();
            zip(&positions, values).for_each(|(&at, &value)| buffer[at] = value);
            buffer
        };
        let Case { descriptor, tolerance, values, .. } = &case;
        let twin = twin_of(descriptor.spec());
        let frame = compress(descriptor, tolerance, &scatter(values), &layout, twin).unwrap();
        assert_same(&frame, &encode(descriptor, tolerance, values), &context);

        let mut buffer = untouched.clone();
        decompress(&Frame::parse(&frame).unwrap(), &mut buffer, &layout, twin).unwrap();
        assert_same(&buffer, &scatter(&decode(&frame).unwrap()), &context);
    }
    for seed in 0..1500 {
        check(Case::<f32>::new(seed, 12_000));
        check(Case::<f64>::new(seed, 12_000));
    }
}

#[test]
fn an_input_may_repeat_its_values() {
    let row: Vec<f32> = (0..50).map(|i| float(0x4000_0000 + i * i)).collect();
    let layout = Layout::Strided { offset: 0, strides: vec![0, 1] };
    for predictor in ["lorenzo1d", "lorenzo2d", "lorenzo3d"] {
        let (descriptor, tolerance) =
            (descriptor::<f32>(predictor, &[40, 50]), absolute::<f32>(0.0));
        let frame = compress(&descriptor, &tolerance, &row, &layout, None).unwrap();
        assert_same(&decode(&frame).unwrap(), &row.repeat(40), predictor);
    }
}
