//! Bounds that are a fraction of each value's own magnitude.

use bytemuck::{cast_slice, pod_collect_to_vec};
use fastrand::Rng;
use warpfuse::{Bound, Coder, Options, Predictor, bf16, f16};

use super::markers::{SHAPE, check_range, field};
use super::{Backend, Case, Number, smooth};

fn within(fraction: f64, absolute: f64) -> Bound {
    Bound::Pointwise { fraction, absolute }
}

/// Also checks that compressing the result again changes nothing.
fn check_twice<T: Number>(backend: &impl Backend, case: &Case<T>) {
    let decoded = case.check(backend).decoded;
    let again = warpfuse::compress(&decoded, &case.shape, &case.options).unwrap();
    let again = warpfuse::decompress::<T>(&again).unwrap().values;
    assert!(cast_slice::<T, u8>(&again) == cast_slice::<T, u8>(&decoded), "{case} drifts");
}

/// Subnormal numbers, the greatest ones and both zeros are among them.
pub fn every_half_keeps_each_fraction(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let all: Vec<T> = pod_collect_to_vec(&Vec::from_iter(0..=u16::MAX));
        for fraction in [0.99, 0.3, 0.125, 0.05, 1e-2, 1.0 / 128.0, 1.0 / 1024.0, 1e-4] {
            check_twice(backend, &Case::line(&all, within(fraction, 0.0)));
        }
        for absolute in [1e-300, 1e-7, 1e-3, 7.0, 1e300] {
            check_twice(backend, &Case::line(&all, within(0.05, absolute)));
        }
    }
    check::<f16>(backend);
    check::<bf16>(backend);
}

/// Each has its first and last values and some between, with either sign.
pub fn every_binade_keeps_each_fraction(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, mantissa_bits: u32, n_each: u64) {
        let (mut rng, n_bits) = (Rng::with_seed(5), 8 * size_of::<T>() as u32);
        let normal = (0..1u64 << (n_bits - mantissa_bits))
            .map(|top| (top << mantissa_bits, 1 << mantissa_bits));
        let subnormal = (0..mantissa_bits).map(|width| (1 << width, 1u64 << width));
        let mut bytes = Vec::new();
        for (first, len) in normal.chain(subnormal) {
            for step in [0, len - 1].into_iter().chain((2..n_each).map(|_| rng.u64(..len))) {
                bytes.extend(&(first + step).to_le_bytes()[..size_of::<T>()]);
            }
        }
        let (values, finest) =
            (pod_collect_to_vec::<u8, T>(&bytes), 0.5f64.powi(mantissa_bits as i32));
        for fraction in [0.6, 1e-2, 1.0 / 1024.0, 1e-6, 3.0 * finest, finest] {
            for absolute in [0.0, 1e-42, 1e-3] {
                check_twice(backend, &Case::line(&values, within(fraction, absolute)));
            }
        }
        check_twice(
            backend,
            &Case::line(&values, within(1e-3, f64::MAX)).with(|o| o.with_coder(Coder::Max)),
        );
    }
    check::<f32>(backend, 23, 24);
    check::<f64>(backend, 52, 4);
}

/// So a frame is about as small as under whichever suits its values.
pub fn the_larger_of_two_bounds_applies(backend: &impl Backend) {
    let values = smooth::<f32>(&SHAPE);
    let len = |bound| Case::new(&values, &SHAPE, bound).check(backend).frame.len() as f64;
    assert!(len(within(1e-4, 0.3)) < 1.03 * len(Bound::Absolute(0.3)));
    assert!(len(within(1e-2, 1e-9)) < 1.03 * len(within(1e-2, 0.0)));
    assert!(len(within(1e-2, 0.1)) < len(within(1e-2, 0.0)).min(len(Bound::Absolute(0.1))));
}

/// Neither the codes before a block's least magnitude take bits, nor those below values with no order.
pub fn zeros_and_scale_cost_little(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, predictor: &Predictor) {
        let bits_each = |values: &[f64]| {
            let values = Vec::from_iter(values.iter().copied().map(T::from_f64));
            let case = Case::new(&values, &[16, 32, 32], within(1.0 / 64.0, 0.0));
            let case = case.with(|o| o.with_coder(Coder::Tight).with_predictor(predictor.clone()));
            8.0 * case.check(backend).frame.len() as f64 / values.len() as f64
        };
        let rain =
            smooth::<f64>(&[16, 32, 32]).into_iter().map(|it| if it < 10.0 { 0.0 } else { it });
        let rain = Vec::from_iter(rain);
        let [small, large] = [0.5f64.powi(100), 2f64.powi(100)]
            .map(|scale| bits_each(&Vec::from_iter(rain.iter().map(|it| it * scale))));
        assert!(small < 4.0 && (large / small - 1.0).abs() < 0.02, "{small} and {large} bits");

        // A sign, 5 bits within a binade, and about 2.5 for the binade are their entropy.
        let mut rng = Rng::with_seed(6);
        let weights =
            Vec::from_iter((0..rain.len()).map(|_| rng.f64() + rng.f64() - rng.f64() - rng.f64()));
        assert!(bits_each(&weights) < 9.2, "{} bits", bits_each(&weights));
    }
    check::<f32>(backend, &Predictor::Adaptive3D);
    check::<f32>(backend, &Predictor::Adaptive2D);
    check::<f64>(backend, &Predictor::Adaptive1D);
}

/// Declared or not, and beside zeros of either sign.
pub fn markers_are_exact_under_a_pointwise_bound(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, greatest: f64) {
        let ranges =
            [(0.0, 1.0), (-60.3, -0.0), (-1.8, 31.7), (0.25, 0.25), (0.97 * greatest, greatest)];
        for (range, absolute) in ranges.into_iter().flat_map(|range| [(range, 0.0), (range, 0.01)])
        {
            let markers: &[f64] =
                if range.0 * range.1 == 0.0 { &[-9999.0, -0.0, 0.0] } else { &[f64::NAN] };
            let case = Case::line(&field::<T>(range, markers), within(0.02, absolute));
            check_range(backend, &case.with(Options::with_exact_extremes), range);
            case.with(|options| options.with_fill(-0.0).with_fill(0.5)).check(backend);
        }
    }
    check::<f32>(backend, f32::MAX.into());
    check::<f64>(backend, f64::MAX);
    check::<f16>(backend, 65504.0);
}
