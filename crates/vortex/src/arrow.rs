//! Carries fields and arrays from Vortex's release of Arrow to ours, through the C Data Interface.

use std::ptr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::{ArrayRef, make_array, new_empty_array};
use arrow_schema::Field;
use their_arrow::ffi as theirs;
use vortex_array::VortexSessionExecute;
use vortex_array::dtype::DType;
use vortex_arrow::ArrowSessionExt;
use vortex_session::VortexSession;

use crate::{Error, Result};

/// The field that Vortex gives a column of `dtype`.
pub(crate) fn field(session: &VortexSession, name: &str, dtype: &DType) -> Result<Field> {
    let field = session.arrow().to_arrow_field(name, dtype)?;
    let mut exported = theirs::FFI_ArrowSchema::try_from(&field)
        .map_err(|error| Error::Vortex(error.to_string()))?;
    // SAFETY: both releases declare the same C struct, and this one is live.
    let schema = unsafe { FFI_ArrowSchema::from_raw(ptr::from_mut(&mut exported).cast()) };
    Ok(Field::try_from(&schema)?)
}

/// Has Vortex decode `array`, as the type of its [`field`].
pub(crate) fn decode(session: &VortexSession, array: vortex_array::ArrayRef) -> Result<ArrayRef> {
    let (arrow, mut context) = (session.arrow(), session.create_execution_ctx());
    let ours = field(session, "", array.dtype())?;
    // Vortex cannot export lists that are made of no chunks.
    if array.is_empty() {
        return Ok(new_empty_array(ours.data_type()));
    }
    let target = arrow.to_arrow_field("", array.dtype())?;
    let decoded = arrow.execute_arrow(array, Some(&target), &mut context)?;
    if decoded.data_type() != target.data_type() {
        return Err(Error::Vortex(format!("{} is decoded as {}", ours, decoded.data_type())));
    }
    let mut exported = theirs::FFI_ArrowArray::new(&decoded.to_data());
    // SAFETY: both releases declare the same C struct, and it holds an array of this type.
    let mut data = unsafe {
        let array = FFI_ArrowArray::from_raw(ptr::from_mut(&mut exported).cast());
        from_ffi_and_data_type(array, ours.data_type().clone())
    }?;
    data.align_buffers();
    data.validate_full()?;
    Ok(make_array(data))
}
