//! Arrow's PyCapsule interface, through which tables come and go with no Arrow library in Python.

use std::ffi::CStr;

use arrow_schema::ArrowError;

mod check;
pub mod export;
pub mod import;
mod nulls;

const ARRAY: &CStr = c"arrow_array";
const SCHEMA: &CStr = c"arrow_schema";
const STREAM: &CStr = c"arrow_array_stream";

/// Runs `call`, and gives a panic in it as an error. The Arrow crates panic on some data.
/// Whatever `call` was changing must not be used again after that error.
pub fn guard<T, E: From<warpfuse::Error>>(call: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    warpfuse::panics::catch_quietly(call).unwrap_or_else(|text| {
        let message =
            format!("the data is malformed, or of a kind that the Arrow library lacks: {text}");
        Err(warpfuse::Error::from(ArrowError::InvalidArgumentError(message)).into())
    })
}
