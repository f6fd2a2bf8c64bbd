//! What the codecs need of `f32` and `f64`, so that it is written once for both.

use std::{
    fmt::Debug,
    ops::{Add, Div, Mul, Neg, Sub},
};

use crate::{Code, bits::Bits, simd::Lane};

/// An IEEE 754 type. Its operators round to nearest and are never fused.
pub(crate) trait Float:
    bytemuck::Pod
    + Sync
    + Debug
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + Div<Output = Self>
{
    /// The integer of the same width.
    type Code: Lane + Bits<Code = Self::Code>;
    /// The stored bits of the mantissa.
    const MANTISSA_BITS: u32;
    /// The exponent of the greatest finite value.
    const MAX_EXPONENT: u32;
    const ZERO: Self;
    const INFINITY: Self;

    fn bits(self) -> Self::Code;
    fn from_bits(bits: Self::Code) -> Self;
    /// The nearest value.
    fn from_f64(value: f64) -> Self;
    /// The nearest value to a signed code.
    fn from_code<C: Lane>(code: C) -> Self;
    fn abs(self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// The lesser of the two, or `other` if either is NaN. That rule lets it be one instruction.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The same for the greater.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if self > other { self } else { other }
    }

    /// The nearest `f32`.
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self.into() as f32
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self::from_f64(value.into())
    }
}

macro_rules! float {
    ($float:ty, $code:ty) => {
        impl Float for $float {
            type Code = $code;
            const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const MAX_EXPONENT: u32 = Self::MAX_EXP as u32 - 1;
            const ZERO: Self = 0.0;
            const INFINITY: Self = Self::INFINITY;

            #[inline(always)]
            fn bits(self) -> $code {
                self.to_bits()
            }
            #[inline(always)]
            fn from_bits(bits: $code) -> Self {
                Self::from_bits(bits)
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn from_code<C: Lane>(code: C) -> Self {
                code.resize::<u64>() as i64 as Self
            }
            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
        }
    };
}

float!(f32, u32);
float!(f64, u64);

/// A bound, which is never negative, rounded down to an `F`.
pub(crate) fn toward_zero<F: Float>(bound: f64) -> F {
    let nearest = F::from_f64(bound);
    let rounded_up = nearest.into() > bound;
    F::from_bits(nearest.bits().wrapping_sub(F::Code::truncate(rounded_up.into())))
}
