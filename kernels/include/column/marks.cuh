// Sorted positions, such as run ends and patch indices, as a bitmap of a chunk's rows.
//
// Lane l's part of the slot is the bits of rows 32l to 32l + 31, then a count of the marks before
// them. Any row then finds its rank among the positions with one read and one population count.
#pragma once
#include "column/rows.cuh"

namespace warpfuse::column {

// Marking takes three calls by the whole warp: `clear_marks`, any `mark`s, then `count_marks`.
WF_DEVICE void clear_marks(Slot& slot) {
  __syncwarp();  // Other lanes may still be reading the previous chunk's marks.
  slot.words[lane_idx()][0] = 0;
  __syncwarp();
}

WF_DEVICE void mark(Slot& slot, u32 row) {
  atomicOr(&slot.words[row / 32 % 32][0], 1u << row % 32);
}

// `first_rank` is the rank of the chunk's first mark.
WF_DEVICE void count_marks(Slot& slot, u32 first_rank) {
  __syncwarp();
  u32(&mine)[2] = slot.words[lane_idx()];
  mine[1] = first_rank + warp_exclusive_sum(count_ones(mine[0]), lane_idx());
  __syncwarp();
}

// The rank that follows the chunk's last mark.
WF_DEVICE u32 end_rank(const Slot& slot) {
  return slot.words[31][1] + count_ones(slot.words[31][0]);
}

// The marks of a lane's four rows in a strip.
struct Marks {
  // Bit j is set if row j is marked. The bits from 4 up mean nothing.
  u32 bits;
  // The rank of the first mark at or after row 0.
  u32 rank;

  WF_DEVICE Marks(const Slot& slot, u32 strip) {
    const u32 shift = lane_idx() % 8 * 4;
    const auto pair = *reinterpret_cast<const uint2*>(slot.words[4 * strip + lane_idx() / 8]);
    bits = pair.x >> shift;
    // This is `rank_in` written out, because that needs one more register than the interpreter has.
    rank = pair.y + count_ones(pair.x & ((1u << shift) - 1));
  }
};

// How many of `n` sorted positions are under `limit`. The warp probes 32 of them at a time. If they
// are not sorted, the answer is still at most `n`.
template <class Word> WF_DEVICE u32 warp_count_below(const Word* positions, u32 n, u64 limit) {
  u32 first = 0;
  while (n > 0) {
    const u32 stride = (n - 1) / 32 + 1, probe = lane_idx() * stride + (stride - 1);
    const bool is_below = probe < n && positions[first + probe] < limit;
    const u32 skipped = count_ones(__ballot_sync(ALL_LANES, is_below)) * stride;
    first += skipped;
    n = min(n - skipped, stride - 1);
  }
  return first;
}

}  // namespace warpfuse::column
