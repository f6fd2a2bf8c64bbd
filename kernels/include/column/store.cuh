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

// Writes whole strips that start HEAD rows before aligned memory. Each lane takes that many rows from
// the next, and so has a vector of it. The whole warp calls it.
template <u32 HEAD, class Word, u32 N> WF_DEVICE void store_shifted(Word* strips, const Rows<N>& rows) {
  const u32 lane = lane_idx();
  WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
    u64 values[4];
    WF_UNROLL for (u32 j = 0; j < 4 - HEAD; j++) values[j] = rows.values[4 * strip + HEAD + j];
    WF_UNROLL for (u32 j = 0; j < HEAD; j++) {
      // The last lane takes from the next strip, and in the end from the first.
      const Word offered = lane == 0 ? rows.values[4 * ((strip + 1) % N) + j] : rows.values[4 * strip + j];
      values[4 - HEAD + j] = __shfl_sync(ALL_LANES, offered + 0u, (lane + 1) % 32);
    }
    Word* aligned = strips + strip * STRIP_ROWS + HEAD;
    if (strip + 1 < N) {
      store_strip(aligned, values);
    } else if (lane < 31) {
      reinterpret_cast<Vector<Word, 4>*>(aligned)[lane] = {
          {Word(values[0]), Word(values[1]), Word(values[2]), Word(values[3])}};
    } else {
      WF_UNROLL for (u32 j = 0; j < 4; j++) strips[(N * STRIP_ROWS - 4 + HEAD + j) % (N * STRIP_ROWS)] = values[j];
    }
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
    if (head == 1 || sizeof(Word) == 8) store_shifted<1>(strips, rows);
    else if (head == 2) store_shifted<2>(strips, rows);
    else store_shifted<3>(strips, rows);
  } else {
    Word* mine = strips + 4 * lane_idx();
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
      const bool is_wanted = rows.row(i) - chunk.from < chunk.to - chunk.from;
      if (is_wanted) mine[i / 4 * STRIP_ROWS + i % 4] = rows.values[i];
    }
  }
}

}  // namespace warpfuse::column
