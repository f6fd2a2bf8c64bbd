// Unpacking where the kernel knows that the width is not zero, and has a bound on it.
#pragma once
#include "column/sources.cuh"

namespace warpfuse::column {

// `unpack` for a width from 1 to MAX_WIDTH. A lane's fields in neighbouring strips follow each
// other, so several are cut out as one. That saves loads, and leaves each value in one register.
template <class Word, u32 MAX_WIDTH, u32 N>
WF_DEVICE void unpack_narrow(const Op& op, const Chunk& chunk, Rows<N>& rows) {
  constexpr u32 T = BITS<Word>, LAYOUT_LANES = CHUNK_ROWS / T;
  constexpr u32 TOGETHER = N < T / MAX_WIDTH ? N : T / MAX_WIDTH;
  const auto [lines, width] = fixed_width_chunk(op, chunk);
  const u32 column = 4 * lane_idx(), layout_lane = column % LAYOUT_LANES;
  // As in `unpack_chunk`.
  const u32 group = GROUP_ORDER >> (column - layout_lane) / 16 * 4 & 7;
  const u8* mine = global<const u8>(lines + layout_lane * sizeof(Word));
  // The second term changes nothing, but tells the compiler how small the values are.
  const u32 mask = ~0u >> (32 - width) & ~0u >> (32 - MAX_WIDTH);
  WF_UNROLL for (u32 strip = 0; strip < N; strip += TOGETHER) {
    const u32 first_bit = (8 * group + rows.first_strip + strip) * width;
    const u32 last_bit = first_bit + TOGETHER * width - 1;
    u64 joined[4];
    cut_fields<Word>(mine + first_bit / T * LINE_BYTES, mine + last_bit / T * LINE_BYTES,
                     first_bit % T, TOGETHER * MAX_WIDTH, joined);
    WF_UNROLL for (u32 i = 0; i < 4 * TOGETHER; i++) {
      const u32 shift = i / 4 * width;
      const u32 field = TOGETHER * MAX_WIDTH > 32 ? joined[i % 4] >> shift
                                                  : u32(joined[i % 4]) >> shift;
      rows.values[4 * strip + i] = field & mask;
    }
  }
}

}  // namespace warpfuse::column
