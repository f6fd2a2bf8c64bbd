//! Compresses numeric data on NVIDIA GPUs at memory speed.
