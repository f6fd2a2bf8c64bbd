//! The constants and the results of queries.

use std::cmp::Ordering;

use half::f16;

use crate::column::Type;

/// A stored number, such as a result. A decimal, a date or a time is the integer that its column
/// holds.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::From)]
#[non_exhaustive]
pub enum Scalar {
    /// An integer, or a boolean as 0 or 1.
    #[from(bool, u8, u16, u32, u64, i8, i16, i32, i64, i128)]
    Int(i128),
    /// A float of any size.
    #[from(f16, f32, f64)]
    Float(f64),
}

/// The nearest `f64` to the value of `ty` that has these bits.
#[inline]
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::F64 => f64::from_bits(bits),
        Type::I8 | Type::I16 | Type::I32 | Type::I64 => ty.widen(bits).cast_signed() as f64,
        Type::U8 | Type::U16 | Type::U32 | Type::U64 => bits as f64,
    }
}

impl Scalar {
    /// The value of `ty` that has these bits. All NaNs become one.
    pub(super) fn from_bits(ty: Type, bits: u64) -> Self {
        match to_f64(ty, bits) {
            float if ty.is_float() => Self::Float(if float.is_nan() { f64::NAN } else { float }),
            _ if ty.is_signed() => ty.widen(bits).cast_signed().into(),
            _ => bits.into(),
        }
    }

    /// The order of [`Comparison`](super::Comparison).
    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(&b),
            (Self::Float(a), Self::Float(b)) => {
                a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
            }
            (Self::Int(_), Self::Float(b)) if b >= -(i128::MIN as f64) => Ordering::Less,
            // Rounding keeps an order, but may make a tie. The float is then a whole number.
            (Self::Int(a), Self::Float(b)) => {
                Self::Float(a as f64).compare(other).then_with(|| a.cmp(&(b as i128)))
            }
            (Self::Float(_), Self::Int(_)) => other.compare(self).reverse(),
        }
    }
}
