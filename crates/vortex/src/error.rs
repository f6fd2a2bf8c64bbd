//! The error of every call.

use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::{cell::Cell, sync::Once};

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

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs calls into Vortex, which meets some damage with a panic. That becomes an error, and is not
/// printed. The program's hook still gets every other panic.
pub(crate) fn guarded<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(calls));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let why = text.or(panic.downcast_ref().copied()).unwrap_or("it gave no reason");
        Err(Error::Vortex(format!("Vortex gave up on the file, which may be damaged: {why}")))
    })
}

#[cfg(test)]
mod tests {
    use std::{env, process::Command};

    /// The hook belongs to the process, so the test runs itself in another.
    #[test]
    fn only_a_panic_that_is_not_guarded_is_printed() -> anyhow::Result<()> {
        const IS_CHILD: &str = "WARPFUSE_TEST_PANICS";
        if env::var_os(IS_CHILD).is_some() {
            let error = super::guarded::<()>(|| panic!("inside")).unwrap_err();
            assert!(error.to_string().ends_with("inside"));
            panic!("outside");
        }
        let child = Command::new(env::current_exe()?)
            .args(["--nocapture", "only_a_panic_that_is_not_guarded_is_printed"])
            .envs([(IS_CHILD, "1"), ("RUST_BACKTRACE", "0")])
            .output()?;
        let printed = String::from_utf8(child.stderr)?;
        assert!(printed.contains("outside") && !printed.contains("inside"), "{printed}");
        Ok(())
    }
}
