// What a kernel needs to take the rows of several columns in registers. `FusedPlan` packs its work.
#pragma once
#include "column/launch.cuh"
#include "column/narrow.cuh"
#include "column/ops.cuh"
#include "column/patches.cuh"

namespace warpfuse::column {

constexpr u32 CHUNK_STRIPS = CHUNK_ROWS / STRIP_ROWS;

// What follows the header of a fused plan.
struct Fused {
  const u64* words;

  WF_DEVICE explicit Fused(const Task& task)
      : words(reinterpret_cast<const u64*>(task.header + 1)) {}

  WF_DEVICE u32 n_rows() const { return words[0]; }
  WF_DEVICE u32 n_chunks() const { return (n_rows() - 1) / CHUNK_ROWS + 1; }
  WF_DEVICE u64 bitmap(u32 idx) const { return words[1 + idx]; }

  WF_DEVICE const Stage& first_stage(u32 n_bitmaps) const {
    return *reinterpret_cast<const Stage*>(words + 1 + n_bitmaps);
  }
};

// The last stage of one column, whose slots start at FIRST_SLOT. The whole warp calls `begin`, and
// then `read` for the chunk's strips in order.
template <class Reader, u32 FIRST_SLOT> struct Input {
  const Stage& stage;

  WF_DEVICE const Stage& next_stage() const { return stage_after(stage, Reader::N_OPS); }

  WF_DEVICE const Op& last_op() const { return ops_of(stage)[Reader::N_OPS - 1].op; }

  WF_DEVICE void begin(Chunk chunk) const {
    chunk.slots += FIRST_SLOT;
    Reader{stage}.begin(chunk);
  }

  template <u32 N> WF_DEVICE Rows<N> read(Chunk chunk, u32 first_strip) const {
    chunk.slots += FIRST_SLOT;
    Rows<N> rows{first_strip};
    Reader{stage}.read(chunk, rows);
    return rows;
  }
};

// Calls `visit` with each chunk of a warp's share.
template <class Visit> WF_DEVICE void for_each_chunk(const Task& task, Share share, Visit visit) {
  const Fused fused(task);
  const u32 n_chunks = fused.n_chunks(), end = min(share.first + share.n_chunks, n_chunks);
  WF_NO_UNROLL for (u32 idx = share.first; idx < end; idx++) {
    const u32 to = min(fused.n_rows() - idx * CHUNK_ROWS, CHUNK_ROWS);
    visit(Chunk{idx, n_chunks, 0, to, idx > share.first, task.slots()});
  }
}

}  // namespace warpfuse::column
