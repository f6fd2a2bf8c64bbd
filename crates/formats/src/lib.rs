//! Reads and writes the files of other formats, for the front ends of warpfuse.

#![forbid(unsafe_code)]

pub mod array;
pub mod table;
