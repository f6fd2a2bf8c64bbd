//! The grid of floats under a pointwise bound.
//!
//! A float's bits are nearly its logarithm, so equal steps in the bits give equal relative errors.
//! Below the *knee*, the steps are equal in value instead: as long as the absolute bound allows, or
//! else so short that subnormal numbers are exact.

use warpfuse_plan::{DType, Guarantee, Number};

use super::{Grid, Point, odd_step::OddStep};
use crate::{Code, bits::Bits, code::mask_if, float::Float, simd::Lane, simd::vectorised};

/// `F` is the type of the arithmetic, which is `f32` for f16 and bf16. The letters in brackets are
/// the fields' names in `docs/format.md`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointwise<B: Bits, F> {
    /// The bits of mantissa that `F` has more than the values.
    n_extra_bits: u32,
    /// The bits of the knee (C).
    knee: B::Code,
    /// Adding it to a magnitude below the knee leaves that in the low bits, in units of the knee's
    /// last place.
    rounder: F,
    /// The steps below the knee (t) and from it on (s).
    low_step: OddStep<B::Code>,
    high_step: OddStep<B::Code>,
    /// The code of the knee (F).
    knee_code: B::Code,
    /// The bits of the greatest magnitude on the grid. Greater ones are exceptions.
    last_point: B::Code,
    /// The code of a negative value is this minus the code of its magnitude.
    negative_zero_code: B::Code,
    /// The block's gap, which decoding adds to the code of every magnitude but 0.
    gap: B::Code,
}

impl<B: Bits, F: Float<Code = B::Code>> Grid for Pointwise<B, F> {
    type Bits = B;
    const IS_POINTWISE: bool = true;

    fn lossy(dtype: DType, guarantee: &Guarantee) -> Option<Self> {
        let Number::Float(float) = Number::of(dtype) else { return None };
        let m = float.mantissa_bits();
        let (x, n_extra_bits) =
            ((1 << (8 * size_of::<B>() as u32 - 2 - m)) - 1, F::MANTISSA_BITS - m);
        let reach = ((guarantee.pointwise * (1u64 << m) as f64) as u64).min((1 << (m - 1)) - 1);
        let high_step = 2 * reach + 1;
        let has_floor = guarantee.bound.is_normal();
        let greatest_exponent = (2 * x - 1).min(2 * F::MAX_EXPONENT - 1 - n_extra_bits);
        let (exponent, low_step) = match has_floor {
            true => knee_for(guarantee.bound, high_step, (x + m).into(), greatest_exponent.into()),
            false => (1, 1),
        };
        let (knee, greatest) = (exponent << m, (u64::from(2 * x + 1) << m) - 1);
        let rounder = (exponent + u64::from(n_extra_bits)) << F::MANTISSA_BITS;
        Some(Self {
            n_extra_bits,
            knee: Code::truncate(knee),
            rounder: F::from_bits(Code::truncate(rounder)),
            low_step: OddStep::new(low_step),
            high_step: OddStep::new(high_step),
            knee_code: Code::truncate((1u64 << m).div_ceil(low_step)),
            last_point: Code::truncate(greatest - (greatest - knee) % high_step),
            negative_zero_code: mask_if(!has_floor),
            gap: Code::ZERO,
        })
    }

    #[inline(always)]
    fn is_finite(&self, value: B) -> bool {
        value.widen() & !B::top_bit() <= self.last_point
    }

    /// In the upper half of an `f32`, the bits of f16 and bf16 sort as their values do.
    #[inline(always)]
    fn is_less(&self, a: B, b: B) -> bool {
        let n_unused = B::Code::BITS - 8 * size_of::<B>() as u32;
        F::from_bits(a.widen() << n_unused) < F::from_bits(b.widen() << n_unused)
    }

    #[inline(always)]
    fn is_far(&self, value: B) -> bool {
        !self.is_finite(value)
    }

    #[inline(always)]
    fn quantise(&self, value: B) -> Point<B> {
        Point::plain(self.code(value), self.value(self.code(value)))
    }

