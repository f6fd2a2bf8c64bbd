//! The library's errors as Python's built-in exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use warpfuse::{CodecError, cuda};

pub type Result<T> = std::result::Result<T, Error>;

/// An exception that is yet to be raised. Making one does not need the GIL.
#[derive(derive_more::From)]
pub struct Error(PyErr);

pub fn invalid(message: impl Into<String>) -> Error {
    PyValueError::new_err(message.into()).into()
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<warpfuse::Error> for Error {
    fn from(error: warpfuse::Error) -> Self {
        use warpfuse::Error::{Cuda, Io, NoThreads, OutOfHostMemory};

        let message = error.to_string();
        match error {
            Io(error) => error.into(),
            OutOfHostMemory(_) | NoThreads(_) => PyMemoryError::new_err(message).into(),
            Cuda(error) if error.is_out_of_memory() => PyMemoryError::new_err(message).into(),
            Cuda(cuda::Error::InvalidArgument(_)) => invalid(message),
            Cuda(_) => PyRuntimeError::new_err(message).into(),
            _ => invalid(message),
        }
    }
}

impl From<cuda::Error> for Error {
    fn from(error: cuda::Error) -> Self {
        warpfuse::Error::from(error).into()
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        warpfuse::Error::from(error).into()
    }
}

impl From<CodecError> for Error {
    fn from(error: CodecError) -> Self {
        warpfuse::Error::from(error).into()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        // Given a number, Python chooses the subclass. An exception that was wrapped comes out
        // again.
        Self(match error.raw_os_error() {
            Some(number) => PyOSError::new_err((number, error.to_string())),
            None => error.into(),
        })
    }
}
