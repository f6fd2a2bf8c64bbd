// How a warp holds a column's rows.
//
// A warp decodes a chunk of 1,024 rows as 8 strips of 128, a few strips at a time. In each strip,
// lane l has rows 4l to 4l + 3 whatever their type, so several columns line up in one kernel.
#pragma once
#include "column/wire.cuh"
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse::column {

constexpr u32 CHUNK_ROWS = 1024;
constexpr u32 STRIP_ROWS = 128;
constexpr u32 LINE_BYTES = 128;

template <class Word> constexpr u32 BITS = 8 * sizeof(Word);

// A warp's state for one op or one set of patches: eight bytes for each lane.
struct alignas(16) Slot {
  u32 words[32][2];
};
static_assert(sizeof(Slot) == SLOT_BYTES);

// The chunk that a warp is decoding.
struct Chunk {
  // Its number in the stage, and the stage's number of chunks.
  u32 idx, n_chunks;
  // The rows that are wanted. The others hold anything, but no op reads out of bounds for them.
  u32 from, to;
  // Whether this warp has just decoded the chunk before it.
  bool follows;
  // The warp's slots, in shared memory.
  Slot* slots;

  WF_DEVICE u64 first_row() const { return u64(idx) * CHUNK_ROWS; }
};

// A lane's values in N strips. Each is the bits of its type, zero-extended; in a specialised
// kernel the compiler drops the halves that are known to be zero.
template <u32 N> struct Rows {
  static constexpr u32 COUNT = 4 * N;

  u32 first_strip;
  u64 values[COUNT];

  // The row of the chunk that `values[i]` is.
  WF_DEVICE u32 row(u32 i) const {
    return (first_strip + i / 4) * STRIP_ROWS + 4 * lane_idx() + i % 4;
  }

  // Replaces each value with `function` of it, cut to a `Word`.
  template <class Word, class Function> WF_DEVICE void map(Function function) {
    WF_UNROLL for (u32 i = 0; i < COUNT; i++) values[i] = Word(function(values[i]));
  }
};

// Neighbouring words that move in one access, or in two if they are over 16 bytes.
template <class Word, u32 N>
struct alignas(N * sizeof(Word) < 16 ? N * sizeof(Word) : 16) Vector {
  Word at[N];
};

template <class Word> WF_DEVICE const Word* global_table(const Op& op) {
  return global<const Word>(op.a);
}

template <class Word> WF_DEVICE const Word* shared_table(const Op& op) {
  return reinterpret_cast<const Word*>(cta_shared_memory() + op.shared);
}

template <class Word> WF_DEVICE const Word* any_table(const Op& op) {
  return op.a ? reinterpret_cast<const Word*>(op.a) : shared_table<Word>(op);
}

// Runs a statement in which `Word` is the unsigned type of `size` bytes. NVRTC refuses the generic
// lambda that would do this without a macro.
#define WF_WITH_WORD(size, ...)                             \
  if (size == 4) { using Word = u32; __VA_ARGS__; }         \
  else if (size == 8) { using Word = u64; __VA_ARGS__; }    \
  else if (size == 2) { using Word = u16; __VA_ARGS__; }    \
  else { using Word = u8; __VA_ARGS__; }

}  // namespace warpfuse::column
