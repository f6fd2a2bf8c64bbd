//! Values and bounds that break other compressors.

use warpfuse::Bound::{Absolute, Lossless, Relative};
use warpfuse::{CodecError, Error};

use super::{Backend, Case, Number, noise, relief, smooth};

/// One value alone would be stored raw, so each is repeated until its block is worth coding.
fn check_repeated<T: Number>(backend: &impl Backend, values: &[T], bound: warpfuse::Bound) {
    Case::line(values, bound).check(backend);
    let runs: Vec<T> = values.iter().flat_map(|&value| [value; 600]).collect();
    let frame = Case::line(&runs, bound).check(backend).frame;
    assert!(frame.len() < size_of_val(&runs[..]) / 2, "{values:?} were stored raw");
}

/// Values that lie half a step from the grid, or where floats are as coarse as the bound.
pub fn rounding_never_breaks_the_bound(backend: &impl Backend) {
    check_repeated(backend, &[0.7f32], Absolute(0.1));
    check_repeated(backend, &[1000.0f32 + 62.0 / 16384.0], Absolute(1e-4));
    check_repeated(backend, &[8_388_609.0f32], Absolute(0.5));
    let around: Vec<f32> = (0..3000).map(|i| 1e6 + (i - 1500) as f32 / 16.0).collect();
    Case::line(&around, Absolute(0.499_999_99)).check(backend);
}

/// Values that are more steps from zero than an integer can count.
pub fn codes_never_overflow(backend: &impl Backend) {
    check_repeated(backend, &[1e7f32, -1e7], Absolute(1e-3));
    check_repeated(backend, &[0.7369f64, 0.736_911], Relative(1e-6));
    check_repeated(backend, &[f32::MAX, f32::MIN, 1.0], Relative(1e-3));
    check_repeated(backend, &[f64::MAX, f64::MIN, 1.0], Relative(1e-3));
}

/// Air pressure in pascals.
pub fn a_large_offset_with_a_fine_bound_still_compresses(backend: &impl Backend) {
    let pressure = |i: usize| 101_325.0 + 50.0 * (i as f32 / 300.0).sin();
    let values: Vec<f32> = (0..8192).map(pressure).collect();
    let frame = Case::line(&values, Absolute(1e-3)).check(backend).frame;
    assert!(3 * frame.len() <= size_of_val(&values[..]), "the frame has {} bytes", frame.len());
}

/// Even with another shape and predictor.
pub fn a_second_generation_decodes_to_the_same_bits(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, bound: f64) {
        let first = Case::new(&smooth::<T>(&[40, 70]), &[40, 70], Absolute(bound)).check(backend);
        let second = Case::line(&first.decoded, Absolute(bound)).check(backend);
        let bits = |values| bytemuck::cast_slice::<T, u8>(values);
        assert!(bits(&first.decoded) == bits(&second.decoded), "{} at {bound}", T::DTYPE);
    }
    for bound in [0.3, 1e-3, 1e-5, 1e-13] {
        check::<f32>(backend, bound);
        check::<f64>(backend, bound);
    }
}

/// Bounds whose reciprocal overflows, or that the type cannot hold.
pub fn extreme_bounds_hold(backend: &impl Backend) {
    check_repeated(backend, &[1e-38f32, 2e-38, 1e-44], Absolute(1e-42));
    check_repeated(backend, &[1e-308f64, 2e-308, 1e-320], Absolute(1e-315));
    for bound in [5e-324, 1e-46, 1e38, 1e39, f64::MAX] {
        check_repeated(backend, &[-0.0f32, 3e38, -1e-45], Absolute(bound));
        check_repeated(backend, &[-0.0f64, 1.7e308, -5e-324], Absolute(bound));
    }
}

/// A ramp from under the bound to where floats are coarser than it, in both signs.
pub fn every_range_of_the_grid_holds_the_bound(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, n_octaves: f64) {
        const N: usize = 4096;
        for bound in [0.001, 0.25, 0.499] {
            let size = |i: usize| bound * (i as f64 / N as f64 * n_octaves - 2.0).exp2();
            let ramp = (0..N).map(size).chain((0..N).map(|i| -size(i)));
            Case::line(&ramp.map(T::from_f64).collect::<Vec<_>>(), Absolute(bound)).check(backend);
        }
    }
    check::<f32>(backend, 30.0);
    check::<f64>(backend, 59.0);
}

