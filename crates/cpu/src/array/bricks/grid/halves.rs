//! The grid of f16 and bf16 when the bound is not 0, in integer arithmetic on their bits.

use warpfuse_plan::{DType, Guarantee, Number};

use super::{Grid, Point};
use crate::code::{mask_if, negate_if, sign_mask};

const SIGN: u32 = 1 << 15;
const F32_MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const F32_BIAS: u32 = f32::MAX_EXP as u32 - 1;

/// The constants of the grid. The letters in brackets are their names in `docs/format.md`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Halves {
    /// The stored bits of the mantissa (M).
    mantissa_bits: u32,
    /// The step (p) is the type's least positive value, doubled this many times.
    n_doublings: u32,
}

impl Halves {
    #[inline(always)]
    fn code(&self, value: u16) -> u32 {
        let Self { mantissa_bits, n_doublings } = *self;
        let size = u32::from(value) & !SIGN;
        // The spacing of floats doubles with each exponent. Count its doublings up to this
        // magnitude, but no more than the step has.
        let n_done = (size >> mantissa_bits).saturating_sub(1).min(n_doublings);
        let (n_gaps, shift) = (size - (n_done << mantissa_bits), (n_doublings - n_done).min(16));
        // Adding just under a half, and the lowest bit that is kept, rounds ties to even.
        let nudge = ((1 << shift) - 1 + (n_gaps >> shift & 1)) >> 1;
        negate_if(sign_mask(u32::from(value) << 16), (n_gaps + nudge) >> shift)
    }
}

impl Grid for Halves {
    type Bits = u16;

    fn lossy(dtype: DType, &Guarantee { bound, .. }: &Guarantee) -> Option<Self> {
        let Number::Float(float) = Number::of(dtype) else { return None };
        (bound > 0.0).then(|| {
            let mantissa_bits = float.mantissa_bits();
            let (m, x) = (mantissa_bits as i32, (1 << (14 - mantissa_bits)) - 1);
            let (least, greatest) = (1 - x - m, (x - m).min(104));
            let of_twice_the_bound = (bound.to_bits() >> 52) as i32 - 1022;
            let n_doublings = (of_twice_the_bound.clamp(least, greatest) - least) as u32;
            Self { mantissa_bits, n_doublings }
        })
    }

    #[inline(always)]
    fn is_finite(&self, value: u16) -> bool {
        u32::from(value) & !SIGN < SIGN - (1 << self.mantissa_bits)
    }

    /// In the upper half of an `f32`, the bits of either type sort as their values do.
    #[inline(always)]
    fn is_less(&self, a: u16, b: u16) -> bool {
        f32::from_bits(u32::from(a) << 16) < f32::from_bits(u32::from(b) << 16)
    }

    #[inline(always)]
    fn is_far(&self, value: u16) -> bool {
        u32::from(value) & !SIGN >= (self.n_doublings + 1) << self.mantissa_bits
    }

    #[inline(always)]
    fn quantise(&self, value: u16) -> Point<u16> {
        Point::plain(self.code(value), self.value(self.code(value)))
    }

    #[inline(always)]
    fn quantise_narrow(&self, value: u16) -> (u32, u32) {
        (self.code(value), mask_if(!self.is_far(value)))
    }

    #[inline(always)]
    fn value(&self, code: u32) -> u16 {
        let Self { mantissa_bits, n_doublings } = *self;
        let magnitude = negate_if(sign_mask(code), code);
        let as_f32 = (magnitude as i32 as f32).to_bits() >> (F32_MANTISSA_BITS - mantissa_bits);
        let size = if magnitude < (1u32 << mantissa_bits).unbounded_shr(n_doublings).max(1) {
            magnitude << n_doublings.min(mantissa_bits)
        } else if magnitude < 1 << mantissa_bits {
            let rebias = (n_doublings + 1).wrapping_sub(F32_BIAS + mantissa_bits);
            as_f32.wrapping_add(rebias << mantissa_bits)
        } else {
            magnitude.wrapping_add(n_doublings << mantissa_bits)
        };
        (size & !SIGN | sign_mask(code) & SIGN) as u16
    }
}
