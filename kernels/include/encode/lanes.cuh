// How a warp holds a chunk that it encodes.
//
// Lane l has rows l, l + 32, l + 64 and so on. A vote then gives 32 rows in order, and a lane's own
// rows are just what the packed layout puts together. The whole warp calls every function of the
// encoder.
#pragma once
#include "column/rows.cuh"

namespace warpfuse::column {

// A lane's integers of one chunk, zero-extended.
template <class Int> struct Lanes {
  using Word = decltype(Int() + 0u);
  Word at[32];

  // `at[idx]`, for an index that is known only at run time. Indexing the array would move it out of
  // registers.
  WF_DEVICE Word pick(u32 idx) const {
    Word picked = at[0];
    WF_UNROLL for (u32 i = 1; i < 32; i++) picked = idx == i ? at[i] : picked;
    return picked;
  }
};

// A warp's copy of a chunk in shared memory, where any lane can read any row, and room to list
// rows.
template <class Word> struct Stash {
  Word rows[CHUNK_ROWS];
  u16 list[CHUNK_ROWS];

  static WF_DEVICE Stash& own() {
    return reinterpret_cast<Stash*>(cta_shared_memory())[threadIdx.x / 32];
  }
};

template <class Int> WF_DEVICE auto& stashed(const Lanes<Int>& rows) {
  auto& stash = Stash<typename Lanes<Int>::Word>::own();
  __syncwarp();
  WF_UNROLL for (u32 i = 0; i < 32; i++) stash.rows[32 * i + lane_idx()] = rows.at[i];
  __syncwarp();
  return stash;
}

// A mask of a chunk's rows is either *by lane*, where bit i is the lane's own value i, or *in
// order*, where lane i has the bits of rows 32i to 32i + 31. This turns each into the other.
WF_DEVICE u32 transposed(u32 mask) {
  u32 low = 0xffff;
  WF_UNROLL for (u32 step = 16; step > 0; step /= 2, low ^= low << step) {
    const u32 other = __shfl_xor_sync(ALL_LANES, mask, step);
    mask = lane_idx() & step ? select_bits(low, other >> step, mask)
                             : select_bits(low, mask, other << step);
  }
  return mask;
}

// Lists the rows of a mask that is in order, and gives their number.
WF_DEVICE u32 list_rows(u32 mask, u16* list) {
  const u32 rank = warp_sum_before(count_ones(mask)) + count_ones(mask);
  const u32 count = __shfl_sync(ALL_LANES, rank, 31);
  for (u16* next = list + rank; mask;) {
    const u32 bit = 31 - leading_zeros(mask);
    *--next = 32 * lane_idx() + bit;
    mask ^= 1u << bit;
  }
  __syncwarp();
  return count;
}

}  // namespace warpfuse::column
