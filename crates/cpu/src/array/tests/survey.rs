//! The survey finds the range that sorting the values would.

use warpfuse_plan::{DType, Stakes, with_element};

use super::{case::Case, reference, typed};
use crate::survey;

#[test]
fn it_leaves_out_fills_and_what_is_not_finite() {
    let specials = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -7.0, 3.0];
    let range =
        |values: &[f32], fills: &[f64]| survey(values, fills).valid_range(DType::F32, Stakes::High);
    assert_eq!(range(&[], &[]), None);
    assert_eq!(range(&specials, &[3.0, -7.0]), None);
    assert_eq!(range(&specials, &[3.0]), Some((-7.0, -7.0)));
    assert_eq!(range(&[-0.0, 0.0, 1.0], &[0.0]), Some((1.0, 1.0)));
    for at in [0, 7, 1 << 18, 599_998] {
        let mut values = specials.repeat(100_000);
        values[at..at + 2].copy_from_slice(&[-1e-45, -2.5]);
        assert_eq!(range(&values, &[3.0, -7.0]), Some((-2.5, (-1e-45f32).into())));
    }
}

#[test]
fn it_agrees_with_the_format_for_any_type() {
    for case in (0..1500).map(|seed| Case::new(seed, 10_000)) {
        let (dtype, fills) = (case.dtype(), case.tolerance.fills());
        let (all, declared) = (case.values.iter().map(|&x| dtype.value_of(x)), fills.values(dtype));
        let counted = Vec::from_iter(all.filter(|x| x.is_finite() && !declared.contains(x)));
        let found = with_element!(dtype, T => survey(&typed::<T>(&case.values), &declared));
        for stakes in [Stakes::Low, Stakes::High] {
            let expected = reference::valid_range(dtype, counted.clone(), stakes == Stakes::High);
            assert_eq!(found.valid_range(dtype, stakes), expected, "{stakes:?}, {case}");
        }
    }
}
