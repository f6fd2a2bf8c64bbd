// How a warp adds what it finds in its chunks to a stream's `Summary` and sums.
#pragma once
#include "encode/piece.cuh"

namespace warpfuse::column {

// What a warp finds out about a stream. Each lane keeps one word of its `Summary`.
struct Tally {
  enum Extreme { WIDTH = 0, REFERENCE = 2, ORIGIN = 4, KEY = 6 };
  enum Count { LINES = 8, MARKS, EXCEPTIONS, ODD };
  u64 mine = 0;
  // Counts that are yet to be added to a sum in `Stream::sums`. Lane 0 keeps those of the current
  // tile of `TILE_CHUNKS` chunks, and lane 1 those of the current tile of tiles.
  u64 pending = 0;
  u32 tile = 0;

  // Many warps add to the same sums, so each does that as seldom as it can.
  WF_DEVICE void count(const Stream& stream, const Piece& piece) {
    const u32 now = piece.idx / (lane_idx() == 0 ? TILE_CHUNKS : TILE_CHUNKS * TILE_CHUNKS);
    if (now != tile) flush(stream);
    tile = now;
    pending += piece.record.counts;
  }

  WF_DEVICE void flush(const Stream& stream) {
    if (lane_idx() < 2 && pending) atomicAdd(global<u64>(stream.sums[lane_idx()]) + tile, pending);
    pending = 0;
  }

  WF_DEVICE void meet(Extreme which, u64 least, u64 greatest) {
    if (lane_idx() / 2 == which / 2) mine = max(mine, lane_idx() % 2 ? ~least : greatest);
  }

  WF_DEVICE void add(Count which, u32 count) {
    if (lane_idx() == which) mine += count;
  }

  WF_DEVICE void finish(const Stream& stream) {
    flush(stream);
    u64* word = global<u64>(stream.summary) + lane_idx();
    if (mine == 0) return;
    if (lane_idx() >= LINES) atomicAdd(word, mine);
    else if (mine > load_relaxed(word)) atomicMax(word, mine);
  }
};

}  // namespace warpfuse::column
