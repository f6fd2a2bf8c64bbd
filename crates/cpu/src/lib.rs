//! The CPU twin of the warpfuse kernels: it reads and writes the same frames, byte for byte.
//!
//! A block passes through the same stages as on a GPU, each in a module of its own:
//!
//! ```text
//! buffer ─view─ values ─quantiser─ codes ─predictor─ residuals ─coder─ words
//! ```
//!
//! Calls run on the current rayon pool. What they write does not depend on its size or on the CPU.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

mod bits;
mod code;
mod coder;
pub mod column;
mod compress;
mod decoder;
mod decompress;
mod encoder;
mod exceptions;
mod fences;
mod flags;
mod float_mode;
mod geometry;
mod grid;
mod lending;
mod predictor;
mod quantiser;
pub mod query;
mod region;
mod reorder;
mod simd;
mod stages;
mod survey;
#[cfg(test)]
mod tests;
mod twin;
mod view;
mod words;

pub use code::Code;
pub use compress::{compress, compress_into};
pub use decompress::decompress;
pub use float_mode::in_default_float_mode;
pub use region::decompress_region;
pub use survey::survey;
pub use twin::{BlockPredictor, PredictorTwin};
