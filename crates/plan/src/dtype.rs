//! Element types.

pub mod bytes;
mod float8;

use half::{bf16, f16};

use self::bytes::*;
pub use self::float8::Float8;
use self::float8::Specials::{Greatest, Ieee, NegativeZero};
use crate::listed::listed;

/// Defines [`DType`] and implements [`Element`], from one list.
macro_rules! types {
    ($($(#[$doc:meta])* $variant:ident($type:ident) = $id:literal $name:literal $number:expr,)*) => {
        listed! {
            /// The type of an array's values.
            #[non_exhaustive]
            pub enum DType as "type" {
                $($(#[$doc])* $variant = $id $name,)*
            }
        }

        impl DType {
            /// Bytes per value.
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }
        }

        impl Number {
            /// What the values of `dtype` are.
            pub const fn of(dtype: DType) -> Self {
                match dtype {
                    $(DType::$variant => $number,)*
                }
            }
        }

        $(
            impl sealed::Sealed for $type {}
            impl Element for $type {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

types! {
    /// IEEE 754 binary32.
    F32(f32) = 0 "f32" Number::Float(FloatType::F32),
    /// IEEE 754 binary64.
    F64(f64) = 1 "f64" Number::Float(FloatType::F64),
    /// IEEE 754 binary16.
    F16(f16) = 2 "f16" Number::Float(FloatType::F16),
    /// The upper half of a binary32.
    BF16(bf16) = 3 "bf16" Number::Float(FloatType::BF16),
    /// An unsigned integer of 8 bits.
    U8(u8) = 4 "u8" Number::Unsigned,
    /// A signed integer of 8 bits.
    I8(i8) = 5 "i8" Number::Signed,
    /// An unsigned integer of 16 bits.
    U16(u16) = 6 "u16" Number::Unsigned,
    /// A signed integer of 16 bits.
    I16(i16) = 7 "i16" Number::Signed,
    /// An unsigned integer of 32 bits.
    U32(u32) = 8 "u32" Number::Unsigned,
    /// A signed integer of 32 bits.
    I32(i32) = 9 "i32" Number::Signed,
    /// An unsigned integer of 64 bits.
    U64(u64) = 10 "u64" Number::Unsigned,
    /// A signed integer of 64 bits.
    I64(i64) = 11 "i64" Number::Signed,
    /// A byte that is 0 for false. Any other byte is kept too.
    Bool(Bool) = 12 "bool" Number::Unsigned,
    /// The 8-bit float with 4 bits of exponent that has no infinities: `float8_e4m3fn` in NumPy.
    F8E4M3(F8E4M3) = 13 "f8_e4m3" Number::Float8(Float8::new(4, 7, Greatest)),
    /// `float8_e4m3fnuz`, which has no −0 either.
    F8E4M3Fnuz(F8E4M3Fnuz) = 14 "f8_e4m3fnuz" Number::Float8(Float8::new(4, 8, NegativeZero)),
    /// The upper half of a binary16: `float8_e5m2`.
    F8E5M2(F8E5M2) = 15 "f8_e5m2" Number::Float8(Float8::new(5, 15, Ieee)),
    /// `float8_e5m2fnuz`, which has no infinities and no −0.
    F8E5M2Fnuz(F8E5M2Fnuz) = 16 "f8_e5m2fnuz" Number::Float8(Float8::new(5, 16, NegativeZero)),
    /// A power of two, as the scales of microscaling formats are: `float8_e8m0fnu`.
    F8E8M0(F8E8M0) = 17 "f8_e8m0" Number::Unsigned,
    /// `float8_e4m3`, which has infinities.
    F8E4M3Ieee(F8E4M3Ieee) = 18 "f8_e4m3ieee" Number::Float8(Float8::new(4, 7, Ieee)),
    /// `float8_e4m3b11fnuz`, whose exponent has a bias of 11.
    F8E4M3B11Fnuz(F8E4M3B11Fnuz) = 19 "f8_e4m3b11fnuz" Number::Float8(Float8::new(4, 11, NegativeZero)),
    /// `float8_e3m4`.
    F8E3M4(F8E3M4) = 20 "f8_e3m4" Number::Float8(Float8::new(3, 3, Ieee)),
}

/// What a type's bits mean. Unlike [`DType`] it is exhaustive, so a new kind of number breaks the
/// build of each back end that does not handle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Number {
    Float(FloatType),
    Float8(Float8),
    Signed,
    Unsigned,
}

/// A floating-point type of 16 bits or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum FloatType {
    F32,
    F64,
    F16,
    BF16,
}

impl FloatType {
    /// The stored bits of the mantissa.
    pub const fn mantissa_bits(self) -> u32 {
        match self {
            Self::F32 => 23,
            Self::F64 => 52,
            Self::F16 => 10,
            Self::BF16 => 7,
        }
    }
}

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_element!($dtype, $T => $body;
            F32: f32, F64: f64, F16: $crate::f16, BF16: $crate::bf16,
            U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32, U64: u64, I64: i64,
            Bool: $crate::Bool, F8E4M3: $crate::F8E4M3, F8E4M3Fnuz: $crate::F8E4M3Fnuz,
            F8E5M2: $crate::F8E5M2, F8E5M2Fnuz: $crate::F8E5M2Fnuz, F8E8M0: $crate::F8E8M0,
            F8E4M3Ieee: $crate::F8E4M3Ieee, F8E4M3B11Fnuz: $crate::F8E4M3B11Fnuz,
            F8E3M4: $crate::F8E3M4)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident: $type:ty),+) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })+
            other => unreachable!("`with_element!` is tested with every type, yet lacks {other}"),
        }
    };
}

