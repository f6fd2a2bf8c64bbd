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
    return -Grid::infinite_key() < least && least <= greatest && greatest < Grid::infinite_key();
  }

  WF_DEVICE Word clamp(Word decoded) const {
    return Grid::bits_of(lesser(greater(Grid::key_of(decoded), least), greatest));
  }
};

}  // namespace warpfuse
