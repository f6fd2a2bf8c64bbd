//! End-to-end tests and the kernel emulator.

pub mod copy;
pub mod emulator;
