//! The error of every call.

use arrow_schema::ArrowError;
use vortex_error::VortexError;
use warpfuse::CodecError;

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Vortex cannot read the file. It is missing, damaged or too new.
    #[error("{0}")]
    Vortex(String),
    /// An argument was refused, or the device failed.
    #[error(transparent)]
    Warpfuse(#[from] warpfuse::Error),
    /// The rows are not what the file's schema says, or Arrow has no type for them.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

// Hidden, so that the version of Vortex is no part of the API.
#[doc(hidden)]
impl From<VortexError> for Error {
    fn from(error: VortexError) -> Self {
        Self::Vortex(error.to_string())
    }
}

impl From<CodecError> for Error {
    fn from(error: CodecError) -> Self {
        Self::Warpfuse(error.into())
    }
}

pub(crate) fn invalid(message: String) -> Error {
    CodecError::InvalidArgument(message).into()
}

/// Runs calls into Vortex, which meets some damage with a panic. That becomes an error.
pub(crate) fn guarded<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    warpfuse::panics::catch_quietly(calls).unwrap_or_else(|why| {
        Err(Error::Vortex(format!("Vortex gave up on the file, which may be damaged: {why}")))
    })
}
