//! Turns warpfuse specs and tile copies into CUDA source. It needs no driver and no compiler.
//!
//! [`copy`] is for kernel authors. The other modules are parts of the `warpfuse` crate, and change
//! freely.

#![forbid(unsafe_code)]

pub mod array;
pub mod column;
pub mod copy;
pub mod query;

/// The compute capability of the oldest architecture that the kernels are for.
pub const OLDEST_SM: u32 = 75;
