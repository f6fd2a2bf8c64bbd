//! Markers of missing data, declared or not, and the extremes of the values among them.

use fastrand::Rng;
use warpfuse::Bound::{Absolute, Relative};
use warpfuse::{FrameInfo, Options, bf16, f16};

use super::{Backend, Case, Number, is_within};

pub(super) const SHAPE: [usize; 3] = [9, 11, 37];

/// A wave that stays at `least` and at `greatest` for a while, with runs of each of `markers`.
pub(super) fn field<T: Number>((least, greatest): (f64, f64), markers: &[f64]) -> Vec<T> {
    let value = |i: usize| match markers.get(i / 50 % 23) {
        Some(&marker) => marker,
        None => {
            let wave = 0.5 + 0.55 * (i as f64 / 90.0).sin();
            (least + (greatest - least) * wave).clamp(least, greatest)
        }
    };
    (0..SHAPE.iter().product()).map(value).map(T::from_f64).collect()
}

/// Checks that values at or outside the ends of `range` are exact, and that the others stay inside.
/// Returns the frame's bound.
pub(super) fn check_range<T: Number>(
    backend: &impl Backend,
    case: &Case<T>,
    range: (f64, f64),
) -> f64 {
    let [least, greatest] = <[f64; 2]>::from(range).map(|end| T::from_f64(end).to_f64());
    let outcome = case.check(backend);
    for (original, decoded) in case.buffer.iter().zip(&outcome.decoded) {
        let (x, y) = (original.to_f64(), decoded.to_f64());
        let is_inner = least < x && x < greatest;
        let holds = if is_inner { (least..=greatest).contains(&y) } else { x == y || x.is_nan() };
        assert!(holds, "{case}: {x} became {y}, with valid values from {least} to {greatest}");
    }
    FrameInfo::read(&outcome.frame).unwrap().bound()
}

/// Up to three, at either end.
pub fn far_markers_are_exact_and_leave_the_range_alone(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, range: (f64, f64), markers: &[f64]) {
        let case = Case::new(&field::<T>(range, markers), &SHAPE, Relative(1e-2));
        assert_eq!(
            check_range(backend, &case, range),
            Relative(1e-2).resolve(Some(range)),
            "{case}"
        );
        let absolute = case.with(|o| o.with_bound(Absolute(0.3)).with_exact_extremes());
        assert_eq!(check_range(backend, &absolute, range), 0.3);
    }
    let fields: [(_, &[f64]); _] = [
        ((-2.0, 30.0), &[-1e10]),
        ((-2.0, 30.0), &[9.96921e36, f64::NAN]),
        ((-2.0, 30.0), &[-9999.0, 9999.0]),
        ((-2.0, 30.0), &[-9999.0, -8888.0, 1e20, 32767.0]),
        ((220.0, 310.0), &[-999.0]),
        ((0.0, 1.0), &[-99.9]),
        ((280.0, 305.0), &[0.0]),
        ((0.0, 1.0 / 8192.0), &[-1.0]),
        ((0.0, 5.0), &[-9999.0, -8888.0, -7777.0]),
        ((0.0, 3000.0), &[-32768.0, -32767.0]),
    ];
    for (range, markers) in fields {
        check::<f32>(backend, range, markers);
        check::<f64>(backend, range, markers);
    }
    check::<f64>(backend, (-2.0, 30.0), &[f64::MAX, f64::MIN]);
    check::<f16>(backend, (-2.0, 30.0), &[-9999.0, 65504.0]);
    check::<f16>(backend, (0.0, 1000.0), &[-9999.0]);
    check::<bf16>(backend, (-2.0, 30.0), &[1e20]);
}

/// They set a relative bound, however they are spread.
pub fn ordinary_values_are_not_markers(backend: &impl Backend) {
    let fields: [&[f32]; _] = [
        &[0.0, 1000.0, 0.0],
        &[-8e3, 40.0, 6e3],
        &[0.0, 0.1, 1.0],
        &[-9999.0, -8e3, -7e3, -2e3, 0.0, 6e3, 9e3],
    ];
    for values in fields {
        let ends = [f32::min, f32::max].map(|end| values.iter().copied().reduce(end).unwrap());
        let range = ends.map(f64::from).into();
        let bound = check_range(backend, &Case::line(&values.repeat(400), Relative(1e-3)), range);
        assert_eq!(bound, Relative(1e-3).resolve(Some(range)), "{values:?}");
    }
}

