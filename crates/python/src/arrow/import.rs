//! The batches of any object that exports Arrow data.

use std::ffi::{CStr, c_int};
use std::io;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyTypeError};
use pyo3::{prelude::*, types::PyCapsule};

use super::{ARRAY, SCHEMA, STREAM, check::checked, nulls};
use crate::error::{Error, Result, invalid};

const EIO: c_int = 5;

/// What an object has handed over. Its producer may run Python code on any thread, so the GIL must
/// not be held while it is read.
pub enum Imported {
    Stream(FFI_ArrowArrayStream),
    /// The array is there until it has been read.
    Array(FFI_ArrowSchema, Option<FFI_ArrowArray>),
}

impl Imported {
    pub fn new(data: &Bound<'_, PyAny>) -> Result<Self> {
        if let Some(export) = data.getattr_opt("__arrow_c_stream__")? {
            let capsule: Bound<'_, PyCapsule> = export.call0()?.cast_into().map_err(PyErr::from)?;
            let stream = capsule.pointer_checked(Some(STREAM))?.cast().as_ptr();
            // SAFETY: a capsule of this name holds a stream, and lets its consumer move that out.
            return Ok(Self::Stream(unsafe { FFI_ArrowArrayStream::from_raw(stream) }));
        }
        let Some(export) = data.getattr_opt("__arrow_c_array__")? else {
            return Err(not_a_table(&data.get_type().name()?.to_string()));
        };
        let capsules: (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) = export.call0()?.extract()?;
        let schema = capsules.0.pointer_checked(Some(SCHEMA))?.cast().as_ptr();
        let array = capsules.1.pointer_checked(Some(ARRAY))?.cast().as_ptr();
        // SAFETY: capsules of these names hold these structs, and let their consumer move them out.
        let (schema, array) =
            unsafe { (FFI_ArrowSchema::from_raw(schema), FFI_ArrowArray::from_raw(array)) };
        if array.is_released() {
            return Err(consumed());
        }
        Ok(Self::Array(schema, Some(array)))
    }

    /// The table's schema, and its checked batches.
    pub fn into_batches(
        mut self,
    ) -> Result<(SchemaRef, impl Iterator<Item = Result<RecordBatch>>)> {
        let schema = self.schema()?;
        Ok((
            schema.clone(),
            std::iter::from_fn(move || {
                let array = self.next_array().transpose()?;
                Some(array.and_then(|array| batch_of(array, &schema)))
            }),
        ))
    }

    fn schema(&mut self) -> Result<SchemaRef> {
        let field = match self {
            Self::Array(schema, _) => field_of(schema)?,
            Self::Stream(stream) => {
                let get = stream.release().and(stream.get_schema()).ok_or_else(consumed)?;
                let mut schema = FFI_ArrowSchema::empty();
                // SAFETY: the stream has not been released, and the schema is there to be written.
                let code = unsafe { get(stream, &mut schema) };
                check_code(stream, code)?;
                field_of(&schema)?
            }
        };
        let DataType::Struct(fields) = field.data_type() else {
            return Err(not_a_table(&format!("one column of {}", field.data_type())));
        };
        Ok(Arc::new(Schema::new(fields.clone()).with_metadata(field.metadata().clone())))
    }

    fn next_array(&mut self) -> Result<Option<FFI_ArrowArray>> {
        match self {
            Self::Array(_, array) => Ok(array.take()),
            Self::Stream(stream) => {
                let get = stream.get_next().ok_or_else(consumed)?;
                let mut array = FFI_ArrowArray::empty();
                // SAFETY: the stream has given its schema, so it is live, and the array is there to
                // be written.
                let code = unsafe { get(stream, &mut array) };
                check_code(stream, code)?;
                Ok((!array.is_released()).then_some(array))
            }
        }
    }
}

/// A failure names the column that is at fault, if one is.
fn field_of(schema: &FFI_ArrowSchema) -> Result<Field> {
    Field::try_from(schema).map_err(|why| {
        let column = schema.children().find(|&column| Field::try_from(column).is_err());
        let part = match column.and_then(FFI_ArrowSchema::name) {
            Some(name) => format!("the type or the metadata of the column {name:?}"),
            None => "the table's metadata".into(),
        };
        invalid(format!("cannot store {part}: {why}"))
    })
}

fn batch_of(mut array: FFI_ArrowArray, schema: &SchemaRef) -> Result<RecordBatch> {
    let data_type = DataType::Struct(schema.fields().clone());
    // SAFETY: the array has just come from its producer, and has not been released.
    unsafe { nulls::hide_buffers(&mut array, &data_type) };
    // SAFETY: the producer promises buffers of the sizes that its schema implies. Those that are
    // not aligned are copied, and what they hold is checked below before anything relies on it.
    let rows = unsafe { from_ffi_and_data_type(array, data_type) }
        .map_err(|why| invalid(format!("a batch does not fit the table's schema: {why}")))?;
    if rows.null_count() > 0 {
        return Err(invalid("a whole row of a table cannot be null: make the structs a column"));
    }
    let column = |(field, data): (&Arc<Field>, &ArrayData)| {
        let array = data.validate().and_then(|()| checked(data.slice(rows.offset(), rows.len())));
        array.map_err(|why| invalid(format!("the column {:?} is invalid: {why}", field.name())))
    };
    let columns = schema.fields().iter().zip(rows.child_data()).map(column);
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns.collect::<Result<_>>()?,
        &options,
    )?)
}

/// Turns a producer's failure into an exception. Only a number and a message cross the C interface.
fn check_code(stream: &mut FFI_ArrowArrayStream, code: c_int) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: the stream's last call failed, so it may be asked why. The answer is null, or a C
    // string that lives until its next call.
    let why = stream.get_last_error().and_then(|get| unsafe {
        let text = get(stream);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    });
    let error = io::Error::from_raw_os_error(code);
    let why = why.unwrap_or_else(|| error.to_string());
    let message = format!("the source of the table failed: {}", why.trim_end());
    Err(match error.kind() {
        // Ctrl-C reached a producer that is written in Python, and this is its traceback.
        _ if message.ends_with("KeyboardInterrupt") => PyKeyboardInterrupt::new_err(()).into(),
        io::ErrorKind::OutOfMemory => PyMemoryError::new_err(message).into(),
        _ if code == EIO => PyOSError::new_err(message).into(),
        _ => invalid(message),
    })
}

fn consumed() -> Error {
    invalid("this Arrow data has been consumed already")
}

fn not_a_table(found: &str) -> Error {
    let message = format!(
        "expected a table with __arrow_c_stream__, such as those of PyArrow, Polars, DuckDB and \
         pandas, but got {found}"
    );
    PyTypeError::new_err(message).into()
}
