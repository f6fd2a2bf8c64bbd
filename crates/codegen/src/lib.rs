//! Turns warpfuse specs and tile copies into CUDA source.

pub mod copy;
