//! The CPU twin of the warpfuse kernels.
