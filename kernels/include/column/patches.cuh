// Patches: packing them for a stage, and putting them over rows in registers.
// `PatchSet` describes the packed form.
#pragma once
#include "column/jobs.cuh"
#include "column/marks.cuh"

namespace warpfuse::column {

// Marks the chunk's patched rows. Ranks count words from the start of the packed patches.
template <class Word> WF_DEVICE void begin_patches(u64 patches, Slot& slot, const Chunk& chunk) {
  const u32* offsets = global<const u32>(patches);
  const u32 first = offsets[chunk.idx], n_patches = offsets[chunk.n_chunks + 1];
  // Unsorted indices can give any offsets up to `n_patches`.
  const u32 end = min(offsets[chunk.idx + 1], first + CHUNK_ROWS);
  const u32 indices_at = 4 * (chunk.n_chunks + 2);
  const u32 first_value = (indices_at + 2 * n_patches + 15) / 16 * (16 / sizeof(Word));

  clear_marks(slot);
  WF_NO_UNROLL for (u32 patch = first + lane_idx(); patch < end; patch += 32) {
    prefetch(global<const Word>(patches) + (first_value + patch));
    mark(slot, global<const u16>(patches + indices_at)[patch]);
  }
  count_marks(slot, first_value + first);
}

// Each patch is loaded straight into its row's register, so the loads do not wait for each other.
template <class Word, u32 N> WF_DEVICE void patch(u64 patches, const Slot& slot, Rows<N>& rows) {
  const Word* words = global<const Word>(patches);
  WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
    Marks marks(slot, rows.first_strip + strip);
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      if (marks.bits >> j & 1) rows.values[4 * strip + j] = words[marks.rank++];
    }
  }
}

// Fills in the offsets and the indices. Thread `thread` of `n_threads` calls it.
template <class Index> WF_DEVICE void pack_indices(const PatchSet& set, u32 thread, u32 n_threads) {
  const Index* indices = global<const Index>(set.indices);
  u32* offsets = global<u32>(set.packed);
  for (u32 chunk = thread; chunk <= set.n_chunks; chunk += n_threads) {
    const u64 first_row = max(set.origin + i64(chunk) * CHUNK_ROWS, i64(0));
    u32 low = 0, high = set.n_patches;
    while (low < high) {
      const u32 middle = low + (high - low) / 2;
      if (indices[middle] < first_row) low = middle + 1;
      else high = middle;
    }
    offsets[chunk] = low;
  }
  if (thread == 0) offsets[set.n_chunks + 1] = set.n_patches;

  u16* rows = reinterpret_cast<u16*>(offsets + set.n_chunks + 2);
  for (u32 patch = thread; patch < set.n_patches; patch += n_threads) {
    rows[patch] = (indices[patch] - u64(set.origin)) % CHUNK_ROWS;
  }
}

// The body of the kernel.
WF_DEVICE void pack_patches(const u8* work, u32 n_sets) {
  const Job<PatchSet> job(work, n_sets);
  WF_WITH_WORD(job.task.index_size, pack_indices<Word>(job.task, job.thread, job.n_threads))
}

}  // namespace warpfuse::column
