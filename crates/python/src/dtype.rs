//! Element types, by NumPy's names and DLPack's codes.

use pyo3::exceptions::PyTypeError;
use pyo3::pyfunction;
use warpfuse::DType;

use crate::dlpack::abi::{self, BFLOAT, BOOL, DataType, FLOAT, INT, UINT};
use crate::error::Result;

/// What a tensor holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    code: u8,
    /// The type that the codec sees.
    pub dtype: DType,
    /// A file's name for a type that the codec sees as bytes. A frame cannot record one.
    pub foreign_name: Option<&'static str>,
}

const KINDS: [Kind; 18] = [
    Kind::new("float32", FLOAT, DType::F32),
    Kind::new("float64", FLOAT, DType::F64),
    Kind::new("float16", FLOAT, DType::F16),
    Kind::new("bfloat16", BFLOAT, DType::BF16),
    Kind::BYTE,
    Kind::new("int8", INT, DType::I8),
    Kind::new("uint16", UINT, DType::U16),
    Kind::new("int16", INT, DType::I16),
    Kind::new("uint32", UINT, DType::U32),
    Kind::new("int32", INT, DType::I32),
    Kind::new("uint64", UINT, DType::U64),
    Kind::new("int64", INT, DType::I64),
    Kind::foreign("bool", BOOL, "bool"),
    Kind::foreign("float8_e4m3fn", abi::FLOAT8_E4M3FN, "f8_e4m3"),
    Kind::foreign("float8_e4m3fnuz", abi::FLOAT8_E4M3FNUZ, "f8_e4m3fnuz"),
    Kind::foreign("float8_e5m2", abi::FLOAT8_E5M2, "f8_e5m2"),
    Kind::foreign("float8_e5m2fnuz", abi::FLOAT8_E5M2FNUZ, "f8_e5m2fnuz"),
    Kind::foreign("float8_e8m0fnu", abi::FLOAT8_E8M0FNU, "f8_e8m0"),
];

impl Kind {
    pub const BYTE: Self = Self::new("uint8", UINT, DType::U8);

    const fn new(name: &'static str, code: u8, dtype: DType) -> Self {
        Self { name, code, dtype, foreign_name: None }
    }

    const fn foreign(name: &'static str, code: u8, foreign_name: &'static str) -> Self {
        Self { name, code, dtype: DType::U8, foreign_name: Some(foreign_name) }
    }

    /// The type of one byte that a file calls `foreign_name`.
    pub fn of_foreign(foreign_name: &str) -> Option<Self> {
        KINDS.into_iter().find(|kind| kind.foreign_name == Some(foreign_name))
    }

    pub fn of(dtype: DType) -> Result<Self> {
        Self::find(|kind| kind.dtype == dtype, || dtype.to_string())
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::find(|kind| kind.name == name, || name.to_owned())
    }

    pub fn from_dlpack(data_type: DataType) -> Result<Self> {
        let DataType { code, bits, lanes } = data_type;
        let describe = || format!("DLPack type {code} of {lanes} × {bits} bits");
        Self::find(|kind| kind.to_dlpack() == data_type, describe)
    }

    pub fn to_dlpack(self) -> DataType {
        DataType { code: self.code, bits: 8 * self.dtype.size() as u8, lanes: 1 }
    }

    /// The type that a frame of these values records.
    pub fn in_frame(self) -> Result<DType> {
        if self.foreign_name.is_some() { Err(unsupported(self.name)) } else { Ok(self.dtype) }
    }

    fn find(matches: impl Fn(&Self) -> bool, describe: impl Fn() -> String) -> Result<Self> {
        KINDS.into_iter().find(matches).ok_or_else(|| unsupported(&describe()))
    }
}

/// The bytes in a value. NumPy cannot always say, since it may lack bfloat16.
#[pyfunction]
pub fn itemsize(dtype: &str) -> Result<usize> {
    Ok(Kind::named(dtype)?.dtype.size())
}

pub fn unsupported(name: &str) -> crate::error::Error {
    let takes = "warpfuse takes floats of 16 to 64 bits and integers of 8 to 64, and in a file also \
                 booleans and float8";
    PyTypeError::new_err(format!("{name} is not supported: {takes}")).into()
}
