// Finds an undeclared marker of missing data, such as −9999 or 1e20, among a lossless block's
// floats.
#pragma once
#include "array/abi.cuh"
#include "array/exceptions.cuh"
#include "array/lossless/profile.cuh"

namespace warpfuse {

// The whole warp calls it, with the block's codes. They have a marker if the exponent of one value
// is far above those of all the others, and those are not all zero. It gives the marker's `valid`
// slots, or none.
template <class Shape, class Grid, class Word = typename Grid::Word>
WF_DEVICE Exceptions<Shape, Word> warp_find_marker(const Word (&brick)[32], Profile<Grid> profile,
                                                   u32 valid) {
  using Codes = Profile<Grid>;
  auto top_of = [](Word code) { return Codes::top(Codes::magnitude(code)); };
  const u32 least_near =
      (max(profile.peak_top / Codes::binade() + 1, MARKER_BINADES) - MARKER_BINADES) *
      Codes::binade();
  // One slot is enough to rule out nearly every block.
  const u32 sampled = top_of(brick[0]);
  if (least_near == 0 ||
      __any_sync(ALL_LANES, sampled >= least_near && sampled != profile.peak_top)) {
    return {};
  }

  Exceptions<Shape, Word> marker;
  Word others = 0;
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    const Word size = Codes::magnitude(brick[slot]);
    if (top_of(brick[slot]) >= least_near) {
      marker.add(slot, size | (sign_mask(brick[slot]) & Grid::SIGN));
    } else {
      others |= size;
    }
  }
  marker.slots &= valid;
  if (!marker.warp_are_shared() || __all_sync(ALL_LANES, others == 0)) return {};
  return marker;
}

}  // namespace warpfuse
