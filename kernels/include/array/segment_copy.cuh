// Copies values between a segment of a file's array, held densely, and a view of a box of that
// array.
#pragma once
#include "array/box.cuh"

namespace warpfuse {

// A thread for each value of the segment.
template <class Bits>
WF_DEVICE void copy_values(const SegmentCopy& copy) {
  const u64 idx = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (idx >= copy.n_values) return;
  const u64 row = divide(idx, copy.extents[0], copy.reciprocals[0]);
  const u64 z = divide(row, copy.extents[1], copy.reciprocals[1]);
  const u64 y = row - z * copy.extents[1], x = idx - row * copy.extents[0];
  const u64 in_array = copy.first + z * copy.layer_len + y * copy.row_len + x;
  if (Bits* in_view = place_in<Bits>(copy.region, copy.view, in_array)) {
    Bits& in_segment = reinterpret_cast<Bits*>(copy.segment)[idx];
    if (copy.fills_view) *in_view = in_segment;
    else in_segment = *in_view;
  }
}

// Kernel body.
WF_DEVICE void copy_segment(const SegmentCopy& copy) {
  switch (copy.value_size) {
    case 1: return copy_values<u8>(copy);
    case 2: return copy_values<u16>(copy);
    case 4: return copy_values<u32>(copy);
    default: return copy_values<u64>(copy);
  }
}

}  // namespace warpfuse