/// NaN with a payload, the infinities, negative zero and netCDF's default fill.
pub fn special_values_come_back_bit_for_bit(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, nan: T) {
        let ordinary = [1.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, -0.0, 9.96921e36, 2.0];
        let mut specials = ordinary.map(T::from_f64);
        specials[1] = nan;
        let mut field = smooth::<T>(&[9, 10, 20]);
        field[777..784].copy_from_slice(&specials);
        for bound in [Absolute(1e-2), Relative(1e-3), Lossless] {
            Case::line(&specials, bound).check(backend);
            Case::new(&field, &[9, 10, 20], bound).check_all(backend);
        }
    }
    check(backend, f32::from_bits(0x7fa1_2345));
    check(backend, f64::from_bits(0xfff1_2345_6789_abcd));
}

/// Fills far from the data, among it, and at zero; blocks that are partly and wholly masked.
pub fn masks_come_back_and_leave_the_range_alone(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let shape = [9, 20, 36];
        let on_grid = Case::line(&[T::from_f64(50.0)], Absolute(0.5)).check(backend).decoded[0];
        for fill in [-1e10, on_grid.to_f64(), 0.0, -0.0, f64::NAN] {
            let mut values = smooth::<T>(&shape);
            let is_land =
                |i: usize| i % 36 < 17 && i / 36 % 20 < 9 || i > 5000 || i.is_multiple_of(97);
            (0..values.len()).filter(|&i| is_land(i)).for_each(|i| values[i] = T::from_f64(fill));
            let masked = |bound| Case::new(&values, &shape, bound).with(|o| o.with_fill(fill));
            masked(Absolute(0.5)).check_all(backend);
            masked(Relative(1e-3)).check(backend);
        }
        Case::line(&[T::from_f64(f64::NAN); 1500], Relative(1e-3)).check(backend);
    }
    check::<f32>(backend);
    check::<f64>(backend);
}

/// Land that is 1e20, −1e10 or NaN costs the same whether or not it is declared.
pub fn an_undeclared_fill_costs_no_more_than_a_declared_one(backend: &impl Backend) {
    let shape = [8, 24, 48];
    let frame_len = |fill: f32, declared: f64| {
        let mut case = Case::new(&smooth::<f32>(&shape), &shape, Absolute(0.01));
        let is_land = |i: &usize| (i % 48 + i / 48 % 24) % 30 < 13;
        (0..case.buffer.len()).filter(is_land).for_each(|i| case.buffer[i] = fill);
        case.with(|options| options.with_fill(declared)).check(backend).frame.len()
    };
    let declared = frame_len(1e20, 1e20);
    assert_eq!([1e20, -1e10, f32::NAN].map(|fill| frame_len(fill, f64::NAN)), [declared; 3]);
    let open_sea = Case::new(&smooth::<f32>(&shape), &shape, Absolute(0.01)).reference_frame();
    assert!(declared < open_sea.len() + 8 * 24 * 48 / 8, "{declared} against {}", open_sea.len());
}

/// Its range is zero, and so is a relative bound.
pub fn a_constant_array_is_exact_and_tiny(backend: &impl Backend) {
    for value in [7.0f32, 0.0, -0.0] {
        let outcome = Case::line(&[value; 1025], Relative(1e-3)).check(backend);
        assert!(outcome.decoded.iter().all(|decoded| decoded.to_bits() == value.to_bits()));
        assert!(outcome.frame.len() <= 96, "the frame has {} bytes", outcome.frame.len());
    }
}

/// Zero is lossless, and the others are refused.
pub fn nonsense_bounds_are_refused<B: Backend>(backend: &B) {
    Case::line(&noise::<f32>(100), Absolute(0.0)).check(backend);
    Case::line(&smooth::<f64>(&[2000]), Relative(0.0)).check(backend);
    for amount in [-1e-3, f64::NAN, f64::INFINITY] {
        for bound in [Absolute(amount), Relative(amount)] {
            let result = backend.compress(&Case::line(&[1f32], bound), B::PATHS[0], &mut [0; 256]);
            assert!(
                matches!(result, Err(Error::Codec(CodecError::InvalidArgument(_)))),
                "{result:?}"
            );
        }
    }
}

/// The Earth's relief.
pub fn a_real_field_keeps_each_bound(backend: &impl Backend) {
    let (shape, values) = relief();
    for (fraction, least_ratio) in [(1e-2, 8), (1e-3, 4), (1e-4, 3)] {
        let frame = Case::new(&values, &shape, Relative(fraction)).check(backend).frame;
        assert!(least_ratio * frame.len() <= 4 * values.len(), "{} bytes", frame.len());
    }
}
