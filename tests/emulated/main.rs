//! Kernels run in the emulator.

mod copy;
mod emulator;
