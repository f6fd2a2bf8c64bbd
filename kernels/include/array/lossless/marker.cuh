// Finds an undeclared marker of missing data, such as −9999 or 1e20, among a lossless block's floats.
#pragma once
#include "array/abi.cuh"
#include "array/exceptions.cuh"
#include "float.cuh"

namespace warpfuse {

// The whole warp calls it, with the block's codes. They have a marker if one value is far above all the
// others in magnitude, and those are not all zero. It gives the marker's slots, or none.
template <class Shape, class Grid, class Word = typename Grid::Word>
WF_DEVICE Exceptions<Shape, Word> warp_find_marker(const Word (&brick)[32]) {
  constexpr Word DISTANCE = Word(MARKER_BINADES) << Grid::MANTISSA_BITS;
  auto magnitude = [](Word code) { return code ^ sign_mask(code); };
  Word peak = 0;
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) peak = max(peak, magnitude(brick[slot]));
  peak = warp_max(peak);
  auto is_near = [&](Word code) { return peak - magnitude(code) < DISTANCE; };
  // One slot is enough to rule out nearly every block.
  if (__any_sync(ALL_LANES, is_near(brick[0]) && magnitude(brick[0]) != peak)) return {};

  Exceptions<Shape, Word> marker;
  Word others = 0;
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    const Word sign = sign_mask(brick[slot]) & Grid::SIGN;
    if (is_near(brick[slot])) marker.add(slot, magnitude(brick[slot]) | sign);
    else others |= magnitude(brick[slot]);
  }
  if (!marker.warp_are_shared() || __all_sync(ALL_LANES, others == 0)) return {};
  return marker;
}

}  // namespace warpfuse
