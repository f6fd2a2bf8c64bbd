//! The error of every call.

use std::io;

use crate::{CodecError, cuda, file::FormatError};

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or a frame was refused. Another device would refuse it too.
    #[error(transparent)]
    Codec(CodecError),
    /// A file is foreign, damaged, too new or too large.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// A file, or a caller's source or sink of values, failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A table's batches could not be read, or turned into Arrow data.
    #[cfg(feature = "arrow")]
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    /// The frame or the options name a predictor that this process has not registered.
    #[error("predictor '{name}' version {version} is not built in, and has not been registered")]
    #[non_exhaustive]
    UnknownPredictor {
        /// Its name.
        name: String,
        /// Its version.
        version: u32,
    },
    /// The host has no room for the result, or for a buffer that the call needs.
    #[error("cannot allocate {0} bytes of host memory")]
    OutOfHostMemory(usize),
    /// The threads that work on the CPU could not be started. A later call tries again.
    #[error("the host has no room for more threads: {0}")]
    NoThreads(String),
    /// An exact sum of a [query](crate::query) does not fit an `i128`.
    #[error("the sum that is aggregate {0} does not fit 128 bits")]
    Overflow(usize),
    /// The GPU, its driver or NVRTC failed, or is missing.
    #[error(transparent)]
    Cuda(cuda::Error),
}

impl From<CodecError> for Error {
    fn from(error: CodecError) -> Self {
        match error {
            CodecError::OutOfMemory(n_bytes) => Self::OutOfHostMemory(n_bytes),
            error => Self::Codec(error),
        }
    }
}

impl From<cuda::Error> for Error {
    fn from(error: cuda::Error) -> Self {
        match error {
            cuda::Error::Codec(error) => error.into(),
            error => Self::Cuda(error),
        }
    }
}

pub(crate) fn invalid(message: String) -> Error {
    CodecError::InvalidArgument(message).into()
}

/// The error for a file that is corrupt.
pub(crate) fn damaged(why: String) -> Error {
    FormatError::Corrupt(why).into()
}

/// A table has `count` of `what`, such as "row", and none is at `position`.
pub(crate) fn out_of_range(what: &str, position: impl std::fmt::Display, count: u64) -> Error {
    invalid(format!(
        "there is no {what} {position}; {what}s count from 0, and the table has {count}"
    ))
}

/// Says which item of a batch is at fault.
pub(crate) fn in_batch((idx, n_items): (usize, usize), error: Error) -> Error {
    match error {
        _ if n_items == 1 => error,
        Error::Codec(CodecError::Corrupt(fault)) => {
            CodecError::Corrupt(format!("{fault}, in frame {idx} of the batch")).into()
        }
        Error::Codec(CodecError::InvalidArgument(fault)) => {
            invalid(format!("{fault}, for array {idx} of the batch"))
        }
        error => error,
    }
}
