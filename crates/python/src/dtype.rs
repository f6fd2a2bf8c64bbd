//! Element types, by NumPy's names and DLPack's codes.

use std::sync::LazyLock;

use pyo3::exceptions::PyTypeError;
use pyo3::pyfunction;
use warpfuse::StoredType;

use crate::dlpack::abi::{self, DataType};
use crate::error::{Error, Result};

/// DLPack's code for the types whose names in NumPy start so. The first row that fits counts.
const CODES: [(&str, u8); 10] = [
    ("float8_e4m3fnuz", abi::FLOAT8_E4M3FNUZ),
    ("float8_e4m3fn", abi::FLOAT8_E4M3FN),
    ("float8_e5m2fnuz", abi::FLOAT8_E5M2FNUZ),
    ("float8_e5m2", abi::FLOAT8_E5M2),
    ("float8_e8m0fnu", abi::FLOAT8_E8M0FNU),
    ("float", abi::FLOAT),
    ("bfloat", abi::BFLOAT),
    ("uint", abi::UINT),
    ("int", abi::INT),
    ("bool", abi::BOOL),
];

/// What a tensor holds.
pub struct Kind {
    pub ty: StoredType,
    pub name: &'static str,
    pub in_dlpack: DataType,
}

impl Kind {
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::find(|kind| kind.name == name).ok_or_else(|| unsupported(name))
    }

    pub fn from_dlpack(
        data_type @ DataType { code, bits, lanes }: DataType,
    ) -> Result<&'static Self> {
        let unknown = || unsupported(&format!("DLPack type {code} of {lanes} × {bits} bits"));
        Self::find(|kind| kind.in_dlpack == data_type).ok_or_else(unknown)
    }

    /// The bytes in a value.
    pub fn size(&self) -> usize {
        self.ty.dtype().size()
    }

    /// Raises `TypeError` for a type that only a file can hold.
    pub fn check_fits_a_frame(&self) -> Result<()> {
        if self.ty.is_foreign() { Err(unsupported(self.name)) } else { Ok(()) }
    }

    fn find(matches: impl Fn(&&Self) -> bool) -> Option<&'static Self> {
        static KINDS: LazyLock<Vec<Kind>> =
            LazyLock::new(|| StoredType::all().filter_map(Kind::of).collect());
        KINDS.iter().find(matches)
    }

    fn of(ty: StoredType) -> Option<Self> {
        let name = ty.numpy_name().filter(|_| !ty.is_packed())?;
        let &(_, code) = CODES.iter().find(|(start, _)| name.starts_with(start))?;
        Some(Self { name, in_dlpack: DataType { code, bits: ty.bits()? as u8, lanes: 1 }, ty })
    }
}

/// The bytes in a value. NumPy cannot always say, since it may lack bfloat16.
#[pyfunction]
pub fn itemsize(dtype: &str) -> Result<usize> {
    Ok(Kind::named(dtype)?.size())
}

/// NumPy's name for a type, or else the file's.
pub fn name_of(ty: &StoredType) -> String {
    ty.numpy_name().map_or_else(|| ty.to_string().escape_debug().to_string(), String::from)
}

fn unsupported(name: &str) -> Error {
    let takes = "warpfuse takes floats of 16 to 64 bits and integers of 8 to 64, and in a file also \
                 booleans and float8";
    PyTypeError::new_err(format!("{name} is not supported: {takes}")).into()
}
