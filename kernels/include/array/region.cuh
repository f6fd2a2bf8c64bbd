// Decodes a box of an array, from only the blocks that hold its values. Scratch has a `Box`, and
// then the numbers of those blocks.
#pragma once
#include "array/decompress.cuh"

namespace warpfuse {

// Kernel body, with a warp for each listed block. The status must be zeroed.
template <class Spec>
WF_DEVICE void region(const Params& params, const Buffers& buffers) {
  using Bits = typename Spec::Bits;
  const Frame frame = Frame::to_read(params, buffers);
  const Box& box = *reinterpret_cast<const Box*>(buffers.scratch);
  const u32 lane = lane_idx(), in_list = own_block_idx();
  if (in_list >= params.n_listed) return;
  if (in_list == 0) warp_check_header<typename Spec::Grid>(frame, lane);

  const u32 block_idx = reinterpret_cast<const u32*>(&box + 1)[in_list];
  const auto block = BlockOf<Spec>::at(params, 0, block_idx);
  auto put = [&](Position at, Bits bits) {
    Bits* target = reinterpret_cast<Bits*>(buffers.values);
    u64 idx = block.value_idx(at);
    WF_NO_UNROLL for (u32 axis = 0; axis < box.rank; axis++) {
      u64 rest = divide(idx, box.extents[axis], box.reciprocals[axis]);
      u64 in_box = idx - rest * box.extents[axis] - box.starts[axis];
      if (in_box >= box.lengths[axis]) return;
      target += i64(in_box) * box.strides[axis];
      idx = rest;
    }
    *target = bits;
  };
  u32* stage = stage_at<Spec>(warp_idx());
  Bits brick[32];
  const Found found = warp_read_block<Spec>(frame, block_idx, stage, brick, lane);
  if (found == Found::InBricks) {
    Tile<Spec>::warp_scatter(block, stage, brick, lane, put);
  } else if (found == Found::InStage) {
    block.warp_for_each(
        lane, [&](Position at, u32 idx) { put(at, reinterpret_cast<Bits*>(stage)[idx]); });
  }
}

}  // namespace warpfuse
