//! The types that a file can record, and their names.

use std::ops::Range;

use crate::{Bound, DType, Descriptor, Meaning, Result, error::invalid};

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
    ("c64", "complex64", 64),
    ("c128", "complex128", 128),
    // The rest are foreign. These have a value of 4 bits in each byte, as `ml_dtypes` holds them.
    ("i4x1", "int4", 8),
    ("u4x1", "uint4", 8),
    ("f4x1", "float4_e2m1fn", 8),
    // PyTorch's, for which a value is a pair.
    ("f4x2", "float4_e2m1fn_x2", 8),
    ("f4", "float4_e2m1fn", 4),
];

/// What an array's values are. It displays as a file names it, such as `f32` or `f8_e4m3`.
///
/// Complex numbers and times are a [`DType`] with a [`Meaning`]. Any other type is *foreign*, as
/// those of 4 bits are. Its values are coded as bytes, without loss. A file records its name, but a
/// frame cannot.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{name}")]
pub struct StoredType {
    name: String,
    dtype: DType,
    meaning: Option<Meaning>,
}

impl StoredType {
    /// The type that a file calls `name`. Only the name of a time, such as `datetime64[ms]`, must
    /// be in the right case. Any name will do for a foreign type.
    pub fn named(name: &str) -> Self {
        let dtype = name.parse().unwrap_or(DType::U8);
        let plain = Self { name: name.to_lowercase(), dtype, meaning: None };
        name.parse::<Meaning>().map_or(plain, Self::from)
    }

    /// The type that has this [name in NumPy](Self::numpy_name), if any has.
    pub fn from_numpy_name(name: &str) -> Option<Self> {
        let in_file = KNOWN.iter().find(|known| known.1 == name).map_or(name, |known| known.0);
        Some(Self::named(in_file)).filter(|ty| ty.numpy_name() == Some(name))
    }

    /// What the frames of a descriptor hold.
    pub fn of(descriptor: &Descriptor) -> Self {
        descriptor.meaning().map_or_else(|| descriptor.spec().dtype().into(), Self::from)
    }

    /// The type that bytes stand for if a file gives them this name. A wider [`DType`] of that name
    /// counts as foreign, since the array's shape counts bytes.
    pub(crate) fn of_bytes(name: String) -> Self {
        let dtype = name.parse().ok().filter(|dtype: &DType| dtype.size() == 1);
        dtype.map_or(Self { name, dtype: DType::U8, meaning: None }, Self::from)
    }

    /// Every type that has a [name in NumPy](Self::numpy_name), but for times.
    pub fn all() -> impl Iterator<Item = Self> {
        KNOWN.iter().map(|(name, ..)| Self::named(name))
    }

    /// The type that the values are coded as, or the parts of a complex number.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// What sets a complex number or a time apart from its [`dtype`](Self::dtype).
    pub fn meaning(&self) -> Option<Meaning> {
        self.meaning
    }

    /// The bytes that an array's shape counts as one value.
    pub fn size(&self) -> usize {
        self.dtype.size() << u32::from(self.is_complex())
    }

    /// Whether its arrays can be given `bound`. Times and foreign types are always exact.
    pub fn takes(&self, bound: Bound) -> bool {
        bound.is_zero() || (self.is_number() && bound.suits(self.dtype))
    }

    /// Whether the values are what their `dtype` says, or pairs of those.
    pub(crate) fn is_number(&self) -> bool {
        !self.is_foreign() && self.meaning.is_none_or(Meaning::is_complex)
    }

    /// Whether a value is a real and an imaginary part.
    pub fn is_complex(&self) -> bool {
        self.meaning.is_some_and(Meaning::is_complex)
    }

    /// The extents of an array's [`dtype`](Self::dtype) values: its own, and then 2 if they are
    /// complex.
    pub(crate) fn coded_shape(&self, slowest_first: &[usize]) -> Vec<usize> {
        slowest_first.iter().copied().chain(self.is_complex().then_some(2)).collect()
    }

    /// The ranges of a box along those axes: its own, and then both parts if the values are
    /// complex.
    pub(crate) fn coded_region(&self, slowest_first: &[Range<usize>]) -> Vec<Range<usize>> {
        slowest_first.iter().cloned().chain(self.is_complex().then_some(0..2)).collect()
    }

    /// Whether the values are coded as bytes that stand for something else.
    pub fn is_foreign(&self) -> bool {
        self.dtype == DType::U8 && self.name != "u8"
    }

    /// Whether it is foreign and its values are not one byte each, as with `f4`. The
    /// shape of such an array counts bytes, and not values.
    pub fn is_packed(&self) -> bool {
        self.is_foreign() && self.bits() != Some(8) && !self.name.starts_with("f8_")
    }

    /// Its name in NumPy, or in the `ml_dtypes` package that extends NumPy. That of `f4x2` is
    /// PyTorch's.
    pub fn numpy_name(&self) -> Option<&str> {
        let known = KNOWN.iter().find(|known| known.0 == self.name).map(|known| known.1);
        known.or(self.meaning.map(|_| &*self.name))
    }

    /// The bits of one value, if it has a [name in NumPy](Self::numpy_name).
    pub fn bits(&self) -> Option<usize> {
        let known = KNOWN.iter().find(|known| known.0 == self.name).map(|known| known.2);
        known.or(self.meaning.map(|_| 8 * self.size()))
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
        Self { name: dtype.to_string(), dtype, meaning: None }
    }
}

impl From<Meaning> for StoredType {
    fn from(meaning: Meaning) -> Self {
        Self { name: meaning.to_string(), dtype: meaning.dtype(), meaning: Some(meaning) }
    }
}

impl From<&Self> for StoredType {
    fn from(ty: &Self) -> Self {
        ty.clone()
    }
}
