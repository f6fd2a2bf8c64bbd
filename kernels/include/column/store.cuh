// The sink that writes rows to global or shared memory.
#pragma once
#include "column/rows.cuh"

namespace warpfuse::column {

// Writes a strip of aligned memory. The whole warp calls it.
template <class Word> WF_DEVICE void store_strip(Word* strip, const u64* values) {
  const u32 lane = lane_idx();
  if constexpr (sizeof(Word) < 8) {
    reinterpret_cast<Vector<Word, 4>*>(strip)[lane] = {
        {Word(values[0]), Word(values[1]), Word(values[2]), Word(values[3])}};
  } else {
    // A lane's 32 bytes take two stores, and each would write half of every sector. So lanes that
    // are four apart trade a pair of values, and each store then writes whole lines.
    const bool is_upper = lane & 4;
    Vector<u64, 2> first, second;
    WF_UNROLL for (u32 j = 0; j < 2; j++) {
      const u64 traded = __shfl_xor_sync(ALL_LANES, is_upper ? values[j] : values[2 + j], 4);
      first.at[j] = is_upper ? traded : values[j];
      second.at[j] = is_upper ? values[2 + j] : traded;
    }
    auto* pairs = reinterpret_cast<Vector<u64, 2>*>(strip);
    pairs += lane / 8 * 16 + lane % 4 * 2 + is_upper;
    pairs[0] = first;
    pairs[8] = second;
  }
}

// Writes whole strips that start `head` rows before aligned memory. The rows move down by that
// many, from lane to lane, and the first ones go round to the end. The whole warp calls it.
template <class Word, u32 N> WF_DEVICE void store_shifted(Word* strips, u32 head, Rows<N> rows) {
  const u32 lane = lane_idx();
  WF_NO_UNROLL for (u32 step = 0; step < head; step++) {
    const Word first = rows.values[0];
    WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
      u64* values = &rows.values[4 * strip];
      const Word offered = lane > 0 ? Word(values[0]) : strip + 1 < N ? Word(values[4]) : first;
      WF_UNROLL for (u32 j = 0; j < 3; j++) values[j] = Word(values[j + 1]);
      values[3] = __shfl_sync(ALL_LANES, offered + 0u, (lane + 1) % 32);
    }
  }
  WF_UNROLL for (u32 strip = 0; strip + 1 < N; strip++) {
    store_strip(strips + head + strip * STRIP_ROWS, &rows.values[4 * strip]);
  }
  const u64* last = &rows.values[4 * (N - 1)];
  const u32 row = head + (N - 1) * STRIP_ROWS + 4 * lane;
  if (lane < 31) {
    *reinterpret_cast<Vector<Word, 4>*>(strips + row) = {
        {Word(last[0]), Word(last[1]), Word(last[2]), Word(last[3])}};
  } else {
    WF_UNROLL for (u32 j = 0; j < 4; j++) strips[(row + j) % (N * STRIP_ROWS)] = last[j];
  }
}

// Writes the wanted rows of a stage. `output` is where its first row, `first_row`, goes.
template <class Word, u32 N>
WF_DEVICE void store(Word* output, u32 first_row, const Chunk& chunk, const Rows<N>& rows) {
  const u32 from = rows.first_strip * STRIP_ROWS;
  Word* strips = output + (i64(chunk.first_row() + from) - first_row);
  const u32 head = -reinterpret_cast<u64>(strips) % alignof(Vector<Word, 4>) / sizeof(Word);
  const bool is_whole = chunk.from <= from && from + N * STRIP_ROWS <= chunk.to;
  if (is_whole && head == 0) {
    WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
      store_strip(strips + strip * STRIP_ROWS, &rows.values[4 * strip]);
    }
  } else if (is_whole) {
    store_shifted(strips, head, rows);
  } else {
    Word* mine = strips + 4 * lane_idx();
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
      const bool is_wanted = rows.row(i) - chunk.from < chunk.to - chunk.from;
      if (is_wanted) mine[i / 4 * STRIP_ROWS + i % 4] = rows.values[i];
    }
  }
}

}  // namespace warpfuse::column
