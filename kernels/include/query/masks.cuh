// A lane's rows of a chunk as the bits of a mask: bit 4s + j is its row j of strip s.
#pragma once
#include "column/fused.cuh"

namespace warpfuse::column {

// The rows that the chunk has.
WF_DEVICE u32 rows_of(const Chunk& chunk) {
  const u32 in_last_strip = min(max(i32(chunk.to % STRIP_ROWS - 4 * lane_idx()), 0), 4);
  return low_bits(chunk.to / STRIP_ROWS * 4 + in_last_strip);
}

// The rows that are set in the bitmap at `address`, or all if that is 0. Two lanes share each
// byte, so a bitmap can lie anywhere and end anywhere.
WF_DEVICE u32 load_mask(u64 address, const Chunk& chunk) {
  if (address == 0) return ~0u;
  const u8* mine = opaque(global<const u8>(address) + chunk.first_row() / 8 + lane_idx() / 2);
  const i32 n_rows_on = chunk.to - 4 * lane_idx();
  u32 even_and_odd[2] = {};
  WF_UNROLL for (u32 strip = 0; strip < CHUNK_STRIPS; strip++) {
    const u32 byte = i32(strip * STRIP_ROWS) < n_rows_on ? mine[strip * STRIP_ROWS / 8] : 0;
    even_and_odd[strip % 2] += byte << strip / 2 * 8;
  }
  const u32 shift = lane_idx() % 2 * 4;
  return select_bits(LOW_NIBBLES, even_and_odd[0] >> shift, even_and_odd[1] >> shift << 4);
}

// Writes the chunk's bytes of a bitmap. The whole warp calls it.
WF_DEVICE void store_mask(u64 address, const Chunk& chunk, u32 mask) {
  u8* bytes = global<u8>(address) + chunk.first_row() / 8;
  // Of the two lanes that share bytes, one writes those of even strips and one those of odd strips.
  const u32 is_odd = lane_idx() % 2, other = __shfl_xor_sync(ALL_LANES, mask, 1);
  const u32 four = is_odd ? select_bits(LOW_NIBBLES, other >> 4, mask)
                          : select_bits(LOW_NIBBLES, mask, other << 4);
  WF_UNROLL for (u32 k = 0; k < 4; k++) {
    const u32 row = (2 * k + is_odd) * STRIP_ROWS + lane_idx() / 2 * 8;
    if (row < chunk.to) bytes[row / 8] = four >> 8 * k;
  }
}

// Some strips of a mask as values that are 0 or 1.
template <u32 N> WF_DEVICE Rows<N> expand(u32 mask, u32 first_strip) {
  Rows<N> rows{first_strip};
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) rows.values[i] = mask >> (4 * first_strip + i) & 1;
  return rows;
}

}  // namespace warpfuse::column
