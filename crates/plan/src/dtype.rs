//! Element types.

use std::{fmt, str::FromStr};

use half::{bf16, f16};

use crate::{Error, error::invalid};

/// Defines [`DType`] and implements [`Element`], from one list.
macro_rules! types {
    ($($(#[$doc:meta])* $variant:ident($type:ident),)*) => {
        /// The type of an array's values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[$doc])* $variant,)*
        }

        impl DType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Bytes per value.
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }
        }

        impl fmt::Display for DType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => stringify!($type),)*
                })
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
    F32(f32),
    /// IEEE 754 binary64.
    F64(f64),
    /// IEEE 754 binary16.
    F16(f16),
    /// The upper half of a binary32.
    BF16(bf16),
    /// An unsigned integer of 8 bits.
    U8(u8),
    /// A signed integer of 8 bits.
    I8(i8),
    /// An unsigned integer of 16 bits.
    U16(u16),
    /// A signed integer of 16 bits.
    I16(i16),
    /// An unsigned integer of 32 bits.
    U32(u32),
    /// A signed integer of 32 bits.
    I32(i32),
    /// An unsigned integer of 64 bits.
    U64(u64),
    /// A signed integer of 64 bits.
    I64(i64),
}

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
#[doc(hidden)]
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
        matches!(self, Self::F32 | Self::F64 | Self::F16 | Self::BF16)
    }

    /// Whether it has negative values.
    pub const fn is_signed(self) -> bool {
        !matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The value that has these low bits, or the nearest `f64` to it.
    #[doc(hidden)]
    pub fn value_of(self, bits: u64) -> f64 {
        let unused = 64 - 8 * self.size();
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::BF16 => bf16::from_bits(bits as u16).into(),
            _ if self.is_signed() => ((bits << unused) as i64 >> unused) as f64,
            _ => (bits << unused >> unused) as f64,
        }
    }

    /// The bits of the float nearest to a finite `value`, or of the integer equal to it, if any.
    pub(crate) fn bits_of(self, value: f64) -> Option<u64> {
        let greatest = (1i128 << (8 * self.size() - usize::from(self.is_signed()))) - 1;
        let bits = match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
            Self::F16 => f16::from_f64(value).to_bits().into(),
            Self::BF16 => bf16::from_f64(value).to_bits().into(),
            // The greatest 64-bit integers round up to a power of two on their way here.
            _ => (value as i128).min(greatest) as u64 & u64::MAX >> (64 - 8 * self.size()),
        };
        let held = self.value_of(bits);
        (if self.is_float() { held.is_finite() } else { held == value }).then_some(bits)
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        by_name("type", Self::ALL, name)
    }
}

/// The choice that displays as `name`, or an error that lists the choices.
pub(crate) fn by_name<T: Clone + fmt::Display>(
    kind: &str,
    choices: &[T],
    name: &str,
) -> Result<T, Error> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
        Some(at) => Ok(choices[at].clone()),
        None => Err(invalid!(
            "unknown {kind} '{}': choose from {}",
            name.escape_debug(),
            names.join(", ")
        )),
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
