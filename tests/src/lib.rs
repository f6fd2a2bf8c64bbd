//! End-to-end tests and the kernel emulator.

pub mod array;
pub mod copy;
pub mod emulator;