/// In each range of the grid, on either side of zero, and when the bound is wider than they are.
pub fn extremes_are_exact_and_nothing_lies_outside_them(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        for range in [(0.0, 1.0), (-1.8, 31.7), (-60.3, -0.001), (0.25, 0.25), (1000.3, 1010.7)] {
            for bound in [Relative(1e-3), Absolute(1e-3), Absolute(1e-6), Absolute(7.0)] {
                let case = Case::new(&field::<T>(range, &[]), &SHAPE, bound);
                check_range(backend, &case.with(Options::with_exact_extremes), range);
            }
        }
    }
    check::<f32>(backend);
    check::<f64>(backend);
    check::<f16>(backend);
    check::<bf16>(backend);
}

/// Zeros that pad a chunk leave its own extremes and markers as they are.
pub fn padding_is_not_an_extreme(backend: &impl Backend) {
    for (range, marker) in [((0.004, 5.0), -9999.0), ((-80.0, -20.0), -1.0)] {
        let mut case = Case::new(&field::<f32>(range, &[marker]), &SHAPE, Absolute(0.4));
        case.buffer[3000..].fill(0.0);
        let range = if marker == -1.0 { (range.0, marker) } else { range };
        check_range(backend, &case.with(|o| o.with_exact_extremes().with_zero_padding()), range);
    }
}

/// `Case::check` fails if one does.
pub fn no_valid_value_becomes_a_fill(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let on_grid = Case::line(&[T::from_f64(3.0)], Absolute(0.01)).check(backend).decoded[0];
        let values = [0.0, 0.004, 5.0, -0.004, -0.0, 2.998, 3.002, -9999.0].map(T::from_f64);
        let runs = values.iter().flat_map(|&value| [value; 300]).collect::<Vec<_>>();
        for fills in [&[0.0][..], &[-0.0], &[-9999.0, on_grid.to_f64(), 0.0]] {
            for values in [&values[..3], &runs[..900], &runs] {
                let case = Case::line(values, Absolute(0.01));
                let case = case.with(|o| fills.iter().copied().fold(o, Options::with_fill));
                let frame = case.check(backend).frame;
                assert_eq!(FrameInfo::read(&frame).unwrap().fills().len(), fills.len());
                case.with(Options::with_exact_extremes).check(backend);
            }
        }
    }
    check::<f32>(backend);
    check::<f64>(backend);
    check::<f16>(backend);
}

/// The range never changes, so the second trip and all later ones change nothing.
pub fn round_trips_under_a_relative_bound_do_not_drift(backend: &impl Backend) {
    for markers in [&[][..], &[-9999.0]] {
        let original = field::<f32>((-3.7, 41.3), markers);
        let mut values = Case::new(&original, &SHAPE, Relative(1e-3)).check(backend).decoded;
        let first = values.clone();
        for _ in 0..3 {
            values = Case::new(&values, &SHAPE, Relative(1e-3)).check(backend).decoded;
        }
        assert_eq!(values, first);
        assert!(original.iter().zip(values).all(|(&x, y)| is_within(x.into(), y.into(), 0.045)));
    }
}

/// Back ends tell markers from valid values by the same rule, even where that is a close call.
pub fn random_mixtures_keep_every_promise(backend: &impl Backend) {
    const VALUES: [f64; 14] =
        [0.0, -0.0, 0.5, 1.0, 5.0, 98.0, 99.0, 100.0, 2e3, 9999.5, 4e4, 1e9, 1e20, f64::NAN];
    fn check<T: Number>(backend: &impl Backend, rng: &mut Rng) {
        let pick = |rng: &mut Rng| rng.choice(VALUES).unwrap() * rng.choice([1.0, -1.0]).unwrap();
        let distinct = Vec::from_iter((0..rng.usize(1..8)).map(|_| T::from_f64(pick(rng))));
        let (n_values, run_len) = (rng.usize(1..5000), rng.choice([1, 40, 1500]).unwrap());
        let runs = std::iter::repeat_with(|| vec![*rng.choice(&distinct).unwrap(); run_len]);
        let values = Vec::from_iter(runs.flatten().take(n_values));
        let bound = if rng.bool() { Relative(1e-2) } else { Absolute(0.3) };
        let fills = distinct.iter().take(rng.usize(..3)).map(|fill| fill.to_f64());
        let case = Case::line(&values, bound).with(Options::with_exact_extremes);
        case.with(|options| fills.fold(options, Options::with_fill)).check(backend);
    }
    for seed in 0..60 {
        check::<f32>(backend, &mut Rng::with_seed(seed));
        check::<f64>(backend, &mut Rng::with_seed(seed + 100));
        check::<f16>(backend, &mut Rng::with_seed(seed + 200));
    }
}
