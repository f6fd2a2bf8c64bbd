//! Element types.

use half::{bf16, f16};

use crate::listed::listed;

/// Defines [`DType`] and implements [`Element`], from one list.
macro_rules! types {
    ($($(#[$doc:meta])* $variant:ident($type:ident) = $id:literal $number:expr,)*) => {
        listed! {
            /// The type of an array's values.
            #[non_exhaustive]
            pub enum DType as "type" {
                $($(#[$doc])* $variant = $id stringify!($type),)*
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
    F32(f32) = 0 Number::Float(FloatType::F32),
    /// IEEE 754 binary64.
    F64(f64) = 1 Number::Float(FloatType::F64),
    /// IEEE 754 binary16.
    F16(f16) = 2 Number::Float(FloatType::F16),
    /// The upper half of a binary32.
    BF16(bf16) = 3 Number::Float(FloatType::BF16),
    /// An unsigned integer of 8 bits.
    U8(u8) = 4 Number::Unsigned,
    /// A signed integer of 8 bits.
    I8(i8) = 5 Number::Signed,
    /// An unsigned integer of 16 bits.
    U16(u16) = 6 Number::Unsigned,
    /// A signed integer of 16 bits.
    I16(i16) = 7 Number::Signed,
    /// An unsigned integer of 32 bits.
    U32(u32) = 8 Number::Unsigned,
    /// A signed integer of 32 bits.
    I32(i32) = 9 Number::Signed,
    /// An unsigned integer of 64 bits.
    U64(u64) = 10 Number::Unsigned,
    /// A signed integer of 64 bits.
    I64(i64) = 11 Number::Signed,
}

/// What a type's bits mean. Unlike [`DType`] it is exhaustive, so a new kind of number breaks the build
/// of each back end that does not handle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Number {
    Float(FloatType),
    Signed,
    Unsigned,
}

/// A floating-point type.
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
            U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32, U64: u64, I64: i64)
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
    /// Whether it is a floating-point type. Only those take an error bound.
    pub const fn is_float(self) -> bool {
        matches!(Number::of(self), Number::Float(_))
    }

    /// Whether it has negative values.
    pub const fn is_signed(self) -> bool {
        !matches!(Number::of(self), Number::Unsigned)
    }

    /// The value that has these low bits, or the nearest `f64` to it. It is the same on a thread that
    /// flushes subnormal numbers to zero.
    #[inline]
    pub fn value_of(self, bits: u64) -> f64 {
        let unused = 64 - 8 * self.size();
        match Number::of(self) {
            Number::Float(FloatType::F32) => widen(f32::from_bits(bits as u32)),
            Number::Float(FloatType::F64) => f64::from_bits(bits),
            Number::Float(FloatType::F16) => f16::from_bits(bits as u16).into(),
            Number::Float(FloatType::BF16) => bf16::from_bits(bits as u16).into(),
            Number::Signed => ((bits << unused) as i64 >> unused) as f64,
            Number::Unsigned => (bits << unused >> unused) as f64,
        }
    }

    /// The bits of the float nearest to a finite `value`, or of the integer equal to it, if any.
    pub(crate) fn bits_of(self, value: f64) -> Option<u64> {
        let greatest = (1i128 << (8 * self.size() - usize::from(self.is_signed()))) - 1;
        let bits = match Number::of(self) {
            Number::Float(FloatType::F32) => (value as f32).to_bits().into(),
            Number::Float(FloatType::F64) => value.to_bits(),
            Number::Float(FloatType::F16) => f16::from_f64(value).to_bits().into(),
            Number::Float(FloatType::BF16) => bf16::from_f64(value).to_bits().into(),
            // The greatest 64-bit integers round up to a power of two on their way here.
            Number::Signed | Number::Unsigned => {
                (value as i128).min(greatest) as u64 & u64::MAX >> (64 - 8 * self.size())
            }
        };
        let held = self.value_of(bits);
        (if self.is_float() { held.is_finite() } else { held == value }).then_some(bits)
    }
}

/// A conversion would flush a subnormal number, so that is scaled from an integer instead.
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

/// A Rust type that arrays can hold: a float of 16 to 64 bits, or an integer of 8 to 64. The trait is
/// sealed.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The type's run-time name.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}
