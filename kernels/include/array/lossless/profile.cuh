// What one pass over a lossless block's codes finds. Every lane gets the same result.
#pragma once
#include "float.cuh"
#include "warp.cuh"

namespace warpfuse {

template <class Grid>
struct Profile {
  using Word = typename Grid::Word;

  // The low bits that are zero in every magnitude. Those of floats count only within the mantissa.
  u32 shift;
  // For floats: one less than the least exponent that is not 0, and the top word of the greatest
  // magnitude.
  u32 gap = 0, peak_top = 0;
  bool may_have_zeros;

  static WF_DEVICE Word flips(Word code) { return Grid::HAS_MAGNITUDES ? sign_mask(code) : 0; }
  static WF_DEVICE Word magnitude(Word code) { return code ^ flips(code); }
  // A word's *top word* is its high 32 bits, which hold a float's exponent.
  static WF_DEVICE u32 top(Word word) { return u32(word >> (8 * sizeof(Word) - 32)); }

  // An exponent of 1, in a top word.
  static WF_DEVICE u32 binade() { return top(Word(1) << Grid::MANTISSA_BITS); }

  // It is 0 for a word of zeros.
  static WF_DEVICE u32 trailing_zeros(Word word) { return bit_width(Word((word & -word) >> 1)); }

  // The whole warp calls it, with a code in every slot.
  static WF_DEVICE Profile warp_of(const Word (&brick)[32]) {
    Word used = 0;
    u32 least = ~0u, least_normal = ~0u, greatest = 0;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      const Word size = magnitude(brick[slot]);
      used |= size;
      if constexpr (Grid::IS_FLOAT) {
        least = min(least, top(size)), greatest = max(greatest, top(size));
        // An exponent of 0 wraps around.
        least_normal = min(least_normal, top(size) - binade());
      } else {
        least = min(least, u32(size) | top(size));
      }
    }
    Profile profile{trailing_zeros(warp_or(used))};
    profile.may_have_zeros = __any_sync(ALL_LANES, least == 0);
    if constexpr (Grid::IS_FLOAT) {
      profile.shift = min(profile.shift, u32(Grid::MANTISSA_BITS));
      profile.peak_top = warp_max(greatest);
      profile.gap = profile.peak_top < binade() ? 0 : ~warp_max(~least_normal) / binade();
    }
    return profile;
  }
};

}  // namespace warpfuse
