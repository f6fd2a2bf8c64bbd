// A frame's header and index, in device memory. A frame is aligned to 4 bytes only.
#pragma once
#include "array/abi.cuh"
#include "array/words.cuh"
#include "float.cuh"
#include "ptx.cuh"

namespace warpfuse {

// How far ahead of the block that it reads a decoder prefetches the payload.
constexpr u32 PREFETCH_WORDS = 1 << 17;

// The first word of a block, counted from the start of the payload, and its size.
struct Span {
  u64 offset;
  u32 n_words;
};

struct Index {
  u32* words;
  u32 n_blocks;

  WF_DEVICE u32* entry(u32 block_idx) const {
    return words + block_idx / GROUP_BLOCKS * GROUP_WORDS;
  }

  // The sizes of all the blocks in a block's group.
  WF_DEVICE u16* sizes(u32 block_idx) const { return reinterpret_cast<u16*>(entry(block_idx) + 2); }
  WF_DEVICE u16& size(u32 block_idx) const { return sizes(block_idx)[block_idx % GROUP_BLOCKS]; }

  WF_DEVICE u64 group_offset(u32 block_idx) const { return read_words<u64>(entry(block_idx)); }

  // Whether the index or the header records where a block lies, and not only its size.
  WF_DEVICE bool needs_offset(u32 block_idx) const {
    return block_idx % GROUP_BLOCKS == 0 || block_idx == n_blocks - 1;
  }

  // Sizes come two to a word, so an odd number of blocks leaves half a word of padding. One thread
  // zeroes it.
  WF_DEVICE void clear_padding() const {
    if (n_blocks % 2 == 1) size(n_blocks) = 0;
  }

  // The whole warp calls it: each lane reads one size of the block's group.
  WF_DEVICE Span warp_find(u32 block_idx, u32 lane) const {
    u32 in_group = block_idx % GROUP_BLOCKS;
    u64 offset = group_offset(block_idx);
    u32 n_words = lane <= in_group ? sizes(block_idx)[lane] : 0;
    return {offset + warp_sum(lane < in_group ? n_words : 0),
            __shfl_sync(ALL_LANES, n_words, in_group)};
  }
};

struct Frame {
  const Params& params;
  const Buffers& buffers;
  // The header's flags, which say what optional fields it has.
  u32 flags;
  // The words that the header has beyond `params.header_words`. When decoding, the host has not
  // seen the frame, so `params` leaves out the optional fields.
  u32 extra_words;

  static WF_DEVICE Frame to_write(const Params& params, const Buffers& buffers) {
    return {params, buffers, params.header[FLAGS_WORD], 0};
  }

  static WF_DEVICE Frame to_read(const Params& params, const Buffers& buffers) {
    const u32 flags = reinterpret_cast<const u32*>(buffers.frame)[FLAGS_WORD];
    return {params, buffers, flags, (flags & FLAG_EXTREMES ? 4 : 0) + 2 * n_further_fills(flags)};
  }

  static WF_DEVICE u32 n_further_fills(u32 flags) {
    return (flags & KNOWN_FLAGS) >> FURTHER_FILLS_SHIFT;
  }

  WF_DEVICE u32 header_words() const { return params.header_words + extra_words; }
  WF_DEVICE u64 payload_at() const { return params.payload_at + extra_words; }

  WF_DEVICE u32* words() const { return reinterpret_cast<u32*>(buffers.frame); }
  WF_DEVICE Index index() const { return {words() + header_words(), params.n_blocks}; }
  WF_DEVICE u32* payload() const { return words() + payload_at(); }
  WF_DEVICE Status& status() const { return *reinterpret_cast<Status*>(buffers.status); }

  WF_DEVICE bool has_extremes() const { return flags & FLAG_EXTREMES; }
  WF_DEVICE bool has_room_for_extremes() const {
    return buffers.frame_capacity >= 4 * (params.fixed_header_words + 4);
  }
  WF_DEVICE u32* extremes() const { return words() + params.fixed_header_words; }

