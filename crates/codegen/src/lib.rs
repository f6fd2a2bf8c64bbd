//! Turns warpfuse specs and tile copies into CUDA source. It needs no driver and no compiler.

#![forbid(unsafe_code)]

pub mod array;
pub mod column;
pub mod copy;