    /// The short way gives codes of 32 bits, which those of f64 do not fit until their gap is
    /// closed.
    fn has_short_way(&self) -> bool {
        B::Code::BITS == u32::BITS
    }

    #[inline(always)]
    fn quantise_narrow(&self, value: B) -> (u32, B::Code) {
        (self.code(value).resize(), mask_if(self.is_finite(value)))
    }

    #[inline(always)]
    fn value(&self, code: B::Code) -> B {
        let n_steps = mirrored(self.negative_zero_code, code, code.signed_lt(Code::ZERO));
        let n_steps = n_steps.wrapping_add(self.gap & mask_if::<B::Code>(n_steps != Code::ZERO));
        let size = if n_steps < self.knee_code {
            let sum = self.rounder.bits().wrapping_add(n_steps.wrapping_mul(self.low_step.size));
            (F::from_bits(sum) - self.rounder).bits() >> self.n_extra_bits
        } else {
            let n_further = n_steps.wrapping_sub(self.knee_code);
            self.knee.wrapping_add(n_further.wrapping_mul(self.high_step.size))
        };
        B::low_bits_of(
            size & !B::top_bit() | B::top_bit() & mask_if::<B::Code>(code.signed_lt(Code::ZERO)),
        )
    }

    fn close_gap<C: Lane>(&self, codes: &mut [C]) -> C {
        let negative_zero: C = self.negative_zero_code.resize();
        vectorised!(_ => {
            let magnitude = |code: C| mirrored(negative_zero, code, code.signed_lt(C::ZERO));
            // Zeros wrap around, and so never count.
            let least = codes.iter().fold(!C::ZERO, |it, &code| it.min(magnitude(code).wrapping_sub(C::ONE)));
            let gap = if least == !C::ZERO { C::ZERO } else { least };
            for code in codes.iter_mut() {
                let closed = magnitude(*code).max(gap).wrapping_sub(gap);
                *code = mirrored(negative_zero, closed, code.signed_lt(C::ZERO));
            }
            gap
        })
    }

    fn with_gap(self, gap: B::Code) -> Self {
        Self { gap, ..self }
    }
}

impl<B: Bits, F: Float<Code = B::Code>> Pointwise<B, F> {
    #[inline(always)]
    fn code(&self, value: B) -> B::Code {
        let size = value.widen() & !B::top_bit();
        let n_steps = if size < self.knee {
            let sum = F::from_bits(size << self.n_extra_bits) + self.rounder;
            self.low_step.nearest(sum.bits().wrapping_sub(self.rounder.bits()))
        } else {
            self.knee_code.wrapping_add(self.high_step.nearest(size.wrapping_sub(self.knee)))
        };
        mirrored(self.negative_zero_code, n_steps, size != value.widen())
    }
}

/// Turns a magnitude's code into that of a value with a sign, or back.
#[inline(always)]
fn mirrored<C: Code>(negative_zero_code: C, code: C, is_negative: bool) -> C {
    if is_negative { negative_zero_code.wrapping_sub(code) } else { code }
}

/// Places the knee for an absolute `bound`. Returns the stored exponent of the least knee at which
/// a high step is over twice the bound, and the longest low step that keeps the bound. The last
/// place of a knee with the stored exponent e is worth 2^(e − `bias`).
fn knee_for(bound: f64, high_step: u64, bias: i64, greatest_exponent: i64) -> (u64, u64) {
    let bits = bound.to_bits() as i64;
    // The difference of two floats' bits starts with the exponent of their quotient.
    let of_quotient = (bits - (high_step as f64).to_bits() as i64) >> 52;
    let exponent = (of_quotient + 2 + bias).clamp(1, greatest_exponent);
    let (mantissa, shift) = (bits % (1 << 52) + (1 << 52), 1074 + exponent - bias - (bits >> 52));
    let twice_the_bound = (mantissa >> shift.clamp(0, 63)) as u64;
    (exponent as u64, (twice_the_bound.clamp(1, high_step) - 1) | 1)
}
