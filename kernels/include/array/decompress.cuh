// The fused decoder. Each warp finds one block through the index and decodes it, with no data from
// any other. Between them, the warps make every check that the CPU makes of a frame.
#pragma once
#include "array/decode.cuh"
#include "array/frame.cuh"
#include "array/launch.cuh"
#include "array/tile.cuh"

namespace warpfuse {

// The whole warp checks that the header is the descriptor's, and that the frame fits its buffer.
template <class Grid>
WF_DEVICE void warp_check_header(const Frame& frame, u32 lane) {
  bool matches = true;
  WF_NO_UNROLL for (u32 i = lane; i < frame.params.fixed_header_words; i += 32) {
    bool varies = i >= FLAGS_WORD && i < SHAPE_WORD;
    matches &= varies || frame.words()[i] == frame.params.header[i];
  }
  f64 bound = frame.stated_bound();
  matches &= (frame.flags & ~KNOWN_FLAGS) == 0;
  matches &= (frame.flags & FLAG_FILL) != 0 || Frame::n_further_fills(frame.flags) == 0;
  if (frame.has_extremes() && frame.has_index()) {
    if constexpr (Grid::IS_FLOAT) matches &= Extremes<Grid>::read(frame.extremes()).are_valid();
    else matches = false;
  }
  matches &= is_finite(bound) && to_signed(to_bits(bound)) >= 0;
  matches &= frame.stated_len() >= frame.len_with(0) && frame.stated_len() % 4 == 0;
  if (!matches) frame.report(FAULT_HEADER, 0);
  if (lane == 0) frame.report_len(frame.stated_len(), FAULT_TRUNCATED);
}

// Whether a block lies inside the buffer and, at either end of a group, meets its neighbour.
WF_DEVICE bool is_in_place(const Frame& frame, u32 block_idx, Span span) {
  const Index index = frame.index();
  u64 end = span.offset + span.n_words;
  if (span.offset > frame.payload_capacity() || end > frame.payload_capacity()) return false;
  if (block_idx == 0 && span.offset != 0) return false;
  if (block_idx == index.n_blocks - 1) {
    if (index.n_blocks % 2 == 1 && index.size(index.n_blocks) != 0) return false;
    return frame.len_with(end) == frame.stated_len();
  }
  return (block_idx + 1) % GROUP_BLOCKS != 0 || index.group_offset(block_idx + 1) == end;
}

// Where a warp has a block's values.
enum class Found { Nowhere, InStage, InBricks };

// The whole warp finds a block, checks it and decodes it. Unless its values are in `stage`, as a
// raw block's are, that is then free for the warp to write.
template <class Spec>
WF_DEVICE Found warp_read_block(const Frame& frame, u32 block_idx, u32* stage,
                                typename Spec::Bits (&brick)[32], u32 lane) {
  // The check of the header reports this, as a length that is too short or does not fit.
  if (!frame.has_index()) return Found::Nowhere;
  const u32 raw_words = BlockOf<Spec>::at(frame.params, 0, block_idx).raw_words();
  Span span = frame.index().warp_find(block_idx, lane);
  u32 fault = !is_in_place(frame, block_idx, span) ? FAULT_INDEX
              : span.n_words > raw_words           ? FAULT_BLOCK
                                                   : 0;
  if (fault == 0) {
    frame.warp_prefetch_after(span, lane);
    // What is checked in shared memory can no longer change.
    warp_copy_words(frame.payload() + span.offset, stage, span.n_words, lane);
    __syncwarp();
    if (span.n_words == raw_words) return Found::InStage;
    if (warp_decode<Spec>(frame.params, frame.buffers, stage, span.n_words, brick, lane)) {
      __syncwarp();
      return Found::InBricks;
    }
    fault = FAULT_BLOCK;
  }
  if (lane == 0) frame.report(fault, block_idx);
  return Found::Nowhere;
}

// Kernel body, with a warp for each block. The status must be zeroed.
template <class Spec>
WF_DEVICE void decompress(const Params& params, const Buffers& buffers) {
  using Bits = typename Spec::Bits;
  const Frame frame = Frame::to_read(params, buffers);
  const u32 lane = lane_idx(), block_idx = own_block_idx();
  if (block_idx == 0) warp_check_header<typename Spec::Grid>(frame, lane);

  u32* stage = stage_at<Spec>(warp_idx());
  Bits brick[32];
  const Found found = block_idx < params.n_blocks
                          ? warp_read_block<Spec>(frame, block_idx, stage, brick, lane)
                          : Found::Nowhere;
  const auto block = BlockOf<Spec>::at(params, buffers.values, block_idx);
  Tile<Spec>::cta_store(block, buffers, found == Found::InBricks, brick, lane);
  if (found == Found::InStage) {
    block.warp_for_each(
        lane, [&](Position at, u32 idx) { block[at] = reinterpret_cast<Bits*>(stage)[idx]; });
  }
}

}  // namespace warpfuse
