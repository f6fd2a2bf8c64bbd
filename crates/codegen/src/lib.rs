//! Turns warpfuse specs and tile copies into CUDA source. It needs no driver and no compiler.

#![forbid(unsafe_code)]

pub mod array;
#[doc(hidden)]
pub mod column;
pub mod copy;
#[doc(hidden)]
pub mod query;

/// The compute capability of the oldest architecture that the kernels are for.
#[doc(hidden)]
pub const OLDEST_SM: u32 = 75;