impl DType {
    /// Whether it is a floating-point type of 16 bits or more.
    pub const fn is_float(self) -> bool {
        matches!(Number::of(self), Number::Float(_))
    }

    /// Whether its values are integers, which booleans and scales are not.
    pub const fn is_integer(self) -> bool {
        matches!(Number::of(self), Number::Signed | Number::Unsigned)
            && !matches!(self, Self::Bool | Self::F8E8M0)
    }

    /// Whether it has negative values.
    pub const fn is_signed(self) -> bool {
        !matches!(Number::of(self), Number::Unsigned)
    }

    /// The value that has these low bits, or the nearest `f64` to it. It is the same on a thread
    /// that flushes subnormal numbers to zero.
    #[inline]
    pub fn value_of(self, bits: u64) -> f64 {
        match Number::of(self) {
            Number::Float(FloatType::F32) => widen(f32::from_bits(bits as u32)),
            Number::Float(FloatType::F64) => f64::from_bits(bits),
            Number::Float(FloatType::F16) => f16::from_bits(bits as u16).into(),
            Number::Float(FloatType::BF16) => bf16::from_bits(bits as u16).into(),
            Number::Float8(float) => float.value_of(bits as u8),
            Number::Unsigned if self == Self::F8E8M0 => float8::scale_of(bits as u8),
            Number::Signed => self.integer_of(bits) as i64 as f64,
            Number::Unsigned => self.integer_of(bits) as u64 as f64,
        }
    }

    /// The value that has these low bits, if the type [is an integer](Self::is_integer).
    #[inline]
    pub fn integer_of(self, bits: u64) -> i128 {
        let unused = 64 - 8 * self.size();
        match self.is_signed() {
            true => ((bits << unused) as i64 >> unused).into(),
            false => (bits << unused >> unused).into(),
        }
    }

    /// The bits of the value that is nearest to `value`. Floats of 16 bits or more overflow to an
    /// infinity, and the other types stop at their greatest finite value. Any number but 0 is true.
    #[inline]
    pub fn nearest_bits(self, value: f64) -> u64 {
        let mask = u64::MAX >> (64 - 8 * self.size());
        match Number::of(self) {
            Number::Float(FloatType::F32) => (value as f32).to_bits().into(),
            Number::Float(FloatType::F64) => value.to_bits(),
            Number::Float(FloatType::F16) => f16::from_f64(value).to_bits().into(),
            Number::Float(FloatType::BF16) => bf16::from_f64(value).to_bits().into(),
            Number::Float8(float) => float.nearest(value).into(),
            Number::Unsigned if self == Self::F8E8M0 => float8::nearest_scale(value).into(),
            Number::Unsigned if self == Self::Bool => (value != 0.0).into(),
            Number::Unsigned => (value.round() as u64).min(mask),
            Number::Signed => {
                let greatest = (mask >> 1) as i64;
                (value.round() as i64).clamp(-greatest - 1, greatest) as u64 & mask
            }
        }
    }

    /// The bits of the value nearest to a finite `value` if the type [is a float](Self::is_float),
    /// and otherwise of the one equal to it, if any.
    pub(crate) fn bits_of(self, value: f64) -> Option<u64> {
        let bits = match self {
            // A boolean keeps any byte.
            Self::Bool => Self::U8.nearest_bits(value),
            _ if value == 0.0 && !self.is_float() => 0,
            _ => self.nearest_bits(value),
        };
        let held = self.value_of(bits);
        (if self.is_float() { held.is_finite() } else { held == value }).then_some(bits)
    }
}

/// Converts to `f64` even on a thread that flushes subnormal numbers to zero. A plain conversion
/// would lose them there, so they are scaled up from their bits instead.
#[inline]
fn widen(value: f32) -> f64 {
    const LEAST: f64 = f32::from_bits(1) as f64;
    match (value.abs().to_bits(), f64::from(value)) {
        (steps, wide) if steps < f32::MIN_POSITIVE.to_bits() => {
            (f64::from(steps) * LEAST).copysign(wide)
        }
        (_, wide) => wide,
    }
}

/// A Rust type that arrays can hold: a float or an integer of 8 to 64 bits, or [`Bool`]. The trait
/// is sealed.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The type's run-time name.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}
