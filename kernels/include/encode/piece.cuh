// How the chunks of a stream are shared among warps.
#pragma once
#include "column/launch.cuh"
#include "encode/lanes.cuh"
#include "encode/stream.cuh"

namespace warpfuse::column {

// The chunk of a stream that a warp is encoding.
struct Piece {
  u32 idx, len;
  // The rows that are null or past the end, in order.
  u32 absent;
  // The rows that a step could not take, by lane. It may have absent rows too.
  u32 inexact;
  Record record;

  WF_DEVICE u64 first_row() const { return u64(idx) * CHUNK_ROWS; }

  // The rows before the end, by lane.
  WF_DEVICE u32 rows_by_lane() const { return low_bits((len + 31 - lane_idx()) / 32); }

  WF_DEVICE u32 holes_by_lane() const {
    return __any_sync(ALL_LANES, absent) ? transposed(absent) | inexact : inexact;
  }
};

// What a CTA is to work on, and its warp's place among those that share that.
template <class Target> struct Duty {
  const Target* target;
  u32 warp, n_warps;

  // The plan of a task is the address of the target, and its number of CTAs.
  WF_DEVICE Duty(const u8* work, u32 n_tasks) {
    const Task task(work, n_tasks);
    const u64* plan = reinterpret_cast<const u64*>(task.header);
    target = global<const Target>(plan[0]);
    warp = task.cta * cta_warps() + warp_idx();
    n_warps = plan[1] * cta_warps();
  }
};

// Calls `visit` with each chunk of the warp's share of a stream. A share is consecutive chunks.
template <class Visit> WF_DEVICE void for_each_piece(const Duty<Stream>& duty, Visit visit) {
  const Stream& stream = *duty.target;
  const u32 n_rows = is_short(stream) ? 0 : n_rows_of(stream);
  const u32 n_chunks = n_chunks_of(n_rows), share = (n_chunks + duty.n_warps - 1) / duty.n_warps;
  const u32 end = min((duty.warp + 1) * share, n_chunks);
  WF_NO_UNROLL for (u32 idx = duty.warp * share; idx < end; idx++) {
    Piece piece{idx, min(n_rows - idx * CHUNK_ROWS, CHUNK_ROWS)};
    piece.absent = ~low_bits(min(max(i32(piece.len - 32 * lane_idx()), 0), 32));
    if (stream.input.stride) {
      piece.absent |= ~valid_at<32>(stream.input, piece.first_row() + 32 * lane_idx());
    }
    visit(piece);
  }
}

}  // namespace warpfuse::column
