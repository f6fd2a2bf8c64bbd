// Compression as rate → scan → pack, which knows the frame's length before it needs the output.
// The first two kernels build the frame's index in scratch.
#pragma once
#include "array/frame.cuh"
#include "array/launch.cuh"

namespace warpfuse {

WF_DEVICE Index scratch_index(const Params& params, const Buffers& buffers) {
  return {scratch_words(buffers), params.n_blocks};
}

// Kernel body: the size of every block. If scratch lists a sample of the blocks, it measures only
// those, and writes their sizes after the list.
template <class Spec>
WF_DEVICE void rate(const Params& params, const Buffers& buffers, Share share) {
  using Codec = typename Spec::Codec;
  using Crew = typename Codec::Crew;
  auto& setup = cta_state<typename Codec::Setup>();
  setup.cta_prepare(params, buffers);
  const u32 idx = share.block_idx<Crew>(), n_listed = params.n_listed;
  if (idx >= (n_listed != 0 ? n_listed : params.n_blocks)) return;
  const u32 block_idx = n_listed != 0 ? scratch_words(buffers)[idx] : idx;
  typename Codec::Encoder encoder(params, buffers, setup, block_idx, stage_at<Spec>(Crew::idx()));
  if (!Crew::is_first_thread()) return;
  if (n_listed != 0) {
    scratch_words(buffers)[n_listed + idx] = encoder.n_words();
  } else {
    const Index index = scratch_index(params, buffers);
    index.size(idx) = u16(encoder.n_words());
    if (idx == 0) index.clear_padding();
  }
}

// Kernel body, for a single CTA: the offset of every group of blocks, and the frame's length.
template <class Spec>
WF_DEVICE void scan(const Params& params, const Buffers& buffers, Share) {
  auto& warp_totals = cta_state<u32[32]>();
  const Index index = scratch_index(params, buffers);
  const u32 lane = lane_idx(), warp = warp_idx();
  u64 offset = 0;

  for (u32 start = 0; start < params.n_blocks; start += blockDim.x * GROUP_BLOCKS) {
    u32 first_block = start + threadIdx.x * GROUP_BLOCKS, group_words = 0;
    WF_UNROLL for (u32 pair = 0; pair < GROUP_BLOCKS / 2; pair++) {
      bool exists = first_block + 2 * pair < params.n_blocks;
      u32 sizes = exists ? index.entry(first_block)[2 + pair] : 0;
      group_words += (sizes & 0xffff) + (sizes >> 16);
    }
    u32 before_in_warp = warp_exclusive_sum(group_words, lane);
    if (lane == 31) warp_totals[warp] = before_in_warp + group_words;
    __syncthreads();
    u32 total = lane < cta_warps() ? warp_totals[lane] : 0;
    u32 before = warp_sum(lane < warp ? total : 0) + before_in_warp;
    if (first_block < params.n_blocks) write_words(index.entry(first_block), offset + before);
    offset += warp_sum(total);
    __syncthreads();  // The next round overwrites the totals.
  }

  const Frame frame = Frame::to_write(params, buffers);
  if (threadIdx.x == 0) frame.status() = {frame.len_with(offset), 0, 0, 0};
}

// Kernel body: every block, at the place that `scan` gave it. The status must be zeroed.
template <class Spec>
WF_DEVICE void pack(const Params& params, const Buffers& buffers, Share share) {
  using Codec = typename Spec::Codec;
  using Crew = typename Codec::Crew;
  auto& setup = cta_state<typename Codec::Setup>();
  setup.cta_prepare(params, buffers);
  const Frame frame = Frame::to_write(params, buffers);
  const u32 lane = lane_idx(), block_idx = share.block_idx<Crew>();
  if (block_idx >= params.n_blocks) return;
  u32* stage = stage_at<Spec>(Crew::idx());
  typename Codec::Encoder encoder(params, buffers, setup, block_idx, stage);
  encoder.write();
  Span span = scratch_index(params, buffers).warp_find(block_idx, lane);
  if (encoder.n_words() != span.n_words) {
    if (lane == 0) frame.report(FAULT_INPUT_CHANGED, block_idx);
    return;
  }
  frame.write_block<Codec>(block_idx, span, stage);
  if (block_idx == params.n_blocks - 1 && Crew::is_first_warp()) {
    frame.warp_finish(span.offset + span.n_words, setup.settled, lane);
  }
}

}  // namespace warpfuse
