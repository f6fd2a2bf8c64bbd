//! Kernels run in the emulator.

mod emulator;
