//! End-to-end tests and the kernel emulator.

pub mod array;
pub mod column;
pub mod copy;
pub mod emulator;
mod manual;
mod mutation;
pub mod query;
