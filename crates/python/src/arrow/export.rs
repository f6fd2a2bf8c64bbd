//! Schemas and batches for another library to consume, on any thread and with or without the GIL.

use std::io;

use arrow_array::{RecordBatch, RecordBatchIterator, ffi_stream::FFI_ArrowArrayStream};
use arrow_schema::{ArrowError, Schema, SchemaRef, ffi::FFI_ArrowSchema};
use pyo3::{prelude::*, types::PyCapsule};
use warpfuse::{CodecError, Error};

use super::{SCHEMA, STREAM, guard};
use crate::error::Result;

/// A capsule releases what it holds, unless a consumer has moved that out.
pub fn schema<'py>(py: Python<'py>, schema: &Schema) -> Result<Bound<'py, PyCapsule>> {
    Ok(PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(schema)?, SCHEMA)?)
}

/// A stream of what `next` gives. Once that has failed it is not called again, and the stream
/// repeats the error, so that a consumer that tries again does not take a part of a table for all
/// of it.
pub fn stream(
    py: Python<'_>,
    schema: SchemaRef,
    mut next: impl FnMut() -> warpfuse::Result<Option<RecordBatch>> + Send + 'static,
) -> Result<Bound<'_, PyCapsule>> {
    let mut failure = None;
    let batches = std::iter::from_fn(move || {
        if failure.is_none() {
            // The outer guard is for `Failure::new`, since formatting a Python exception can panic
            // too.
            match guard(|| Ok(guard(&mut next).map_err(Failure::new))) {
                Ok(Ok(batch)) => return batch.map(Ok),
                Ok(Err(found)) => failure = Some(found),
                Err(panic) => failure = Some(Failure::new(panic)),
            }
        }
        failure.as_ref().map(|failure| Err(failure.to_arrow()))
    });
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    Ok(PyCapsule::new_with_value(py, stream, STREAM)?)
}

/// An error's message, and the kind from which a consumer chooses its exception.
struct Failure {
    message: String,
    kind: fn(String) -> ArrowError,
}

impl Failure {
    fn new(error: Error) -> Self {
        let advice = match error {
            Error::Codec(CodecError::OverLimit { .. }) => ", which max_nbytes raises",
            _ => "",
        };
        // Arrow would panic on a message that is not a C string.
        let message = format!("{error}{advice}").replace('\0', "\\0");
        let kind: fn(String) -> ArrowError = match error {
            Error::OutOfHostMemory(_) | Error::NoThreads(_) => ArrowError::MemoryError,
            Error::Cuda(error) if error.is_out_of_memory() => ArrowError::MemoryError,
            Error::Io(_) => |message| ArrowError::IoError(message, io::ErrorKind::Other.into()),
            _ => |message| ArrowError::ExternalError(message.into()),
        };
        Self { message, kind }
    }

    fn to_arrow(&self) -> ArrowError {
        (self.kind)(self.message.clone())
    }
}
