//! Keys: unsigned words that sort as a column's values do, so that any comparison is one
//! subtraction and one unsigned comparison.
//!
//! ```text
//! unsigned   0 ............................................ MAX
//! signed     MIN ................. -1 | 0 ................. MAX
//! float      -inf ...... -0 | +0 ...... +inf | NaNs of both signs
//! ```

use std::cmp::Ordering;
use std::ops::Range;

use super::{Comparison, Scalar};
use crate::column::Type;

/// The keys `first` to `first + span`, wrapping at the size of their type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    /// The first key.
    pub first: u64,
    /// The number of keys after it.
    pub span: u64,
}

/// The key of the value of `ty` that has the low bits of `bits`.
#[inline]
pub fn key(ty: Type, bits: u64) -> u64 {
    let sign = sign_bit(ty);
    let flipped = if ty.is_float() && bits & sign != 0 { !bits } else { bits ^ sign };
    flipped.wrapping_sub(n_negative_nans(ty)) & ty.mask()
}

/// The value of `ty` that has this key.
pub fn value(ty: Type, key: u64) -> Scalar {
    let (sign, flipped) = (sign_bit(ty), key.wrapping_add(n_negative_nans(ty)));
    let bits = if ty.is_float() && flipped & sign == 0 { !flipped } else { flipped ^ sign };
    Scalar::from_bits(ty, bits & ty.mask())
}

/// The keys of the values for which `value how constant` holds. For `Ne` they run on past the last
/// key, and wrap round to the first.
pub(super) fn matching(ty: Type, how: Comparison, constant: Scalar) -> Range<u128> {
    let n_keys = u128::from(ty.mask()) + 1;
    let count_while = |is_before: fn(Ordering) -> bool| {
        let (mut low, mut high) = (0, n_keys);
        while low < high {
            let middle = low.midpoint(high);
            match is_before(value(ty, middle as u64).compare(constant)) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        low
    };
    let equal = count_while(Ordering::is_lt)..count_while(Ordering::is_le);
    match how {
        Comparison::Eq => equal,
        Comparison::Ne => equal.end..equal.start + n_keys,
        Comparison::Lt => 0..equal.start,
        Comparison::Le => 0..equal.end,
        Comparison::Gt => equal.end..n_keys,
        Comparison::Ge => equal.start..n_keys,
    }
}

impl KeyRange {
    /// `None` if there are no keys.
    pub(super) fn new(keys: Range<u128>) -> Option<Self> {
        let span = keys.end.checked_sub(keys.start + 1)?;
        Some(Self { first: keys.start as u64, span: span as u64 })
    }

    /// Whether it holds the key of the value of `ty` that has these bits.
    #[inline]
    pub fn holds(self, ty: Type, bits: u64) -> bool {
        key(ty, bits).wrapping_sub(self.first) & ty.mask() <= self.span
    }
}

#[inline]
fn sign_bit(ty: Type) -> u64 {
    u64::from(ty.is_float() || ty.is_signed()) << (ty.bits() - 1)
}

/// The negative NaNs would sort first. Subtracting their number wraps them round to the end.
#[inline]
fn n_negative_nans(ty: Type) -> u64 {
    use Type::*;
    match ty {
        F16 => (1 << 10) - 1,
        F32 => (1 << 23) - 1,
        F64 => (1 << 52) - 1,
        U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => 0,
    }
}
