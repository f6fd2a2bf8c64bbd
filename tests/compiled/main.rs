//! Kernels compiled with NVRTC, which needs no GPU.

mod array;
mod column;
mod query;

use warpfuse::cuda::{Arch, Compiler};

/// One architecture of each kind from Turing to Blackwell, as far as this NVRTC knows them.
fn capabilities() -> Vec<u32> {
    let (nvrtc, _) = Compiler::cross(Arch::sm(75)).unwrap().nvrtc().unwrap();
    let knows_blackwell = (nvrtc.major, nvrtc.minor) >= (12, 8);
    [75, 80, 86, 89, 90, 100, 120].into_iter().filter(|&sm| sm <= 90 || knows_blackwell).collect()
}