  // Whether the buffer has room for the header and the index. The host has checked that, except for
  // the optional fields of a frame that is being read. If it is false, only the header's fixed part
  // may be touched.
  WF_DEVICE bool has_index() const { return payload_at() <= buffers.frame_capacity / 4; }
  WF_DEVICE u64 payload_capacity() const { return buffers.frame_capacity / 4 - payload_at(); }

  WF_DEVICE u64 stated_len() const { return read_words<u64>(words() + FRAME_LEN_WORD); }
  WF_DEVICE f64 stated_bound() const { return to_float(read_words<u64>(words() + BOUND_WORD)); }
  // The fraction of a pointwise bound, which is the header's last field. `has_index` must be true.
  WF_DEVICE f64 stated_fraction() const {
    return to_float(read_words<u64>(words() + header_words() - 2));
  }

  // The bytes in a frame whose payload has `payload_words`.
  WF_DEVICE u64 len_with(u64 payload_words) const {
    return 4 * (payload_at() + payload_words);
  }

  // Of all the faults that a launch reports, the greatest stays.
  WF_DEVICE void report(u32 fault, u32 block_idx) const {
    atomicMax(&status().fault, u64(fault) << 32 | block_idx);
  }

  // One thread reports the frame's length, and `fault` if the buffer is shorter.
  WF_DEVICE void report_len(u64 frame_len, u32 fault) const {
    status().frame_len = frame_len;
    status().frame_capacity = buffers.frame_capacity;
    status().reserved = 0;
    if (frame_len > buffers.frame_capacity) report(fault, 0);
  }

  // The whole warp copies a block to shared memory, where what is checked can no longer change.
  WF_DEVICE void warp_fetch(Span span, u32* stage, u32 lane) const {
    copy_words<32>(payload() + span.offset, stage, span.n_words, lane);
    prefetch_after(span, lane);
    __syncwarp();
  }

  // The same for a block that may be nearly raw. All its loads are in flight at once.
  WF_DEVICE void warp_fetch_large(Span span, u32* stage, u32 lane) const {
    start_copy_words(payload() + span.offset, stage, span.n_words, lane);
    prefetch_after(span, lane, 2 * PREFETCH_WORDS);
    prefetch_after(span, 32 + lane, 2 * PREFETCH_WORDS);
    await_copies();
    __syncwarp();
  }

  // Prefetches into the L2 cache the memory that lies `ahead_words` after cache line number `line`
  // of a block. Every block does so, and so the whole payload is fetched a little before it is
  // needed.
  WF_DEVICE void prefetch_after(Span span, u32 line, u32 ahead_words = PREFETCH_WORDS) const {
    constexpr u32 LINE_WORDS = 32;
    const u64 at = span.offset + ahead_words + LINE_WORDS * line;
    if (LINE_WORDS * line < span.n_words && at < payload_capacity()) prefetch(payload() + at);
  }

  // A crew moves a block from `stage` to its place and records it in the index. A block that does
  // not fit is left out.
  template <class Codec>
  WF_DEVICE void write_block(u32 block_idx, Span span, const u32* stage) const {
    if (Codec::Crew::is_first_thread()) {
      index().size(block_idx) = u16(span.n_words);
      if (block_idx % GROUP_BLOCKS == 0) write_words(index().entry(block_idx), span.offset);
    }
    if (span.offset <= payload_capacity() && span.n_words <= payload_capacity() - span.offset) {
      Codec::place(*this, block_idx, stage, span.n_words, payload() + span.offset);
    }
  }

  // A warp of the crew that placed the last block writes the header and the frame's length.
  WF_DEVICE void warp_finish(u64 payload_words, const Settled& settled, u32 lane) const {
    WF_NO_UNROLL for (u32 i = lane; i < header_words(); i += 32) words()[i] = params.header[i];
    __syncwarp();
    if (lane == 0) {
      index().clear_padding();
      write_words(words() + FRAME_LEN_WORD, len_with(payload_words));
      write_words(words() + BOUND_WORD, to_bits(settled.bound));
      if (has_extremes()) {
        write_words(extremes(), settled.extremes[0]);
        write_words(extremes() + 2, settled.extremes[1]);
      }
      report_len(len_with(payload_words), FAULT_OUTPUT_TOO_SMALL);
    }
  }
};

}  // namespace warpfuse
