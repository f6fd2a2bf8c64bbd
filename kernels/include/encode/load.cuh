// Loads a chunk's rows into a warp's lanes, with a function for each way that rows lie in memory.
#pragma once
#include "encode/tally.cuh"

namespace warpfuse::column {

template <class Int>
WF_DEVICE Lanes<Int> load_plain(const Stream& stream, const Piece& piece, Tally&) {
  const Int* mine = global<const Int>(stream.input.values) + piece.first_row() + lane_idx();
  Lanes<Int> rows;
  if (piece.len == CHUNK_ROWS) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = mine[32 * i];
  } else {
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      rows.at[i] = 32 * i + lane_idx() < piece.len ? mine[32 * i] : 0;
    }
  }
  return rows;
}

// Loads the low 64 bits of wider integers. It counts the rows that do not fit in them, because
// their other words are not just the sign.
template <class Int>
WF_DEVICE Lanes<Int> load_strided(const Stream& stream, const Piece& piece, Tally& tally) {
  const u32 n_words = stream.input.stride / 8, present = ~piece.holes_by_lane();
  const u64* mine =
      global<const u64>(stream.input.values) + (piece.first_row() + lane_idx()) * n_words;
  Lanes<Int> rows;
  u32 odd = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = present >> i & 1 ? mine[32 * i * n_words] : 0;
  WF_NO_UNROLL for (u32 k = 1; k < n_words; k++) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      if (present >> i & 1 && mine[32 * i * n_words + k] != u64(i64(rows.at[i]) >> 63)) {
        odd |= 1u << i;
      }
    }
  }
  tally.add(Tally::ODD, warp_sum(count_ones(odd)));
  return rows;
}

// Loads the bytes of a bitmap as rows, and counts their zero bits.
template <class Int>
WF_DEVICE Lanes<Int> load_bitmap(const Stream& stream, const Piece& piece, Tally& tally) {
  const Input input = stream.input;
  Lanes<Int> rows;
  u32 n_zeros = 0;
  if (input.validity == 0 && input.first_bit == 0 &&
      8 * (piece.first_row() + CHUNK_ROWS) <= input.n_rows) {
    rows = load_plain<Int>(stream, piece, tally);
  } else {
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      rows.at[i] = booleans_at<8>(input, 8 * (piece.first_row() + 32 * i + lane_idx()));
    }
  }
  WF_UNROLL for (u32 i = 0; i < 32; i++) n_zeros += 8 - count_ones(rows.at[i]);
  tally.add(Tally::ODD, warp_sum(n_zeros));
  return rows;
}

}  // namespace warpfuse::column
