// The least and the greatest valid value of an array, outside which no code decodes.
#pragma once
#include "array/grid.cuh"
#include "array/words.cuh"

namespace warpfuse {

template <class Grid>
struct Extremes {
  using Word = typename Grid::Word;
  using Key = typename Grid::Key;

  Key least, greatest;

  static WF_DEVICE Extremes of(u64 least_bits, u64 greatest_bits) {
    using Bits = typename Grid::Bits;
    return {Grid::key_of(Bits(least_bits)), Grid::key_of(Bits(greatest_bits))};
  }

  // From their four words in a frame's header.
  static WF_DEVICE Extremes read(const u32* words) {
    return of(read_words<Word>(words), read_words<Word>(words + 2));
  }

  WF_DEVICE bool are_valid() const {
    if constexpr (!Grid::IS_FLOAT) {
      return least <= greatest;
    } else {
      return -Grid::infinite_key() < least && least <= greatest && greatest < Grid::infinite_key();
    }
  }

  WF_DEVICE Word clamp(Word decoded) const {
    const Key key = Grid::key_of(decoded);
    // The second form is slower for floats. A pointwise grid needs it, because it leaves −0 as it
    // is where an extreme is 0.
    if constexpr (Grid::IS_FLOAT && !Grid::IS_POINTWISE) {
      return Grid::bits_of(lesser(greater(key, least), greatest));
    } else {
      return key < least      ? Grid::bits_of(least)
             : key > greatest ? Grid::bits_of(greatest)
                              : decoded;
    }
  }

  WF_DEVICE void clamp(Word (&brick)[32]) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = clamp(brick[slot]);
  }

  // Whether any of a brick's floats lies outside them. That is quicker to test than to clamp.
  WF_DEVICE bool are_passed_by(const Word (&brick)[32]) const {
    Key low = least, high = greatest;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      low = lesser(low, Grid::key_of(brick[slot])), high = greater(high, Grid::key_of(brick[slot]));
    }
    return (low < least) | (high > greatest);
  }
};

}  // namespace warpfuse
