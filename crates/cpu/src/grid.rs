//! The grid of `docs/format.md`, one value at a time.
//!
//! Every function here computes all its cases and selects one, so that loops over it vectorise.

use crate::{
    Code,
    code::{sign_bit, sign_mask},
    float::Float,
    simd::Lane,
};

/// Narrow codes are below 2 to this power, so that a residual, the sum of eight, fits 32 bits.
pub(crate) const NARROW_BITS: u32 = 28;

/// The map between values and codes for one bound. The format's names are in brackets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid<F: Float> {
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
    /// 1 if negating a code adds 1 to its complement, and 0 if −0.0 has a code.
    negation_carry: F::Code,
    /// The least magnitude of an outer code.
    first_outer_code: F::Code,
}

impl<F: Float> Grid<F> {
    /// The grid for a finite bound that is at least 0.
    pub fn new(bound: f64) -> Self {
        let (m, x) = (F::MANTISSA_BITS, F::MAX_EXPONENT);
        let (zero, one) = (F::Code::ZERO, F::Code::ONE);
        let bound = toward_zero::<F>(bound).lesser(power_of_two(x - 3));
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
        let is_lossless = bound == F::ZERO;
        Self {
            bound,
            step,
            inverse_step,
            fine_from,
            first_fine_code,
            own_from,
            fine_offset,
            own_offset: if is_lossless { zero } else { fine_offset.wrapping_add(one << m) },
            negation_carry: if is_lossless { zero } else { one },
            first_outer_code: first_fine_code.max(F::Code::truncate(2)).wrapping_sub(one),
        }
    }

    /// Whether there is a coarse range.
    pub fn has_steps(&self) -> bool {
        self.step > F::ZERO
    }

    /// Quantises any finite value.
    #[inline(always)]
    pub fn quantise(&self, value: F) -> Point<F> {
        let size = value.abs();
        let (coarse_code, n_steps) = round_product(size, self.inverse_step);
        let coarse = (n_steps * self.step).lesser(self.fine_from);
        let shifted = size + self.own_from;
        let is_coarse = size < self.fine_from;
        let (magnitude, decoded) = if is_coarse {
            (coarse_code, coarse)
        } else if size < self.own_from {
            (shifted.bits().wrapping_add(self.fine_offset), self.unshift(shifted))
        } else {
            (size.bits().wrapping_add(self.own_offset), size)
        };
        let code = self.negate_if(sign_mask(value.bits()), magnitude);
        Point {
            code,
            decoded: with_sign_of(code, decoded),
            is_outer: !magnitude.signed_lt(self.first_outer_code),
            is_sound: !is_coarse | ((coarse - size).abs() < self.bound),
        }
    }

    /// A short way to the code and the decoded value of [`Grid::quantise`]. They hold only if the
    /// third result has its sign bit set: the value is finite, and its point is sound, not outer
    /// and narrow. There must be a coarse range.
    #[inline(always)]
    pub fn quantise_narrow(&self, value: F) -> (u32, F, F::Code) {
        let (code, n_steps) = round_product(value, self.inverse_step);
        let decoded = n_steps * self.step;
        let limit = F::from_code(self.first_outer_code).lesser(power_of_two(NARROW_BITS));
        (code.resize(), decoded, is_below(n_steps, limit) & is_below(decoded - value, self.bound))
    }

    /// The value of any code.
    #[inline(always)]
    pub fn value(&self, code: F::Code) -> F {
        let magnitude = self.negate_if(sign_mask(code), code);
        let own = F::from_bits(magnitude.wrapping_sub(self.own_offset));
        let size = if magnitude.signed_lt(self.first_fine_code) {
            self.inner_value(magnitude).lesser(self.fine_from)
        } else if own < self.own_from {
            F::from_bits(magnitude.wrapping_sub(self.fine_offset)) - self.own_from
        } else {
            own
        };
        with_sign_of(code, size)
    }

    /// The value of a code that is not outer.
    #[inline(always)]
    pub fn inner_value<C: Lane>(&self, code: C) -> F {
        F::from_code(code) * self.step
    }

    /// Takes C off again. The sum is at most 2C, which is infinite on the coarsest grids.
    #[inline(always)]
    fn unshift(&self, shifted: F) -> F {
        (shifted - self.own_from).lesser(self.own_from)
    }

    #[inline(always)]
    fn negate_if(&self, mask: F::Code, code: F::Code) -> F::Code {
        (code ^ mask).wrapping_add(mask & self.negation_carry)
    }
}

/// Where a value lands on the grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point<F: Float> {
    pub code: F::Code,
    /// What the code decodes to.
    pub decoded: F,
    /// Whether decoding may take more than a multiplication by the step.
    pub is_outer: bool,
    /// False if rounding took `decoded` out of the bound.
    pub is_sound: bool,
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
fn with_sign_of<F: Float>(code: F::Code, size: F) -> F {
    F::from_bits(size.bits() | code & sign_bit::<F::Code>())
}

#[inline(always)]
fn power_of_two<F: Float>(exponent: u32) -> F {
    F::from_bits(F::Code::truncate((exponent + F::MAX_EXPONENT).into()) << F::MANTISSA_BITS)
}

fn floor2<F: Float>(value: F) -> F {
    F::from_bits(value.bits() >> F::MANTISSA_BITS << F::MANTISSA_BITS)
}

fn toward_zero<F: Float>(bound: f64) -> F {
    let nearest = F::from_f64(bound);
    let rounded_up = nearest.into() > bound;
    F::from_bits(nearest.bits().wrapping_sub(F::Code::truncate(rounded_up.into())))
}
