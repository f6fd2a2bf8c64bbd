//! Measures warpfuse. `docs/benchmarks.md` gives the method.
//!
//! This library is what `warpfuse bench` runs. The program `warpfuse-bench` adds other compressors
//! to it, the examples time single parts, and `python/` has the scripts.

#![forbid(unsafe_code)]

pub mod array;
pub mod column;
pub mod table;
pub mod timing;
