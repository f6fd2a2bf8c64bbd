//! The `arrow` and `parquet` crates panic on some files and tables. Here that becomes an error.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use anyhow::{Result, anyhow};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `call`, and gives the message of a panic in it as an error instead of printing it.
pub(super) fn guard<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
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
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|payload| {
        let text = warpfuse::panic_text(&payload).unwrap_or("no cause given");
        Err(anyhow!("the data is malformed, or of a kind that the Arrow library lacks: {text}"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_is_an_error_with_its_message() {
        let error = super::guard::<()>(|| panic!("index {} is out of range", 7)).unwrap_err();
        assert!(error.to_string().ends_with("index 7 is out of range"));
    }
}
