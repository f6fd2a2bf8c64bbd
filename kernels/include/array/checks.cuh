// The checks of an untrusted frame's header and index. Between them, the crews that decode a frame
// make every check that the CPU makes.
#pragma once
#include "array/extremes.cuh"
#include "array/frame.cuh"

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
  if (frame.has_extremes() && frame.has_room_for_extremes()) {
    if constexpr (Grid::TAKES_BOUND) matches &= Extremes<Grid>::read(frame.extremes()).are_valid();
    else matches = false;
  }
  if (Grid::IS_POINTWISE && frame.has_index()) {
    matches &= frame.stated_fraction() > 0 && frame.stated_fraction() < 1;
  }
  matches &= !frame.params.is_lossless || (bound == 0 && !frame.has_extremes());
  matches &= is_finite(bound) && to_signed(to_bits(bound)) >= 0;
  matches &= frame.stated_len() >= frame.len_with(0) && frame.stated_len() % 4 == 0;
  if (!matches) frame.report(FAULT_HEADER, 0);
  if (lane == 0) frame.report_len(frame.stated_len(), FAULT_TRUNCATED);
}

// Whether a block lies inside the buffer. The first block must also start the payload, the last of
// a group must end where the next group starts, and the last of all must end the frame.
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

// The whole warp finds a block. Returns whether `span` may be read, and reports the fault if not.
template <class Block>
WF_DEVICE bool warp_find_block(const Frame& frame, u32 block_idx, Span& span, bool& is_raw,
                               u32 lane) {
  // `warp_check_header` reports a missing index, as a frame length that is too short or is more
  // than the buffer has.
  if (!frame.has_index()) return false;
  span = frame.index().warp_find(block_idx, lane);
  u32 raw_words = Block::least_raw_words(frame.params);
  if (span.n_words >= raw_words) raw_words = Block::at(frame.params, 0, block_idx).raw_words();
  is_raw = span.n_words == raw_words;
  const bool is_placed = is_in_place(frame, block_idx, span);
  if (is_placed && span.n_words <= raw_words) return true;
  if (lane == 0) frame.report(is_placed ? FAULT_BLOCK : FAULT_INDEX, block_idx);
  return false;
}

}  // namespace warpfuse
