// What every array kernel has to work with: scratch, shared memory and a share of the blocks.
//
// The kernel bodies keep a frame's index, put its blocks in order and check them. How a block is
// coded is up to `Spec::Codec`, a policy that has:
//
//   Crew                       the threads that code one block together; they all make each call
//   STAGE_WORDS                the shared memory that holds one block's words
//   WORKSPACE_BYTES            any other shared memory that it needs in a CTA
//   Setup                      what encoding needs of the bound: `cta_prepare` and `settled`
//   Encoder(params, buffers, setup, block_idx, stage)
//                              codes a block, and has `n_words()` and `write()`
//   place(frame, block_idx, stage, n_words, to)
//                              moves a written block to the frame
//   prefetch(params, buffers, tile_idx, share)
//                              may ask for a later tile's values
//   load(block, buffers, values)
//                              gives a survey 32 values for each thread; padding is NaN, or repeats
//                              one of them
//   decompress(frame, block_idx, share)
//                              decodes a block into the array; the block may be past the last
//   decode(frame, block_idx, target)
//                              decodes each value to `target(block, position)`, unless that is null
//
// Shared memory: | CTA_STATE_BYTES that the body lays out | workspace | stage 0 | stage 1 | …
#pragma once
#include "array/abi.cuh"
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

// A CTA's place among those that work on one array.
struct Share {
  u32 cta_idx, n_ctas;

  // The block of this thread's crew, if each crew has one. It may be past the last.
  template <class Crew>
  WF_DEVICE u32 block_idx() const { return cta_idx * Crew::per_cta() + Crew::idx(); }
};

// The job of this CTA in a launch over a list of arrays, and its share of that job. `cta_ends` has,
// for each job, the CTAs of that job and of those before it.
WF_DEVICE const Job& find_job(u64 jobs, u64 cta_ends, u32 n_jobs, Share& share) {
  const u32* ends = global<const u32>(cta_ends);
  // In each round, every lane looks at the end of one of 32 equal stretches of the jobs that are
  // left.
  u32 idx = 0;
  WF_NO_UNROLL for (i32 shift = (31 - __clz(n_jobs)) / 5 * 5; shift >= 0; shift -= 5) {
    const u32 last = idx + ((lane_idx() + 1) << shift) - 1;
    idx += __popc(__ballot_sync(ALL_LANES, last < n_jobs && ends[last] <= blockIdx.x)) << shift;
  }
  const u32 start = idx > 0 ? ends[idx - 1] : 0;
  share = {blockIdx.x - start, ends[idx] - start};
  return global<const Job>(jobs)[idx];
}

// Each warp has a block of its own.
struct WarpCrew {
  static constexpr bool IS_CTA = false;
  // How many tiles' sizes each thread polls at a time in `single_pass.cuh`. It is about the number
  // of resident CTAs divided by the threads in a CTA, so that one batch usually covers them all.
  static constexpr u32 AWAITED_AT_ONCE = 1;
  static WF_DEVICE u32 cta_threads() { return blockDim.x; }
  static WF_DEVICE u32 per_cta() { return cta_warps(); }
  static WF_DEVICE u32 idx() { return warp_idx(); }
  static WF_DEVICE bool is_first_warp() { return true; }
  static WF_DEVICE bool is_first_thread() { return lane_idx() == 0; }
};

// The whole CTA has one block.
template <u32 N_THREADS>
struct CtaCrew {
  static constexpr bool IS_CTA = true;
  static constexpr u32 AWAITED_AT_ONCE = 7;
  static WF_DEVICE u32 cta_threads() { return N_THREADS; }
  static WF_DEVICE u32 per_cta() { return 1; }
  static WF_DEVICE u32 idx() { return 0; }
  static WF_DEVICE bool is_first_warp() { return warp_idx() == 0; }
  static WF_DEVICE bool is_first_thread() { return threadIdx.x == 0; }
};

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

template <class Spec>
WF_DEVICE u32* stage_at(u32 stage_idx) {
  u8* stages = cta_shared_memory() + CTA_STATE_BYTES + Spec::Codec::WORKSPACE_BYTES;
  return reinterpret_cast<u32*>(stages + stage_idx * 4 * Spec::Codec::STAGE_WORDS);
}

}  // namespace warpfuse
