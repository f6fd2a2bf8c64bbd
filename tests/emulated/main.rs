//! Kernels run in the emulator.

mod array;
mod column;
mod copy;
mod emulator;
mod encode;
mod query;
mod segment_copy;
