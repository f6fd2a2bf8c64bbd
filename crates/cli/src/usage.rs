//! A mistake in the arguments that shows only once the input is known. It exits with status 2.

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);
