//! What the values of an HDF5 type are. Only a type whose every bit is understood counts as a
//! number.

use std::ffi::{c_int, c_uint};

use warpfuse::DType;
use warpfuse::chunk::hdf5::Stored;

use crate::Result;
use crate::library::{Id, Library, call};

// Values of `H5T_class_t`.
const INTEGER: c_int = 0;
const FLOAT: c_int = 1;
const COMPOUND: c_int = 6;
const COMPLEX: c_int = 11;
/// `H5T_NORM_IMPLIED`: the mantissa's leading 1 is not stored.
const IMPLIED: c_int = 0;

/// Each IEEE type, and the bits of its exponent.
const FLOATS: [(DType, usize); 4] =
    [(DType::F16, 5), (DType::BF16, 8), (DType::F32, 8), (DType::F64, 11)];
const UNSIGNED: [DType; 4] = [DType::U8, DType::U16, DType::U32, DType::U64];
const SIGNED: [DType; 4] = [DType::I8, DType::I16, DType::I32, DType::I64];

/// A type that a library has open.
#[derive(Clone, Copy)]
pub struct Datatype(pub Library, pub Id);

/// A real number's type, and whether it is big-endian.
type Number = (DType, bool);

/// Calls a function whose only argument is the type.
macro_rules! get {
    ($datatype:expr, $name:ident -> $result:ty) => {
        // SAFETY: each use names a function that takes one id, and gives a number of that width.
        unsafe { call!($datatype.0, $name($datatype.1 => Id) -> $result) }
    };
}

impl Datatype {
    /// The bytes of a value.
    pub fn size(self) -> Result<usize> {
        Ok(get!(self, H5Tget_size -> isize)? as usize)
    }

    /// What the values are, and whether they are big-endian.
    pub fn stored(self) -> Result<(Stored, bool)> {
        let real = self.number()?.map(|(dtype, is_big)| (Stored::Real(dtype), is_big));
        let complex = self.complex_part()?.map(|(dtype, is_big)| (Stored::Complex(dtype), is_big));
        Ok(real.or(complex).unwrap_or((Stored::Bytes, false)))
    }

    fn number(self) -> Result<Option<Number>> {
        let (class, size) = (get!(self, H5Tget_class -> c_int)?, self.size()?);
        if ![INTEGER, FLOAT].contains(&class) {
            return Ok(None);
        }
        // 0 is little-endian and 1 is big-endian. Any other byte order is not treated as a number.
        let order @ (0 | 1) = get!(self, H5Tget_order -> c_int)? else { return Ok(None) };
        if get!(self, H5Tget_precision -> isize)? as usize != 8 * size {
            return Ok(None);
        }
        let dtype = if class == FLOAT {
            self.float(size)?
        } else {
            let integers = if get!(self, H5Tget_sign -> c_int)? == 0 { UNSIGNED } else { SIGNED };
            integers.into_iter().find(|dtype| dtype.size() == size)
        };
        Ok(dtype.map(|dtype| (dtype, order == 1)))
    }

    fn float(self, size: usize) -> Result<Option<DType>> {
        // Where the sign is, then the place and the width of the exponent and of the mantissa.
        let mut fields = [0; 5];
        let [a, b, c, d, e] = fields.each_mut();
        // SAFETY: the types are those of the header.
        unsafe {
            call!(self.0, H5Tget_fields(
                self.1 => Id, a => *mut usize, b => *mut usize, c => *mut usize, d => *mut usize,
                e => *mut usize
            ) -> c_int)
        }?;
        let found = (fields, get!(self, H5Tget_ebias -> isize)?, get!(self, H5Tget_norm -> c_int)?);
        let fits = |&(dtype, n_exponent): &(DType, usize)| {
            let sign = 8 * dtype.size() - 1;
            let fields = [sign, sign - n_exponent, n_exponent, 0, sign - n_exponent];
            dtype.size() == size && found == (fields, (1 << (n_exponent - 1)) - 1, IMPLIED)
        };
        Ok(FLOATS.into_iter().find(fits).map(|(dtype, _)| dtype))
    }

    /// The type of both parts, if this is HDF5's complex type or h5py's, which is a compound of `r`
    /// and `i`. Other pairs may be quantities that one bound does not suit.
    fn complex_part(self) -> Result<Option<Number>> {
        let part = match get!(self, H5Tget_class -> c_int)? {
            COMPLEX => self.number_of(get!(self, H5Tget_super -> Id)?)?,
            COMPOUND if get!(self, H5Tget_nmembers -> c_int)? == 2 => {
                let (real, imaginary) = (self.member(0, b"r")?, self.member(1, b"i")?);
                real.filter(|_| real == imaginary)
            }
            _ => None,
        };
        let size = self.size()?;
        Ok(part.filter(|&(it, _)| [DType::F32, DType::F64].contains(&it) && 2 * it.size() == size))
    }

    /// The type of a compound's member, if it is a number that has this name.
    fn member(self, idx: c_uint, name: &[u8]) -> Result<Option<Number>> {
        // SAFETY: the types are those of the header. The name is a C string that is ours to free.
        unsafe {
            let address = call!(self.0, H5Tget_member_name(self.1 => Id, idx => c_uint) -> isize)?;
            let found: *mut libc::c_char = std::ptr::with_exposed_provenance_mut(address as usize);
            let has_name = !found.is_null() && std::ffi::CStr::from_ptr(found).to_bytes() == name;
            call!(self.0, H5free_memory(found => *mut libc::c_char) -> c_int)?;
            let id = call!(self.0, H5Tget_member_type(self.1 => Id, idx => c_uint) -> Id)?;
            Ok(self.number_of(id)?.filter(|_| has_name))
        }
    }

    /// Calls [`number`](Self::number) on the type `id` of the same library, and then closes `id`.
    fn number_of(self, id: Id) -> Result<Option<Number>> {
        let other = Self(self.0, id);
        let number = other.number();
        get!(other, H5Tclose -> c_int)?;
        number
    }
}
