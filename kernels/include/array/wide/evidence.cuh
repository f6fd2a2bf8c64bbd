// What 1,024 samples of a whole wide block say about it, before anything is coded.
#pragma once
#include "array/wide/keys.cuh"

namespace warpfuse::wide {

struct Evidence {
  // Neighbours are so alike that prediction is sure to be better than an entropy code.
  bool is_ordered;
  // Neighbours are hardly more alike than distant values, few values are zero, and the bits that an
  // entropy code stores unchanged do vary. So coding the block in parts would gain nothing.
  bool is_noise;

  // The whole warp calls it. The samples are each vector's first four values, in every other step.
  template <class Whole, class Keys, class Bytes>
  static WF_DEVICE Evidence warp_of(const Bytes (&keys)[N_STEPS], const Bytes (&rests)[N_STEPS]) {
    constexpr u32 ROW_LANES = 16 / Keys::N_WORDS, N_SAMPLES = 32 * 4 * N_STEPS / 2;
    constexpr u32 LOW_BITS = 0x7f * EACH_BYTE;
    u32 along_x = 0, along_y = 0, along_z = 0, distant = 0, n_others = 0, ones = 0, zeros = 0;
    WF_UNROLL for (u32 step = 0; step < N_STEPS; step += 2) {
      const u32 own = keys[step][0];
      along_x += __vsadu4(own, permute_bytes(own, 0, SWAPPED_BYTES));
      if (Whole::Y > 1) along_y += __vsadu4(own, __shfl_xor_sync(ALL_LANES, own, ROW_LANES));
      if (Whole::Z > 1) along_z += __vsadu4(own, keys[step ^ 2][0]);
      distant += __vsadu4(own, __shfl_xor_sync(ALL_LANES, keys[step ^ (N_STEPS - 2)][0], 31));
      // Adding 0x7f carries any of a byte's low bits into its top one.
      const u32 size = (own ^ Keys::ZERO) & Keys::ZERO_BITS;
      n_others += count_ones((((size & LOW_BITS) + LOW_BITS) | size) & ~LOW_BITS);
      ones |= rests[step][0];
      zeros |= ~rests[step][0];
    }
    u32 near = warp_sum(along_x);
    if (Whole::Y > 1) near = min(near, warp_sum(along_y));
    if (Whole::Z > 1) near = min(near, warp_sum(along_z));
    const u32 far = warp_sum(distant);
    auto in_any_byte = [](u32 bytes) { return bytes | bytes >> 8 | bytes >> 16 | bytes >> 24; };
    const u32 varied = in_any_byte(warp_or(ones)) & in_any_byte(warp_or(zeros));
    const bool has_few_zeros = warp_sum(n_others) >= N_SAMPLES - MAX_SURE_ZEROS;
    return {2 * near <= far,
            4 * near >= 3 * far && has_few_zeros && (~varied & Keys::NOISY_BITS) == 0};
  }
};

}  // namespace warpfuse::wide
