//! The integers that predictors work on.

use std::{
    fmt::Debug,
    ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr},
};

/// A quantised value or a residual: an unsigned integer, of 64 bits for 64-bit values and otherwise
/// of 32, which holds a signed number in two's complement. `Ord` and `>>` treat it as unsigned. The
/// trait is sealed.
pub trait Code:
    Copy
    + Debug
    + Default
    + Ord
    + Send
    + Sync
    + 'static
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + sealed::Sealed
{
    /// The width in bits.
    const BITS: u32;
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;

    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;
    /// The code, extended with zeros.
    fn to_u64(self) -> u64;
    /// The sum, wrapping around.
    #[must_use]
    fn wrapping_add(self, other: Self) -> Self;
    /// The difference, wrapping around.
    #[must_use]
    fn wrapping_sub(self, other: Self) -> Self;
    /// The product, wrapping around.
    #[must_use]
    fn wrapping_mul(self, other: Self) -> Self;
    /// The negation, wrapping around.
    #[must_use]
    fn wrapping_neg(self) -> Self;
    /// A shift right by `n_bits`, less than [`Code::BITS`], that copies the sign bit.
    #[must_use]
    fn signed_shr(self, n_bits: u32) -> Self;
    /// Whether `self < other` as signed numbers.
    fn signed_lt(self, other: Self) -> bool;
}

/// The methods that [`Code`] has in common with a column's words. A supertrait would be public.
macro_rules! unsigned_methods {
    () => {
        #[inline(always)]
        fn truncate(value: u64) -> Self {
            value as Self
        }
        #[inline(always)]
        fn to_u64(self) -> u64 {
            self.into()
        }
        #[inline(always)]
        fn wrapping_add(self, other: Self) -> Self {
            self.wrapping_add(other)
        }
        #[inline(always)]
        fn wrapping_mul(self, other: Self) -> Self {
            self.wrapping_mul(other)
        }
        #[inline(always)]
        fn wrapping_neg(self) -> Self {
            self.wrapping_neg()
        }
    };
}
pub(crate) use unsigned_methods;

macro_rules! code {
    ($unsigned:ty, $signed:ty) => {
        impl sealed::Sealed for $unsigned {}

        impl Code for $unsigned {
            const BITS: u32 = Self::BITS;
            const ZERO: Self = 0;
            const ONE: Self = 1;

            unsigned_methods!();

            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn signed_shr(self, n_bits: u32) -> Self {
                (self as $signed >> n_bits) as Self
            }
            #[inline(always)]
            fn signed_lt(self, other: Self) -> bool {
                (self as $signed) < other as $signed
            }
        }
    };
}

code!(u32, i32);
code!(u64, i64);

/// All ones if `code` is negative, or else zero.
#[inline(always)]
pub(crate) fn sign_mask<C: Code>(code: C) -> C {
    code.signed_shr(C::BITS - 1)
}

/// All ones if `condition` holds, or else zero.
#[inline(always)]
pub(crate) fn mask_if<C: Code>(condition: bool) -> C {
    C::truncate(condition.into()).wrapping_neg()
}

/// `code` if `mask` is zero, or its negation if that is all ones.
#[inline(always)]
pub(crate) fn negate_if<C: Code>(mask: C, code: C) -> C {
    (code ^ mask).wrapping_sub(mask)
}

/// Maps 0, −1, 1, −2, … to 0, 1, 2, 3, ….
#[inline(always)]
pub(crate) fn zigzag<C: Code>(residual: C) -> C {
    residual << 1 ^ sign_mask(residual)
}

#[inline(always)]
pub(crate) fn unzigzag<C: Code>(mapped: C) -> C {
    mapped >> 1 ^ (mapped & C::ONE).wrapping_neg()
}

/// The bits up to the highest that is set.
#[inline(always)]
pub(crate) fn bit_width<C: Code>(code: C) -> usize {
    (u64::BITS - code.to_u64().leading_zeros()) as usize
}

/// Only the sign bit.
#[inline(always)]
pub(crate) fn sign_bit<C: Code>() -> C {
    C::ONE << (C::BITS - 1)
}

mod sealed {
    pub trait Sealed {}
}
