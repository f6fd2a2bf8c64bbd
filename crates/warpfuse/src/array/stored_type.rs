//! The types that a file can record, and their names.

use crate::{DType, Result, error::invalid};

/// Each type's name in a file, its name in NumPy, `ml_dtypes` or PyTorch, and the bits of a value.
const KNOWN: &[(&str, &str, usize)] = &[
    ("f16", "float16", 16),
    ("bf16", "bfloat16", 16),
    ("f32", "float32", 32),
    ("f64", "float64", 64),
    ("i8", "int8", 8),
    ("i16", "int16", 16),
    ("i32", "int32", 32),
    ("i64", "int64", 64),
    ("u8", "uint8", 8),
    ("u16", "uint16", 16),
    ("u32", "uint32", 32),
    ("u64", "uint64", 64),
    ("bool", "bool", 8),
    ("f8_e4m3", "float8_e4m3fn", 8),
    ("f8_e4m3fnuz", "float8_e4m3fnuz", 8),
    ("f8_e5m2", "float8_e5m2", 8),
    ("f8_e5m2fnuz", "float8_e5m2fnuz", 8),
    ("f8_e8m0", "float8_e8m0fnu", 8),
    ("f8_e4m3ieee", "float8_e4m3", 8),
    ("f8_e4m3b11fnuz", "float8_e4m3b11fnuz", 8),
    ("f8_e3m4", "float8_e3m4", 8),
    // The rest are foreign. These have a value of 4 bits in each byte, as `ml_dtypes` holds them.
    ("i4x1", "int4", 8),
    ("u4x1", "uint4", 8),
    ("f4x1", "float4_e2m1fn", 8),
    // PyTorch's, for which a value is a pair.
    ("f4x2", "float4_e2m1fn_x2", 8),
    ("f4", "float4_e2m1fn", 4),
    ("c64", "complex64", 64),
];

/// What an array's values are. It displays as a file names it, such as `f32` or `f8_e4m3`.
///
/// A type that is no [`DType`] is *foreign*, as those of 4 bits are. Its values are coded as bytes,
/// without loss. A file records its name, but a frame cannot.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{name}")]
pub struct StoredType {
    name: String,
    dtype: DType,
}

impl StoredType {
    /// The type that a file calls `name`, in either case. Any name will do for a foreign type.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_lowercase(), dtype: name.parse().unwrap_or(DType::U8) }
    }

    /// The type that bytes stand for if a file gives them this name. A wider [`DType`] of that name
    /// counts as foreign, since the array's shape counts bytes.
    pub(crate) fn of_bytes(name: String) -> Self {
        let dtype = name.parse().ok().filter(|dtype: &DType| dtype.size() == 1);
        dtype.map_or(Self { name, dtype: DType::U8 }, Self::from)
    }

    /// Every type that has a [name in NumPy](Self::numpy_name).
    pub fn all() -> impl Iterator<Item = Self> {
        KNOWN.iter().map(|(name, ..)| Self::named(name))
    }

    /// The type that the values are coded as.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Whether the values are coded as bytes that stand for something else.
    pub fn is_foreign(&self) -> bool {
        self.dtype == DType::U8 && self.name != "u8"
    }

    /// Whether it is foreign and its values are not one byte each, as with `c64` and `f4`. The
    /// shape of such an array counts bytes, and not values.
    pub fn is_packed(&self) -> bool {
        self.is_foreign() && self.bits() != Some(8) && !self.name.starts_with("f8_")
    }

    /// Its name in NumPy, or in the `ml_dtypes` package that extends NumPy. That of `f4x2` is
    /// PyTorch's.
    pub fn numpy_name(&self) -> Option<&'static str> {
        KNOWN.iter().find(|known| known.0 == self.name).map(|known| known.1)
    }

    /// The bits of one value, if it is one of [`all`](Self::all).
    pub fn bits(&self) -> Option<usize> {
        KNOWN.iter().find(|known| known.0 == self.name).map(|known| known.2)
    }

    /// The type that a frame of these values records.
    pub(crate) fn in_frame(&self) -> Result<DType> {
        if self.is_foreign() {
            return Err(invalid(format!("a frame cannot hold {self}, but a file can")));
        }
        Ok(self.dtype)
    }
}

impl From<DType> for StoredType {
    fn from(dtype: DType) -> Self {
        Self { name: dtype.to_string(), dtype }
    }
}
