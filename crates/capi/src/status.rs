//! Statuses and their messages, and the guard around every call.

use std::cell::RefCell;
use std::error::Error as _;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::{io, iter};

use warpfuse::file::FormatError;
use warpfuse::{CodecError, Error, cuda};

use self::warpfuse_status::*;

/// The outcome of a call. Later releases may add kinds of failure.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum warpfuse_status {
    /// It succeeded.
    WARPFUSE_OK = 0,
    /// The call is wrong, whatever the data.
    WARPFUSE_ERROR_ARGUMENT = 1,
    /// A frame does not fit its buffer.
    WARPFUSE_ERROR_BUFFER_TOO_SMALL = 2,
    /// A frame or a file is damaged, cut short, or something else altogether.
    WARPFUSE_ERROR_DAMAGED = 3,
    /// A frame or a file needs a newer release, or is past a limit of the format.
    WARPFUSE_ERROR_UNSUPPORTED = 4,
    /// There is no such file, array or attribute.
    WARPFUSE_ERROR_NOT_FOUND = 5,
    /// A file could not be read or written.
    WARPFUSE_ERROR_IO = 6,
    /// The host or the GPU ran out of memory.
    WARPFUSE_ERROR_OUT_OF_MEMORY = 7,
    /// There is no such GPU or no driver, or this process was forked after CUDA had started.
    WARPFUSE_ERROR_NO_GPU = 8,
    /// The GPU or its driver failed, or NVRTC failed or is missing.
    WARPFUSE_ERROR_GPU = 9,
    /// A bug in warpfuse.
    WARPFUSE_ERROR_INTERNAL = 10,
}

/// The message of this thread's last call that failed, in UTF-8. It is never NULL, and stays valid
/// until another of this thread's calls fails.
#[unsafe(no_mangle)]
pub extern "C" fn warpfuse_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn warpfuse_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub(crate) struct Failure {
    status: warpfuse_status,
    message: String,
}

/// Does the work of a call, and keeps the message of its failure or its panic.
///
/// Simulations often run with traps on floating-point exceptions, so those are off meanwhile.
pub(crate) fn guard(work: impl FnOnce() -> Result<()>) -> warpfuse_status {
    let work = AssertUnwindSafe(|| warpfuse::in_default_float_mode(work));
    let outcome = panic::catch_unwind(work).unwrap_or_else(|panic| {
        let text = warpfuse::panics::text_of(&panic);
        Err(Failure::new(WARPFUSE_ERROR_INTERNAL, format!("a bug in warpfuse: {text}")))
    });
    let Err(Failure { status, message }) = outcome else { return WARPFUSE_OK };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending has no place for the message, but still gets the status.
    _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    Failure::new(WARPFUSE_ERROR_ARGUMENT, message)
}

impl Failure {
    pub(crate) fn new(status: warpfuse_status, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// Says which file or array is at fault.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// Says which array is at fault, if there are several.
    pub(crate) fn in_list(self, idx: usize, n_arrays: usize) -> Self {
        if n_arrays == 1 { self } else { self.about(format_args!("array {idx}")) }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let causes = iter::successors(error.source(), |&cause| cause.source());
        let message = causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"));
        Self { status: status_of(error), message }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::from(&error)
    }
}

impl From<CodecError> for Failure {
    fn from(error: CodecError) -> Self {
        Error::from(error).into()
    }
}

impl From<cuda::Error> for Failure {
    fn from(error: cuda::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

fn status_of(error: &Error) -> warpfuse_status {
    match error {
        Error::Codec(CodecError::OutputTooSmall { .. }) => WARPFUSE_ERROR_BUFFER_TOO_SMALL,
        Error::Codec(CodecError::Truncated { .. } | CodecError::Corrupt(_)) => {
            WARPFUSE_ERROR_DAMAGED
        }
        Error::Codec(CodecError::Unsupported(_))
        | Error::Format(FormatError::Unsupported(_) | FormatError::TooLarge(_))
        | Error::UnknownPredictor { .. } => WARPFUSE_ERROR_UNSUPPORTED,
        Error::Format(_) => WARPFUSE_ERROR_DAMAGED,
        Error::Io(error) if error.kind() == io::ErrorKind::NotFound => WARPFUSE_ERROR_NOT_FOUND,
        Error::Io(_) => WARPFUSE_ERROR_IO,
        Error::OutOfHostMemory(_) | Error::NoThreads(_) => WARPFUSE_ERROR_OUT_OF_MEMORY,
        Error::Cuda(error) if error.is_out_of_memory() => WARPFUSE_ERROR_OUT_OF_MEMORY,
        Error::Cuda(cuda::Error::NoDriver { .. } | cuda::Error::NoDevice { .. }) => {
            WARPFUSE_ERROR_NO_GPU
        }
        Error::Cuda(cuda::Error::InvalidArgument(_)) => WARPFUSE_ERROR_ARGUMENT,
        Error::Cuda(_) => WARPFUSE_ERROR_GPU,
        _ => WARPFUSE_ERROR_ARGUMENT,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|message| message.to_str().unwrap().into())
    }

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("plain")), WARPFUSE_ERROR_INTERNAL);
        assert_eq!(last_error(), "a bug in warpfuse: plain");
        let byte = '\0';
        assert_eq!(guard(|| panic!("with {byte} inside")), WARPFUSE_ERROR_INTERNAL);
        assert_eq!(last_error(), "a bug in warpfuse: with \\0 inside");
    }
}
