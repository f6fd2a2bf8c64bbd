//! Kernels compiled with NVRTC, which needs no GPU.

mod array;
mod column;
mod query;
