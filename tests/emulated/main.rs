//! Kernels run in the emulator.

mod array;
mod copy;
mod emulator;
