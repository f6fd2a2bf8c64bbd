//! The grid of f32 and f64 when the bound is not 0.

use warpfuse_plan::{DType, Guarantee};

use super::{Grid, NARROW_BITS, Point};
use crate::{
    Code,
    code::{negate_if, sign_bit, sign_mask},
    float::{Float, toward_zero},
    simd::Lane,
};

/// The constants of the grid. The letters in brackets are their names in `docs/format.md`.
///
/// Magnitudes fall in three ranges. In the *coarse* one, nearest zero, a code counts steps of
/// nearly twice the bound. In the *fine* one, floats are too sparse for that, and are rounded by
/// adding a power of two. Beyond it they are so sparse that each keeps its *own* bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Steps<F: Float> {
    /// The bound in the element type (b).
    bound: F,
    /// The coarse range's step (s), or 0 if there is no such range.
    step: F,
    inverse_step: F,
    /// The magnitude of the first value (T) and the first code (F) of the fine range.
    fine_from: F,
    first_fine_code: F::Code,
    /// The magnitude from which floats keep their own bits (C).
    own_from: F,
    /// What is added to a float's bits in each of those ranges (fine, own).
    fine_offset: F::Code,
    own_offset: F::Code,
    /// The least magnitude of an outer code.
    first_outer_code: F::Code,
}

impl<F: Float> Grid for Steps<F> {
    type Bits = F::Code;

    fn lossy(dtype: DType, guarantee: &Guarantee) -> Option<Self> {
        let (m, x) = (F::MANTISSA_BITS, F::MAX_EXPONENT);
        let (zero, one) = (F::Code::ZERO, F::Code::ONE);
        let bound = toward_zero::<F>(guarantee.bound).lesser(power_of_two(x - 3));
        let threshold = |exponent| floor2((bound * power_of_two(exponent)).lesser(power_of_two(x)));

        let own_from = threshold(m + 1);
        let (mut step, mut inverse_step, mut fine_from) = (F::ZERO, F::ZERO, F::ZERO);
        let mut first_fine_code = zero;
        if bound.bits() >> m != zero {
            step = bound * F::from_f64(127.0 / 64.0);
            inverse_step = F::from_f64(1.0) / step;
            fine_from = threshold(m - 7);
            first_fine_code = round_product(fine_from, inverse_step).0.wrapping_add(one);
        }
        let fine_offset = first_fine_code.wrapping_sub((fine_from + own_from).bits());
        (dtype.is_float() && bound > F::ZERO).then(|| Self {
            bound,
            step,
            inverse_step,
            fine_from,
            first_fine_code,
            own_from,
            fine_offset,
            own_offset: fine_offset.wrapping_add(one << m),
            first_outer_code: first_fine_code.max(F::Code::truncate(2)).wrapping_sub(one),
        })
    }

    #[inline(always)]
    fn is_finite(&self, value: F::Code) -> bool {
        F::from_bits(value).abs() < F::INFINITY
    }

    #[inline(always)]
    fn is_less(&self, a: F::Code, b: F::Code) -> bool {
        F::from_bits(a) < F::from_bits(b)
    }

    #[inline(always)]
    fn is_far(&self, value: F::Code) -> bool {
        !F::from_bits(value).abs().bits().signed_lt(self.own_from.bits())
    }

    #[inline(always)]
    fn quantise(&self, value: F::Code) -> Point<F::Code> {
        let size = F::from_bits(value).abs();
        let (coarse_code, n_steps) = round_product(size, self.inverse_step);
        let coarse = (n_steps * self.step).lesser(self.fine_from);
        let shifted = size + self.own_from;
        let is_coarse = size < self.fine_from;
        let (magnitude, decoded) = if is_coarse {
            (coarse_code, coarse)
        } else if size < self.own_from {
            // The sum is at most 2C, which is infinite on the coarsest grids.
            let unshifted = (shifted - self.own_from).lesser(self.own_from);
            (shifted.bits().wrapping_add(self.fine_offset), unshifted)
        } else {
            (size.bits().wrapping_add(self.own_offset), size)
        };
        let code = negate_if(sign_mask(value), magnitude);
        Point {
            code,
            decoded: with_sign_of(code, decoded),
            is_outer: !magnitude.signed_lt(self.first_outer_code),
            is_sound: !is_coarse | ((coarse - size).abs() < self.bound),
        }
    }

    /// The short way handles only the coarse range, so it needs the grid to have one.
    fn has_short_way(&self) -> bool {
        self.step > F::ZERO
    }

    #[inline(always)]
    fn quantise_narrow(&self, value: F::Code) -> (u32, F::Code) {
        let value = F::from_bits(value);
        let (code, n_steps) = round_product(value, self.inverse_step);
        let decoded = n_steps * self.step;
        let limit = F::from_code(self.first_outer_code).lesser(power_of_two(NARROW_BITS));
        let holds = is_below(n_steps, limit) & is_below(decoded - value, self.bound);
        (code.resize(), holds)
    }

    #[inline(always)]
    fn value(&self, code: F::Code) -> F::Code {
        let magnitude = negate_if(sign_mask(code), code);
        // The magnitude of the most negative code does not fit a signed number, but 1 less does.
        let less_one = |magnitude: F::Code| magnitude.wrapping_sub(F::Code::ONE);
        let is_before = |first: F::Code| less_one(magnitude).signed_lt(less_one(first));
        let size = if is_before(self.first_fine_code) {
            F::from_bits(self.inner_value(magnitude)).lesser(self.fine_from)
        } else if is_before(self.own_from.bits().wrapping_add(self.own_offset)) {
            F::from_bits(magnitude.wrapping_sub(self.fine_offset)) - self.own_from
        } else {
            F::from_bits(magnitude.wrapping_sub(self.own_offset))
        };
        with_sign_of(code, size)
    }

    #[inline(always)]
    fn inner_value<C: Lane>(&self, code: C) -> F::Code {
        (F::from_code(code) * self.step).bits()
    }
}

/// `a × b` rounded once, as a code and as a float. Floats around 1.5 × 2^M are 1 apart, so adding
/// that leaves the integer in the mantissa.
#[inline(always)]
fn round_product<F: Float>(a: F, b: F) -> (F::Code, F) {
    let magic = power_of_two::<F>(F::MANTISSA_BITS) * F::from_f64(1.5);
    let sum = a.mul_add(b, magic);
    (sum.bits().wrapping_sub(magic.bits()), sum - magic)
}

/// Has its sign bit set if `|value| < limit`. Unlike a `bool`, it is as wide as the value, so
/// a vector loop can gather it without packing.
#[inline(always)]
fn is_below<F: Float>(value: F, limit: F) -> F::Code {
    value.abs().bits().wrapping_sub(limit.bits())
}

#[inline(always)]
fn with_sign_of<F: Float>(code: F::Code, size: F) -> F::Code {
    size.bits() | code & sign_bit::<F::Code>()
}

#[inline(always)]
fn power_of_two<F: Float>(exponent: u32) -> F {
    F::from_bits(F::Code::truncate((exponent + F::MAX_EXPONENT).into()) << F::MANTISSA_BITS)
}

fn floor2<F: Float>(value: F) -> F {
    F::from_bits(value.bits() >> F::MANTISSA_BITS << F::MANTISSA_BITS)
}
