//! Integers under a bound.

use bytemuck::pod_collect_to_vec;
use warpfuse::Bound::{Absolute, Relative};
use warpfuse::{Coder, Options};

use super::markers::{SHAPE, check_range, field};
use super::{Backend, Case, Number, noise};

/// A step of 2b + 1 leaves that many times fewer values, and the ends of the type.
pub fn every_narrow_integer_keeps_each_bound(backend: &impl Backend) {
    fn check<T: Number + Ord>(backend: &impl Backend) {
        let bytes = (0..=u16::MAX).flat_map(|it| it.to_le_bytes().into_iter().take(size_of::<T>()));
        let mut all: Vec<T> =
            pod_collect_to_vec(&Vec::from_iter(bytes.take(size_of::<T>() << (8 * size_of::<T>()))));
        all.sort();
        for bound in [0.9, 1.0, 2.5, 3.0, 100.0, 255.0, 4e4, 1e300] {
            let mut decoded = Case::line(&all, Absolute(bound)).check(backend).decoded;
            assert_eq!((decoded.first(), decoded.last()), (all.first(), all.last()));
            decoded.dedup();
            assert!(decoded.len() as f64 <= all.len() as f64 / (2.0 * bound.floor() + 1.0) + 3.0);
        }
        for fraction in [1e-9, 1e-2, 2.0] {
            Case::line(&all, Relative(fraction)).check(backend);
        }
    }
    check::<u8>(backend);
    check::<i8>(backend);
    check::<u16>(backend);
    check::<i16>(backend);
}

/// At the ends of their types, and where an `f64` cannot tell them apart.
pub fn wide_integers_do_not_wrap(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let half = 1u64 << (8 * size_of::<T>() - 1);
        let around = |middle: u64, step: u64| {
            let values = (0..2100)
                .map(move |i: u64| middle.wrapping_add(i.wrapping_sub(1050).wrapping_mul(step)));
            let bytes = values.flat_map(|it| it.to_le_bytes().into_iter().take(size_of::<T>()));
            pod_collect_to_vec::<u8, T>(&Vec::from_iter(bytes))
        };
        let mixed = [around(0, 1), around(half, 1), noise(1500)].concat();
        for bound in [1.0, 1000.0, 3e8, 2e9, 1e18, 1e30] {
            Case::line(&mixed, Absolute(bound)).check(backend);
        }
        for values in [mixed, around(half / 4, 97), around(half / 4 + 1, 0)] {
            Case::line(&values, Relative(1e-2)).check(backend);
            Case::line(&values, Absolute(7.0)).with(Options::with_exact_extremes).check(backend);
        }
    }
    check::<u32>(backend);
    check::<i32>(backend);
    check::<u64>(backend);
    check::<i64>(backend);
}

/// As those of floats are.
pub fn integer_markers_and_extremes_are_exact(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, range: (f64, f64), marker: f64) {
        let case = Case::new(&field::<T>(range, &[marker]), &SHAPE, Relative(3e-2));
        assert_eq!(check_range(backend, &case, range), Relative(3e-2).resolve(Some(range)));
        let case = case.with(|options| options.with_bound(Absolute(3.0)));
        check_range(backend, &case.with(Options::with_exact_extremes), range);
        case.with(|options| options.with_fill(marker).with_fill(70.0)).check(backend);
    }
    check::<i16>(backend, (-411.0, 3001.0), -9999.0);
    check::<u16>(backend, (2.0, 4095.0), 65535.0);
    check::<i64>(backend, (-411.0, 3001.0), i64::MIN as f64);
    let image = Case::new(&field::<u8>((2.0, 254.0), &[]), &SHAPE, Absolute(3.0));
    check_range(
        backend,
        &image.with(|o| o.with_exact_extremes().with_coder(Coder::Max)),
        (2.0, 254.0),
    );
}
