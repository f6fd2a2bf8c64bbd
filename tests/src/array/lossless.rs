//! What lossless blocks notice, and the entropy code of narrow types.

use fastrand::Rng;
use warpfuse::Bound::Lossless;
use warpfuse::Predictor::{Adaptive1D, Adaptive2D, Adaptive3D};
use warpfuse::{Bool, Coder, F8E4M3, F8E5M2, Predictor, bf16, f16};
use warpfuse_plan::Layout;

use super::{Backend, Case, Number, noise, smooth};

/// Values of mean 0 and deviation 1, whose shape is near a bell's.
pub fn bell(n_values: usize) -> impl Iterator<Item = f64> {
    let mut rng = Rng::with_seed(5);
    (0..n_values).map(move |_| (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0)
}

/// Checks an array, and that it takes at most `max_bits` for each value.
fn check_size<T: Number>(backend: &impl Backend, case: &Case<T>, name: &str, max_bits: f64) {
    let bits = 8.0 * case.check(backend).frame.len() as f64 / case.buffer.len() as f64;
    assert!(bits <= max_bits, "{name}, {case}: {bits:.3} bits for each value");
}

fn line<T: Number>(values: impl Iterator<Item = f64>, coder: Coder) -> Case<T> {
    Case::line(&Vec::from_iter(values.map(T::from_f64)), Lossless).with(|it| it.with_coder(coder))
}

/// A bell's exponents have 2.55 bits of entropy.
pub fn weights_come_near_their_entropy(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, predictor: Predictor, scale: f64, max_bits: f64) {
        let mut case = line::<T>(bell(8 * 64 * 64).map(|x| x * scale), Coder::Fast);
        case.shape = vec![8, 64, 64];
        check_size(backend, &case.with(|it| it.with_predictor(predictor)), "weights", max_bits);
    }
    check::<bf16>(backend, Adaptive1D, 0.02, 10.75);
    check::<bf16>(backend, Adaptive3D, 0.02, 10.75);
    check::<f16>(backend, Adaptive1D, 0.02, 13.8);
    check::<F8E4M3>(backend, Adaptive2D, 100.0, 6.75);
    check::<F8E5M2>(backend, Adaptive1D, 100.0, 5.75);
    // These have 2.05 bits more than the logarithm of their deviation, and each number of low bits.
    for (scale, max_bits) in [(1.5, 2.8), (3.0, 3.8), (6.0, 4.8), (12.0, 5.8), (38.0, 7.45)] {
        check::<i8>(backend, Adaptive1D, scale, max_bits);
    }
}

/// Widened, rounded, whole and half-zero values.
pub fn blocks_notice_what_their_values_share(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, coder: Coder, slack: f64) {
        let check = |name, max_bits: f64, value: &dyn Fn((usize, f64)) -> f64| {
            let case = line::<T>(bell(8 * 1024 - 50).enumerate().map(value), coder);
            check_size(backend, &case, name, max_bits + slack);
        };
        let narrow = |x: f64| f64::from(bf16::from_f64(x));
        check("widened", 11.2, &|(_, x)| narrow(x));
        check("widened and positive", 10.2, &|(_, x)| narrow(x.abs()));
        check("whole, with −0", 7.0, &|(_, x)| (20.0 * x).round());
        check("multiples of 4 around 1,000", 5.9, &|(_, x)| 1000.0 + 4.0 * (10.0 * x).round());
        check("bytes", 8.3, &|(_, x)| (x.abs() * 1e6).floor() % 256.0);
        check("counts", 3.5, &|(_, x)| (3.0 * x * x).floor());
        check("a ramp", 0.6, &|(i, _)| i as f64 - 4000.0);
        check("rectified", 6.6, &|(_, x)| narrow(x).max(0.0) + 0.0);
        check("pruned", 7.4, &|(i, x)| narrow(x) * f64::from(u8::from(i * i % 7 < 2)));
        check("whole, with a marker", 3.0, &|(i, x)| {
            if i % 512 < 256 { 1e20 } else { (5.0 * x).round() }
        });
        check("a widened wave", 11.0, &|(i, _)| narrow((i as f64 / 9.0).sin()));
        if coder == Coder::Tight {
            check("half missing", 6.6, &|(_, x)| if x < 0.0 { f64::NAN } else { narrow(x) });
        }
    }
    check::<f32>(backend, Coder::Tight, 0.0);
    check::<f64>(backend, Coder::Fast, 1.1);

    let half_zeros = line::<bf16>(bell(9000).map(|x| x.max(0.0)), Coder::Fast);
    check_size(backend, &half_zeros, "rectified", 7.1);
    let whole = line::<f16>(bell(9000).map(|x| (x.abs() * 1e6).floor() % 256.0), Coder::Fast);
    check_size(backend, &whole, "bytes", 8.4);
    let pages = line::<i32>(bell(9000).map(|x| 4096.0 * (20.0 * x).round()), Coder::Fast);
    check_size(backend, &pages, "multiples", 7.6);
    check_size(backend, &pages.with(|it| it.with_elems_per_lane(4)), "multiples", 9.0);
    let flags = line::<Bool>(bell(4 * 8192).map(|x| f64::from(u8::from(x > 0.0))), Coder::Fast);
    check_size(backend, &flags, "flags", 1.1);
}

