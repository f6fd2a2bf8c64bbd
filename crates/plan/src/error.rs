//! Errors, sorted by what the caller can do about them.

/// The result of checking an argument or a frame.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an argument or a frame was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call is wrong, whatever the data.
    #[error("{0}")]
    InvalidArgument(String),
    /// The frame does not fit the buffer meant for it.
    #[error("the frame needs {needed} bytes, but the output has {available}")]
    OutputTooSmall {
        /// The frame's length in bytes.
        needed: u64,
        /// The buffer's length in bytes.
        available: u64,
    },
    /// Decoding would take more memory than the caller allows. Nothing has been allocated for it.
    #[error("decoding takes {needed} bytes; the limit is {limit}")]
    OverLimit {
        /// The bytes that the input declares.
        needed: u64,
        /// The caller's limit, in bytes.
        limit: u64,
    },
    /// The host has no room for a buffer of this many bytes.
    #[error("cannot allocate {0} bytes of host memory")]
    OutOfMemory(usize),
    /// The frame ends early.
    #[error("the frame is cut short: it needs {needed} bytes, but only {available} are there")]
    Truncated {
        /// The least length that the frame can have, in bytes.
        needed: u64,
        /// The bytes given.
        available: u64,
    },
    /// The frame contradicts the format.
    #[error("the frame is damaged: {0}")]
    Corrupt(String),
    /// The frame uses a version, id or flag that this build does not know.
    #[error("{0} is unknown to this version of warpfuse; the frame is newer, or damaged")]
    Unsupported(String),
}

impl Error {
    /// Refuses a declared size that is past the caller's limit.
    pub fn check_limit(needed: u64, limit: u64) -> Result<()> {
        if needed > limit { Err(Self::OverLimit { needed, limit }) } else { Ok(()) }
    }
}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::InvalidArgument(format!($($message)*)) };
}
macro_rules! corrupt {
    ($($message:tt)*) => { $crate::Error::Corrupt(format!($($message)*)) };
}
pub(crate) use {corrupt, invalid};
