//! The types of values.

use warpfuse::StoredType;

use self::warpfuse_type::*;
use crate::status::{Result, invalid};

/// The type of an array's values.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum warpfuse_type {
    /// Only in a `warpfuse_info`: a type that C cannot read, such as NumPy's times or floats of 4
    /// bits.
    WARPFUSE_OTHER_TYPE = 0,
    WARPFUSE_F32 = 1,
    WARPFUSE_F64 = 2,
    WARPFUSE_F16 = 3,
    WARPFUSE_BF16 = 4,
    /// Two floats: the real part, and then the imaginary one.
    WARPFUSE_COMPLEX64 = 5,
    /// Two doubles.
    WARPFUSE_COMPLEX128 = 6,
    WARPFUSE_I8 = 7,
    WARPFUSE_I16 = 8,
    WARPFUSE_I32 = 9,
    WARPFUSE_I64 = 10,
    WARPFUSE_U8 = 11,
    WARPFUSE_U16 = 12,
    WARPFUSE_U32 = 13,
    WARPFUSE_U64 = 14,
    /// One byte each.
    WARPFUSE_BOOL = 15,
    WARPFUSE_F8_E4M3 = 16,
    WARPFUSE_F8_E4M3FNUZ = 17,
    WARPFUSE_F8_E4M3IEEE = 18,
    WARPFUSE_F8_E4M3B11FNUZ = 19,
    WARPFUSE_F8_E5M2 = 20,
    WARPFUSE_F8_E5M2FNUZ = 21,
    WARPFUSE_F8_E3M4 = 22,
    WARPFUSE_F8_E8M0 = 23,
}

const NAMES: &[(warpfuse_type, &str)] = &[
    (WARPFUSE_F32, "f32"),
    (WARPFUSE_F64, "f64"),
    (WARPFUSE_F16, "f16"),
    (WARPFUSE_BF16, "bf16"),
    (WARPFUSE_COMPLEX64, "c64"),
    (WARPFUSE_COMPLEX128, "c128"),
    (WARPFUSE_I8, "i8"),
    (WARPFUSE_I16, "i16"),
    (WARPFUSE_I32, "i32"),
    (WARPFUSE_I64, "i64"),
    (WARPFUSE_U8, "u8"),
    (WARPFUSE_U16, "u16"),
    (WARPFUSE_U32, "u32"),
    (WARPFUSE_U64, "u64"),
    (WARPFUSE_BOOL, "bool"),
    (WARPFUSE_F8_E4M3, "f8_e4m3"),
    (WARPFUSE_F8_E4M3FNUZ, "f8_e4m3fnuz"),
    (WARPFUSE_F8_E4M3IEEE, "f8_e4m3ieee"),
    (WARPFUSE_F8_E4M3B11FNUZ, "f8_e4m3b11fnuz"),
    (WARPFUSE_F8_E5M2, "f8_e5m2"),
    (WARPFUSE_F8_E5M2FNUZ, "f8_e5m2fnuz"),
    (WARPFUSE_F8_E3M4, "f8_e3m4"),
    (WARPFUSE_F8_E8M0, "f8_e8m0"),
];

pub(crate) fn type_of(code: i32) -> Result<StoredType> {
    let row = NAMES.iter().find(|row| row.0 as i32 == code);
    let unknown = || invalid(format!("the type is {code}, and not one such as WARPFUSE_F32"));
    row.map(|row| StoredType::named(row.1)).ok_or_else(unknown)
}

pub(crate) fn code_of(ty: &StoredType) -> i32 {
    let row = NAMES.iter().find(|row| StoredType::named(row.1) == *ty);
    row.map_or(WARPFUSE_OTHER_TYPE, |row| row.0) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_a_frame_can_hold_has_a_code() {
        for ty in StoredType::all().filter(|ty| !ty.is_foreign()) {
            assert_eq!(type_of(code_of(&ty)).unwrap(), ty);
        }
    }
}
