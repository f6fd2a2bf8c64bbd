//! The types of a column's values.

use crate::listed::listed;

listed! {
    /// The type of a column's values. Buffers hold them little-endian.
    #[non_exhaustive]
    #[expect(missing_docs, reason = "they are Rust's names")]
    pub enum Type as "column type" {
        U8 = 0 "u8",
        U16 = 1 "u16",
        U32 = 2 "u32",
        U64 = 3 "u64",
        I8 = 4 "i8",
        I16 = 5 "i16",
        I32 = 6 "i32",
        I64 = 7 "i64",
        F16 = 8 "f16",
        F32 = 9 "f32",
        F64 = 10 "f64",
    }
}

impl Type {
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

    /// The sign bit of a signed type, or else 0. With it flipped, integers sort as unsigned ones
    /// do.
    pub const fn sign_bit(self) -> u64 {
        (self.is_signed() as u64) << (self.bits() - 1)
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

    /// A value's bits widened to 64: with its sign if the type is a signed integer, else with
    /// zeros.
    pub const fn widen(self, bits: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((bits << spare) as i64 >> spare) as u64 } else { bits & self.mask() }
    }
}
