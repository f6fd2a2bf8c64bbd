// What every array kernel has to work with: scratch, shared memory and a share of the blocks.
//
// Shared memory: | CTA_STATE_BYTES that the kernel lays out | stage 0 | stage 1 | …
#pragma once
#include "array/abi.cuh"
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

WF_DEVICE Scratch& scratch_of(const Buffers& buffers) {
  return *reinterpret_cast<Scratch*>(buffers.scratch);
}

// The words of scratch that follow the `Scratch` struct.
WF_DEVICE u32* scratch_words(const Buffers& buffers) {
  return reinterpret_cast<u32*>(&scratch_of(buffers) + 1);
}

template <class State>
WF_DEVICE State& cta_state() {
  static_assert(sizeof(State) <= CTA_STATE_BYTES, "the stages would overlap it");
  return *reinterpret_cast<State*>(cta_shared_memory());
}

// A stage is as large as a raw block, and belongs to one warp.
template <class Spec>
WF_DEVICE u32* stage_at(u32 stage_idx) {
  constexpr u32 STAGE_BYTES = Spec::Shape::Block::SIZE * sizeof(typename Spec::Bits);
  return reinterpret_cast<u32*>(cta_shared_memory() + CTA_STATE_BYTES + stage_idx * STAGE_BYTES);
}

// The block of this warp, in a launch that has a warp for each. It may be past the last.
WF_DEVICE u32 own_block_idx() { return blockIdx.x * cta_warps() + warp_idx(); }

}  // namespace warpfuse
