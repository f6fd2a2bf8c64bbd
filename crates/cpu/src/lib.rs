//! The CPU twin of the warpfuse kernels: it reads and writes the same frames, byte for byte.
//!
//! Calls run on the current rayon pool. What they write does not depend on its size or on the CPU.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

mod array;
mod bits;
mod code;
pub mod column;
mod float;
mod float_mode;
pub mod query;
mod simd;

pub use array::*;
pub use code::Code;
pub use float_mode::in_default_float_mode;
