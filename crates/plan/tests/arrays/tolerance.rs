use warpfuse_plan::{Bound, DType, Fills, Tolerance};

use crate::assert_refused;

#[test]
fn a_bound_is_finite_and_not_negative() {
    for kind in [Bound::Absolute, Bound::Relative] {
        for amount in [0.0, -0.0, 5e-324, f64::MAX] {
            let bound = Tolerance::new(DType::F32, kind(amount), &[]).unwrap().bound();
            let resolved = bound.resolve(Some((f64::MIN, f64::MAX)));
            assert!(resolved.is_finite() && resolved.is_sign_positive(), "{bound:?}");
        }
        for amount in [-5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
            assert_refused(Tolerance::new(DType::F32, kind(amount), &[]), "finite and at least 0");
        }
    }
}

#[test]
fn a_fill_is_rounded_to_the_type() {
    let bits = |dtype, fill| Ok(Fills::of(dtype, &[fill])?.first().copied());
    let overflows = f64::from(f32::MAX) + 2f64.powi(103);
    assert_eq!(bits(DType::F32, overflows.next_down()), Ok(Some(0x7f7f_ffff)));
    assert_refused(bits(DType::F32, overflows), "overflows f32");
    assert_eq!(bits(DType::F64, overflows), Ok(Some(overflows.to_bits())));
    assert_eq!(bits(DType::F32, 0.1), Ok(Some(0x3dcc_cccd)));
    assert_eq!(bits(DType::F32, -0.0), Ok(Some(0x8000_0000)));
    assert_eq!(bits(DType::F32, f64::NAN), Ok(None));
    assert_eq!(bits(DType::F64, f64::NEG_INFINITY), Ok(None));
}

#[test]
fn there_are_at_most_eight_distinct_fills() {
    let fills = |n: u8| Fills::of(DType::U8, &Vec::from_iter((0..n).map(f64::from)).repeat(2));
    assert_eq!(*fills(8).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_refused(fills(9), "at most 8 fill values");
}

#[test]
fn a_relative_bound_of_no_range_is_lossless() {
    for range in [None, Some((7.0, 7.0)), Some((0.0, -0.0)), Some((0.0, 5e-324))] {
        assert_eq!(Bound::Relative(0.5).resolve(range).to_bits(), 0, "{range:?}");
    }
}

#[test]
fn a_relative_bound_is_just_under_the_exact_product() {
    // In units of 2⁻⁵³ these are all integers, and neither the range nor the product fits an f64.
    let unit = 2f64.powi(-53);
    let mantissas = (1..200u64).map(|i| 1 << 52 | i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 12);
    let mantissas: Vec<u64> = mantissas.chain([1 << 52, (1 << 52) + 1, (1 << 53) - 1]).collect();
    for (&max, &fraction) in mantissas.iter().flat_map(|a| mantissas.iter().map(move |b| (a, b))) {
        for below_zero in [0u32, 1, 511, 513, 1023] {
            let range = (-f64::from(below_zero), (max << 10) as f64);
            let exact = (u128::from(max << 10) + u128::from(below_zero)) * u128::from(fraction);
            let bound = Bound::Relative(fraction as f64 * unit).resolve(Some(range));
            assert!((exact - (exact >> 50)..=exact).contains(&((bound / unit) as u128)));
        }
    }
}
