// Rounding to a multiple of an odd number, which never meets a tie.
#pragma once
#include "types.cuh"

namespace warpfuse {

// An odd number under a quarter of the range of `Word`.
template <class Word>
struct OddStep {
  u64 reciprocal;  // 2^64 − 1 over the size, rounded down.
  Word size;

  static WF_DEVICE OddStep of(Word size) { return {~0ull / size, size}; }

  // The number of steps that comes nearest to `distance`.
  WF_DEVICE Word nearest(Word distance) const {
    if constexpr (sizeof(Word) == 4) {
      // The quotient is off by less than 2^−31, and the true one is further than that from a half.
      const u64 of_low = (u64(distance) * u32(reciprocal) >> 32) + (1u << 31);
      return u32((u64(distance) * u32(reciprocal >> 32) + of_low) >> 32);
    } else {
      // This is the whole part of the quotient, or one less.
      const u64 n_steps = __umul64hi(distance, reciprocal), rest = distance - n_steps * size;
      return n_steps + (rest > size / 2) + (rest > size + size / 2);
    }
  }

  // The fewest steps that reach `distance`.
  WF_DEVICE Word reaching(Word distance) const { return distance / size + (distance % size != 0); }
};

}  // namespace warpfuse
