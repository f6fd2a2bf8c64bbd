//! Adds a new dataset's type, chunk shape and fill to the filter's parameters.

use std::ffi::{c_int, c_uint};

use warpfuse::DType;
use warpfuse::chunk::hdf5::{Dataset, FILTER_ID, Parameters, Stored};

use crate::Result;
use crate::datatype::Datatype;
use crate::library::{Id, Library, call};
use crate::pipeline;

/// `H5S_MAX_RANK`.
const MAX_RANK: usize = 32;
/// `H5D_FILL_VALUE_USER_DEFINED`.
const USER_DEFINED: c_int = 2;

/// Rewrites the parameters in a dataset's creation `properties`, or refuses the dataset.
pub fn complete_parameters(library: Library, properties: Id, datatype: Id) -> Result<()> {
    let stage = pipeline::our_stage(library, properties)?;
    let datatype = Datatype(library, datatype);
    let (stored, is_big_endian) = datatype.stored()?;
    let mut extents = chunk_shape(library, properties)?;
    let [fill, imaginary_fill] = match stored {
        Stored::Real(dtype) => [fill_parts(properties, datatype, dtype, is_big_endian)?[0], None],
        Stored::Complex(dtype) => fill_parts(properties, datatype, dtype, is_big_endian)?,
        Stored::Bytes => {
            extents.push(datatype.size()?.try_into()?);
            [None; 2]
        }
    };
    let dataset = Dataset { stored, is_big_endian, extents, fill };
    let mut parameters = Parameters::from_words(&stage.words)?;
    // The parameters hold only one number of the dataset's fill. So an imaginary part that differs
    // from the real one is declared as one more of the user's fills.
    if let Some(part) = imaginary_fill.filter(|&part| Some(part) != fill) {
        parameters = parameters.with_fill(part)?;
    }
    let words = parameters.for_dataset(dataset)?.to_words();
    // SAFETY: the types are those of the header, and the count is that of the words.
    unsafe {
        call!(library, H5Pmodify_filter(
            properties => Id, FILTER_ID.into() => c_int, stage.flags => c_uint,
            words.len() => usize, words.as_ptr() => *const c_uint
        ) -> c_int)
    }?;
    Ok(())
}

fn chunk_shape(library: Library, properties: Id) -> Result<Vec<u32>> {
    let mut shape = vec![0; MAX_RANK];
    // SAFETY: the types are those of the header, and the shape has room for that many extents.
    let rank = unsafe {
        call!(library, H5Pget_chunk(
            properties => Id, MAX_RANK as c_int => c_int, shape.as_mut_ptr() => *mut u64
        ) -> c_int)
    }?;
    let extents = shape.into_iter().take(rank as usize).map(u32::try_from);
    extents.map(|extent| Ok(extent.or(Err("its chunks are too large"))?)).collect()
}

/// The real and the imaginary part of the fill value, if the dataset was given one.
fn fill_parts(
    properties: Id,
    datatype: Datatype,
    dtype: DType,
    is_big: bool,
) -> Result<[Option<f64>; 2]> {
    let (Datatype(library, id), mut status, mut value) = (datatype, 0, [0u64; 2]);
    // SAFETY: the types are those of the header. A real or complex number has at most 16 bytes.
    unsafe {
        call!(library, H5Pfill_value_defined(properties => Id, &mut status => *mut c_int) -> c_int)?;
        if status != USER_DEFINED {
            return Ok([None; 2]);
        }
        call!(library, H5Pget_fill_value(
            properties => Id, id => Id, value.as_mut_ptr() => *mut u64
        ) -> c_int)?;
    }
    Ok([0, dtype.size()].map(|byte_offset| {
        let bytes = bytemuck::bytes_of(&value)[byte_offset..][..dtype.size()].iter();
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if is_big { bytes.fold(0, append) } else { bytes.rfold(0, append) };
        Some(dtype.value_of(bits)).filter(|fill| fill.is_finite())
    }))
}
