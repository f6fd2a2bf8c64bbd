// Values that lie in a box of an array, which has any number of axes.
#pragma once
#include "array/block.cuh"

namespace warpfuse {

// Where the array's value number `idx` lies in a view of the box, or null if it is outside the box.
template <class Bits>
WF_DEVICE Bits* place_in(const Box& box, u64 view, u64 idx) {
  Bits* place = reinterpret_cast<Bits*>(view);
  WF_NO_UNROLL for (u32 axis = 0; axis < box.rank; axis++) {
    u64 rest = divide(idx, box.extents[axis], box.reciprocals[axis]);
    u64 in_box = idx - rest * box.extents[axis] - box.starts[axis];
    if (in_box >= box.lengths[axis]) return nullptr;
    place += i64(in_box) * box.strides[axis];
    idx = rest;
  }
  return place;
}

}  // namespace warpfuse
