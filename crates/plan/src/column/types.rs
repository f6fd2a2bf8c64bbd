//! The types of a column's values.

use std::{fmt, str::FromStr};

use crate::{Error, listed::by_name};

/// The type of a column's values. Buffers hold them little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are Rust's names")]
pub enum Type {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Type {
    /// Every type.
    pub const ALL: &[Self] = {
        use Type::*;
        &[U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64]
    };

    /// Bytes per value.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Bits per value.
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// A word with the low [`bits`](Self::bits) set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer type of the same size.
    pub const fn unsigned(self) -> Self {
        [Self::U8, Self::U16, Self::U32, Self::U64][self.size().ilog2() as usize]
    }

    /// The signed integer type of the same size.
    pub const fn signed(self) -> Self {
        [Self::I8, Self::I16, Self::I32, Self::I64][self.size().ilog2() as usize]
    }

    /// A value's bits widened to 64: with its sign if the type is a signed integer, else with zeros.
    pub const fn widen(self, bits: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((bits << spare) as i64 >> spare) as u64 } else { bits & self.mask() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        by_name("type", Self::ALL, name)
    }
}
