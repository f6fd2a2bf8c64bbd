//! The codec of `fast` and `tight`. A block passes through the same stages as on a GPU:
//!
//! ```text
//! values ─quantiser─ codes ─predictor─ residuals ─coder─ words
//! ```

mod coder;
mod decoder;
mod encoder;
mod exceptions;
mod fences;
mod flags;
mod form;
pub(super) mod geometry;
pub(super) mod grid;
mod holes;
mod lending;
mod marker;
mod predictor;
mod quantiser;
mod reorder;
pub(super) mod stages;
pub(crate) mod twin;
