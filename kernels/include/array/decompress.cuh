// The kernels that decode. Each crew finds one block through the index, and needs no other block.
#pragma once
#include "array/box.cuh"
#include "array/checks.cuh"
#include "array/launch.cuh"

namespace warpfuse {

// Kernel body, with a crew for each block. The status must be zeroed.
template <class Spec>
WF_DEVICE void decompress(const Params& params, const Buffers& buffers, Share share) {
  using Crew = typename Spec::Codec::Crew;
  Spec::Codec::decompress(Frame::to_read(params, buffers), share.block_idx<Crew>(), share);
  // The header is checked last, so that no block waits for the header's flags to load before it
  // starts.
  if (share.cta_idx == 0 && afresh(threadIdx.x) < 32) {
    warp_check_header<typename Spec::Grid>(Frame::to_read(params, buffers), afresh(threadIdx.x));
  }
}

// Kernel body: decodes a box of the array. Scratch has a `Box`, and then the numbers of the blocks
// that hold its values, with a crew for each. The status must be zeroed.
template <class Spec>
WF_DEVICE void region(const Params& params, const Buffers& buffers, Share share) {
  using Bits = typename Spec::Bits;
  const Frame frame = Frame::to_read(params, buffers);
  const Box& box = *reinterpret_cast<const Box*>(buffers.scratch);
  const u32 in_list = share.block_idx<typename Spec::Codec::Crew>();
  if (in_list >= params.n_listed) return;
  if (in_list == 0) warp_check_header<typename Spec::Grid>(frame, lane_idx());

  const u32 block_idx = reinterpret_cast<const u32*>(&box + 1)[in_list];
  Spec::Codec::decode(frame, block_idx, [&](const BlockOf<Spec>& block, Position at) {
    const u64 value_idx =
        block.point_idx(at) * params.n_components + component_of(params, block_idx);
    return place_in<Bits>(box, buffers.values, value_idx);
  });
}

}  // namespace warpfuse
