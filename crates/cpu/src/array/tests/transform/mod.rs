//! The checks of the whole codec on arrays that are made for `max`, and those that only it needs.

use std::{collections::BTreeSet, iter::zip};

use fastrand::Rng;
use warpfuse_plan::{Header, Tiling};

use self::cases::cases;
use super::{
    absolute,
    agreement::{check_against_reference, check_strided},
    bound,
    damage::check_verdict,
    nearest,
    reference::transform::unrounded_basis,
    regions::check_region,
    sign_bit,
};

mod cases;
mod forged;

#[test]
fn the_twin_matches_the_reference() {
    check_against_reference(cases(), &[1]);
}

#[test]
fn the_bound_holds_and_a_block_gains_no_negative_value() {
    for case in cases() {
        let (dtype, context) = (case.dtype(), case.to_string());
        let is_padded = case.tolerance.is_padded();
        let decoded = bound::check(&case.frame(), &case.values, is_padded, &context);
        let tiling = Tiling::of(&case.descriptor);
        let ([_, ny, nx], [bz, by, bx]) = (tiling.extents, case.descriptor.spec().block_extents());
        let block_of = |i: usize| [i / nx / ny / bz, i / nx % ny / by, i % nx / bx];
        let is_negative = |bits: u64| dtype.value_of(bits) < 0.0;
        let negative = (0..decoded.len()).filter(|&i| is_negative(case.values[i]));
        let signed_blocks = BTreeSet::from_iter(negative.map(block_of));
        for (i, (&before, &after)) in zip(&case.values, &decoded).enumerate() {
            let gains_sign = after & !before & sign_bit(dtype) != 0;
            assert!(!gains_sign || signed_blocks.contains(&block_of(i)), "value {i}: {context}");
        }
    }
}

/// The range of such a block overflows, and so can its offset and what it decodes to.
#[test]
fn values_may_lie_at_both_ends_of_their_type() {
    let rng = &mut Rng::with_seed(1);
    let at_the_ends = |seed| {
        let mut case = cases::case(seed);
        let (dtype, len) = (case.dtype(), case.values.len());
        let greatest = dtype.value_of(nearest(dtype, f64::INFINITY) - 1);
        let bound = greatest / 2f64.powi(rng.choice([4, 27, 28, 40, 53]).unwrap());
        case.tolerance = absolute(dtype, bound);
        if rng.bool() {
            case.tolerance = case.tolerance.with_exact_extremes();
        }
        case.values.fill(nearest(dtype, rng.choice([f64::NAN, 0.0, greatest]).unwrap()));
        for share in [1.0, -1.0, 0.6, -0.6, 1.0 - 1e-7] {
            if rng.bool() {
                case.values[rng.usize(..len)] = nearest(dtype, share * greatest);
            }
        }
        bound::check(&case.frame(), &case.values, false, &case.to_string());
        case
    };
    check_against_reference((0..200).map(at_the_ends), &[1]);
}

#[test]
fn strides_and_regions_change_no_value() {
    for case in cases() {
        check_strided(&case);
        check_region(&case);
    }
}

#[test]
fn a_damaged_block_gets_the_references_verdict_and_values() {
    let rng = &mut Rng::with_seed(1);
    for case in cases() {
        let frame = case.frame();
        let payload = 8 * Header::parse(&frame).unwrap().payload_at()..8 * frame.len();
        for _ in 0..payload.len().min(3) {
            // Early bits say how later ones are read, so they are hit more often.
            let end = payload.end.min(payload.start + (16 << rng.u32(..16)));
            let (mut damaged, bit) = (frame.clone(), rng.usize(payload.start..end));
            damaged[bit / 8] ^= 1 << (bit % 8);
            check_verdict(&damaged, || format!("bit {bit}, {case}"));
        }
    }
}

/// A solver that is right to 10⁻¹² therefore finds the format's basis.
#[test]
fn no_entry_of_a_basis_is_near_a_tie() {
    for len in 1..=32 {
        for row in unrounded_basis(len) {
            assert!(row[0] > 1e-6, "a row of {len} starts with {}", row[0]);
            for entry in row {
                let margin = ((entry * 2f64.powi(24)).rem_euclid(1.0) - 0.5).abs() / 2f64.powi(24);
                assert!(margin > 2e-12, "{entry} of {len} is {margin:e} from a tie");
            }
        }
    }
}
