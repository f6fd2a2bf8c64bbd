//! The `arrow` and `parquet` crates panic on some files and tables. Here that becomes an error.

use anyhow::{Result, anyhow};

/// Runs `call`, and gives the message of a panic in it as an error instead of printing it.
pub(super) fn guard<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    warpfuse::panics::catch_quietly(call).unwrap_or_else(|text| {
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
