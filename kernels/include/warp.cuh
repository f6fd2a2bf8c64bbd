// Warp-wide reductions and scans. All 32 lanes call each one, and every lane gets the result.
#pragma once
#include "ptx.cuh"
#include "types.cuh"

namespace warpfuse {

WF_DEVICE u32 lane_idx() { return threadIdx.x % 32; }

// Tells the compiler that all lanes have the same value, so that what derives from it is computed
// once per warp and stays out of the lanes' registers.
WF_DEVICE u32 warp_uniform(u32 value) { return __shfl_sync(ALL_LANES, value, 0); }

WF_DEVICE u32 warp_idx() { return warp_uniform(threadIdx.x / 32); }

WF_DEVICE u32 cta_warps() { return blockDim.x / 32; }

// A word with its lowest `n` bits set, for `n` up to 32.
WF_DEVICE u32 low_bits(u32 n) { return u32((u64(1) << n) - 1); }

WF_DEVICE u32 count_ones(u32 word) { return __popc(word); }
WF_DEVICE u32 count_ones(u64 word) { return __popcll(word); }
WF_DEVICE u32 bit_width(u32 word) { return 32 - __clz(word); }
WF_DEVICE u32 bit_width(u64 word) { return 64 - __clzll(word); }

// How many of the lanes in `lanes` come before `lane`.
WF_DEVICE u32 rank_in(u32 lanes, u32 lane) { return count_ones(__funnelshift_r(0, lanes, lane)); }

template <class T, class Combine>
WF_DEVICE T warp_reduce(T value, Combine combine) {
  WF_UNROLL for (u32 distance = 16; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
  }
  return value;
}

#if __CUDA_ARCH__ >= 800
WF_DEVICE u32 warp_sum(u32 value) { return __reduce_add_sync(ALL_LANES, value); }
WF_DEVICE u32 warp_or(u32 value) { return __reduce_or_sync(ALL_LANES, value); }
WF_DEVICE u32 warp_max(u32 value) { return __reduce_max_sync(ALL_LANES, value); }
WF_DEVICE u64 warp_max(u64 value) {
  const u32 high = warp_max(u32(value >> 32));
  return u64(high) << 32 | warp_max(u32(value >> 32) == high ? u32(value) : 0);
}
#else
WF_DEVICE u32 warp_sum(u32 value) { return warp_reduce(value, [](u32 a, u32 b) { return a + b; }); }
WF_DEVICE u32 warp_or(u32 value) { return warp_reduce(value, [](u32 a, u32 b) { return a | b; }); }
#endif

template <class T>
WF_DEVICE T warp_max(T value) {
  return warp_reduce(value, [](T a, T b) { return a > b ? a : b; });
}

// The sum over each run of `LANES` neighbouring lanes.
template <u32 LANES>
WF_DEVICE u32 warp_sum_over(u32 value) {
  if constexpr (LANES == 1) return value;
  else if constexpr (LANES == 32) return warp_sum(value);
  else return warp_sum_over<LANES / 2>(value + __shfl_xor_sync(ALL_LANES, value, LANES / 2));
}

// The sum must be below 2^56.
WF_DEVICE u64 warp_sum(u64 value) {
  constexpr u32 LOW_BITS = 24, LOW_MASK = (1 << LOW_BITS) - 1;
  return (u64(warp_sum(u32(value >> LOW_BITS))) << LOW_BITS) + warp_sum(u32(value) & LOW_MASK);
}

WF_DEVICE u64 warp_or(u64 value) {
  return u64(warp_or(u32(value >> 32))) << 32 | warp_or(u32(value));
}

template <class Word>
WF_DEVICE Word warp_and(Word value) {
  return ~warp_or(Word(~value));
}

// The sum of `value` over the earlier lanes of the caller's run. A run is `LANES` lanes that are
// `STRIDE` apart.
template <u32 LANES = 32, u32 STRIDE = 1, class T>
WF_DEVICE T warp_exclusive_sum(T value, u32 lane) {
  T sum = value;
  WF_UNROLL for (u32 distance = 1; distance < LANES; distance *= 2) {
    T earlier = __shfl_up_sync(ALL_LANES, sum, distance * STRIDE);
    if (lane / STRIDE % LANES >= distance) sum += earlier;
  }
  return sum - value;
}

// The same for the first `LANES` lanes, in fewer instructions. The others get no useful sum.
template <u32 LANES = 32>
WF_DEVICE u32 warp_sum_before(u32 own) {
  u32 sum = own;
  WF_UNROLL for (u32 distance = 1; distance < LANES; distance *= 2) {
    sum = add_earlier_lane(sum, distance);
  }
  return sum - own;
}

}  // namespace warpfuse
