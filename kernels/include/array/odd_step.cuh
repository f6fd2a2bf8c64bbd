// Rounding to a multiple of an odd number, which never meets a tie.
#pragma once
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

// `nearest(to, from)` is `to − from` divided by the step's size, rounded to the nearest whole
// number. `to` must not be less than `from`.
template <class Word>
struct OddStep;

// A distance and half a step must add up to less than 2^31.
template <>
struct OddStep<u32> {
  u32 size, shift;
  u32 reciprocal;  // 2^(32 + shift) − 1 over the size, rounded down.

  static WF_DEVICE OddStep of(u32 size) {
    const u32 shift = bit_width(size) - 1;
    return {size, shift, u32((~0ull >> (32 - shift)) / size)};
  }

  // The reciprocal is a little too small, which the added 1 makes up for. Doubling takes no
  // instruction of its own, and drops the top bit of `to`, which may therefore be a float's sign.
  WF_DEVICE u32 nearest(u32 to, u32 from = 0) const {
    return __umulhi(multiply_add(to, 2u, 2 * (size / 2 + 1 - from)), reciprocal) >> (shift + 1);
  }
};

// The size must be under 2^62.
template <>
struct OddStep<u64> {
  u64 size;
  u64 reciprocal;  // 2^64 − 1 over the size, rounded down.

  static WF_DEVICE OddStep of(u64 size) { return {size, ~0ull / size}; }

  WF_DEVICE u64 nearest(u64 to, u64 from = 0) const {
    const u64 distance = to - from;
    // This is the whole part of the quotient, or one less.
    const u64 n_steps = __umul64hi(distance, reciprocal), rest = distance - n_steps * size;
    return n_steps + (rest > size / 2) + (rest > size + size / 2);
  }
};

// The fewest steps of `size` that reach `distance`.
template <class Word>
WF_DEVICE Word steps_reaching(Word distance, Word size) {
  return distance / size + (distance % size != 0);
}

}  // namespace warpfuse
