//! End-to-end tests and the kernel emulator.

pub mod emulator;
