// What a decoder hands to the kernel that it is inlined in.
#pragma once
#include "column/fused.cuh"

namespace warpfuse::column {

// A lane's values in some strips of 128 rows: four neighbouring rows in each.
template <class Value, u32 N> struct Values {
  static constexpr u32 COUNT = Rows<N>::COUNT;

  const Chunk& chunk;
  Rows<N> rows;

  // Whether the column has that row. It may not in the last chunk, and the value is then anything.
  WF_DEVICE bool has(u32 i) const { return rows.row(i) < chunk.to; }

  // The row of the column that value `i` is.
  WF_DEVICE u32 row(u32 i) const { return chunk.idx * CHUNK_ROWS + rows.row(i); }

  // The values stay in registers only if `i` is a constant, as in an unrolled loop.
  WF_DEVICE Value operator[](u32 i) const {
    if constexpr (Value(0.5) == 0) return Value(rows.values[i]);
    else if constexpr (sizeof(Value) == 4) return __uint_as_float(rows.values[i]);
    else return __longlong_as_double(rows.values[i]);
  }
};

// The chunks of a warp, when all the warps of a launch share them evenly.
WF_DEVICE Share even_share(const Task& task) {
  const u64 n_warps = u64(gridDim.x) * cta_warps();
  const u64 warp = u64(blockIdx.x) * cta_warps() + warp_idx();
  const u64 n_chunks = Fused(task).n_chunks();
  const u32 first = warp * n_chunks / n_warps;
  return {first, u32((warp + 1) * n_chunks / n_warps) - first};
}

// The dynamic shared memory that the launch asked for on top of the decoder's. It is aligned to 16.
WF_DEVICE u8* spare_shared_memory(const u8* plan) {
  const Header& header = *Task(plan, 1).header;
  return cta_shared_memory() + header.slots_at + cta_warps() * header.n_slots * SLOT_BYTES;
}

}  // namespace warpfuse::column
