//! A predictor for two interleaved signals, such as the parts of complex numbers. Each value is
//! predicted by the one two places before it.

use warpfuse::Predictor;
use warpfuse::predictor::{self, BlockPredictor, BlockShape, Code};

/// The CPU half. It sees a block's codes in row-major order.
struct Interleaved;

impl BlockPredictor for Interleaved {
    fn forward<C: Code>(block: &mut [C]) {
        for i in (2..block.len()).rev() {
            block[i] = block[i].wrapping_sub(block[i - 2]);
        }
    }

    fn inverse<C: Code>(block: &mut [C]) {
        for i in 2..block.len() {
            block[i] = block[i].wrapping_add(block[i - 2]);
        }
    }
}

/// The CUDA half. Each lane of a warp holds 32 consecutive codes of the block.
pub const CUDA: &str = "
struct Predictor {
  template <class Code>
  static __device__ void forward(Code (&brick)[32], unsigned lane) {
    Code before[2] = {__shfl_up_sync(~0u, brick[30], 1), __shfl_up_sync(~0u, brick[31], 1)};
    WF_UNROLL for (int i = 31; i >= 2; i--) brick[i] -= brick[i - 2];
    if (lane != 0) brick[0] -= before[0], brick[1] -= before[1];
  }

  template <class Code>
  static __device__ void inverse(Code (&brick)[32], unsigned lane) {
    WF_UNROLL for (int i = 2; i < 32; i++) brick[i] += brick[i - 2];
    Code before[2] = {warp_exclusive_sum(brick[30], lane), warp_exclusive_sum(brick[31], lane)};
    WF_UNROLL for (int i = 0; i < 32; i++) brick[i] += before[i % 2];
  }
};";

/// Makes the predictor known to this process.
pub fn register() -> warpfuse::Result<Predictor> {
    // SAFETY: the policy has only bounded loops, and touches only its brick.
    unsafe { predictor::register::<Interleaved>("example.interleaved", 1, BlockShape::Line, CUDA) }
}