/// Wide blocks take turns to be entropy coded with patches, smooth, empty, noise, and half zeros.
pub fn wide_blocks<T: Number>(shape: &[usize]) -> Vec<T> {
    let (n_values, run_len) =
        (shape.iter().product(), shape[1..].iter().product::<usize>().max(1024));
    let (smooth, noise) = (smooth::<f64>(shape), noise::<T>(n_values));
    let n_in_block = if shape.len() == 2 { 128 } else { 8 };
    let value = |(idx, x): (usize, f64)| {
        let row = if shape.len() == 1 { idx / run_len } else { idx / (n_values / shape[0]) };
        T::from_f64(match row / n_in_block % 5 {
            0 if idx % 997 == 0 => 1e-4 * x,
            0 => 30.0 * x,
            1 => smooth[idx],
            2 => 0.0,
            3 => return noise[idx],
            _ => 30.0 * x.max(0.0),
        })
    };
    bell(n_values).enumerate().map(value).collect()
}

/// Whole and clipped, in views that are aligned, misaligned, and folded with no common stride.
pub fn every_kind_of_wide_block_round_trips(backend: &impl Backend) {
    fn check<T: Number>(
        backend: &impl Backend,
        predictor: Predictor,
        coder: Coder,
        shape: &[usize],
    ) {
        let case = Case::new(&wide_blocks::<T>(shape), shape, Lossless)
            .with(|options| options.with_predictor(predictor).with_coder(coder));
        let frame = case.check(backend).frame;
        let descriptor = case.descriptor();

        let ranges = Vec::from_iter(shape.iter().map(|&extent| 1..extent - 2));
        let expected =
            warpfuse::Device::cpu().decompress_region::<T>(&frame, &ranges).unwrap().values;
        let mut found = bytemuck::zeroed_vec::<T>(expected.len());
        backend
            .decompress_region(&descriptor, &frame, &ranges, &mut found, &Layout::Dense)
            .unwrap();
        assert!(
            bytemuck::cast_slice::<T, u8>(&found) == bytemuck::cast_slice::<T, u8>(&expected),
            "{case}"
        );

        // The slowest axis is cut in two, with a gap between the halves.
        let mut strides = Vec::from_iter(
            (1..=shape.len()).map(|n| shape[n..].iter().product::<usize>() as isize),
        );
        let shifted = [&case.buffer[..1], &case.buffer].concat();
        Case {
            buffer: shifted,
            layout: Layout::Strided { offset: 1, strides: strides.clone() },
            ..case.clone()
        }
        .check(backend);
        let half = case.buffer.len() / 2;
        strides.insert(0, half as isize + 3);
        let buffer = [&case.buffer[..half + 3], &case.buffer[half..]].concat();
        let shape = [&[2, shape[0] / 2], &shape[1..]].concat();
        Case { buffer, layout: Layout::Strided { offset: 0, strides }, shape, ..case }
            .check(backend);
    }
    check::<bf16>(backend, Adaptive1D, Coder::Fast, &[42_002]);
    check::<f16>(backend, Adaptive2D, Coder::Tight, &[650, 80]);
    check::<u8>(backend, Adaptive3D, Coder::Fast, &[42, 18, 80]);
    check::<F8E5M2>(backend, Adaptive1D, Coder::Fast, &[42_002]);
}
