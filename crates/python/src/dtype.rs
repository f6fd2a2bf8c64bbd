//! Element types, by NumPy's names and DLPack's codes.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::pyfunction;
use warpfuse::StoredType;

use crate::dlpack::abi::{self, DataType};
use crate::error::{Error, Result};

/// DLPack's code for the types whose names in NumPy start so. The first row that fits counts.
const CODES: [(&str, u8); 14] = [
    ("float8_e4m3fnuz", abi::FLOAT8_E4M3FNUZ),
    ("float8_e4m3fn", abi::FLOAT8_E4M3FN),
    ("float8_e4m3b11fnuz", abi::FLOAT8_E4M3B11FNUZ),
    ("float8_e4m3", abi::FLOAT8_E4M3),
    ("float8_e3m4", abi::FLOAT8_E3M4),
    ("float8_e5m2fnuz", abi::FLOAT8_E5M2FNUZ),
    ("float8_e5m2", abi::FLOAT8_E5M2),
    ("float8_e8m0fnu", abi::FLOAT8_E8M0FNU),
    ("float", abi::FLOAT),
    ("bfloat", abi::BFLOAT),
    ("complex", abi::COMPLEX),
    ("uint", abi::UINT),
    ("int", abi::INT),
    ("bool", abi::BOOL),
];

/// What a tensor holds.
pub struct Kind {
    pub ty: StoredType,
    pub name: String,
    pub in_dlpack: DataType,
}

impl Kind {
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::find(|kind| kind.name == name)
            .or_else(|| Self::time(name))
            .ok_or_else(|| unsupported(name))
    }

    /// There are too many units of time to list, so each is made when it is first met.
    fn time(name: &str) -> Option<&'static Self> {
        static TIMES: Mutex<BTreeMap<String, &Kind>> = Mutex::new(BTreeMap::new());
        let ty = StoredType::from_numpy_name(name).filter(|ty| ty.meaning().is_some())?;
        // DLPack has no times, so they are lent as their ticks.
        let in_dlpack = DataType { code: abi::INT, bits: 64, lanes: 1 };
        let new = || &*Box::leak(Box::new(Self { ty, name: name.into(), in_dlpack }));
        Some(
            TIMES
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(name.into())
                .or_insert_with(new),
        )
    }

    pub fn from_dlpack(
        data_type @ DataType { code, bits, lanes }: DataType,
    ) -> Result<&'static Self> {
        let unknown = || unsupported(&format!("DLPack type {code} of {lanes} × {bits} bits"));
        Self::find(|kind| kind.in_dlpack == data_type).ok_or_else(unknown)
    }

    /// The bytes in a value.
    pub fn size(&self) -> usize {
        self.ty.size()
    }

    /// Raises `TypeError` for a type that only a file can hold.
    pub fn check_fits_a_frame(&self) -> Result<()> {
        if self.ty.is_foreign() {
            let way = "save it to a file, or compress a view of it as uint8";
            Err(PyTypeError::new_err(format!("a frame cannot hold {}: {way}", self.name)))?;
        }
        Ok(())
    }

    fn find(matches: impl Fn(&&Self) -> bool) -> Option<&'static Self> {
        static KINDS: LazyLock<Vec<Kind>> =
            LazyLock::new(|| StoredType::all().filter_map(Kind::of).collect());
        KINDS.iter().find(matches)
    }

    fn of(ty: StoredType) -> Option<Self> {
        let name = ty.numpy_name().filter(|_| !ty.is_packed())?.to_owned();
        let in_dlpack = if name == "float4_e2m1fn_x2" {
            DataType { code: abi::FLOAT4_E2M1FN, bits: 4, lanes: 2 }
        } else if ty.is_foreign() {
            // DLPack's own types of 4 bits are packed, so one value in each byte is lent as that
            // byte. Such bytes are borrowed as `uint8`, which comes first among the kinds.
            DataType { code: abi::UINT, bits: 8, lanes: 1 }
        } else {
            let &(_, code) = CODES.iter().find(|(start, _)| name.starts_with(start))?;
            DataType { code, bits: ty.bits()? as u8, lanes: 1 }
        };
        Some(Self { ty, name, in_dlpack })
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
    let takes = "warpfuse takes booleans, floats and integers of 8 to 64 bits, complex64, complex128, \
                 datetime64 and timedelta64. A file also takes the 4-bit types of ml_dtypes, and PyTorch's float4_e2m1fn_x2";
    PyTypeError::new_err(format!("{name} is not supported: {takes}")).into()
}
