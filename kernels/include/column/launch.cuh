// What both executors do around a stage: find the CTA's plan, share out the chunks, and pass their
// rows from a reader to a sink.
//
// A reader has `begin(chunk)`, and `read(chunk, rows)` for the chunk's strips in order. A sink is
// called with `(chunk, rows)`. The whole warp calls all three.
#pragma once
#include "column/marks.cuh"
#include "column/store.cuh"

namespace warpfuse::column {

WF_DEVICE const Step* ops_of(const Stage& stage) {
  return reinterpret_cast<const Step*>(&stage + 1);
}

// Consecutive chunks of a stage, which one warp decodes.
struct Share {
  u32 first, n_chunks;
};

// A CTA's plan, and its number among that plan's CTAs.
struct Task {
  const Header* header;
  u32 cta;

  // `work` is each plan's first CTA, then each plan's offset in `work`, all as u32.
  WF_DEVICE Task(const u8* work, u32 n_plans) {
    const u32* first_ctas = reinterpret_cast<const u32*>(work);
    const u32 plan = warp_count_below(first_ctas + 1, n_plans - 1, blockIdx.x + 1);
    header = reinterpret_cast<const Header*>(work + first_ctas[n_plans + plan]);
    cta = blockIdx.x - first_ctas[plan];
  }

  WF_DEVICE const Stage& first_stage() const { return *reinterpret_cast<const Stage*>(header + 1); }

  WF_DEVICE Slot* slots() const {
    return reinterpret_cast<Slot*>(cta_shared_memory() + header->slots_at) +
           threadIdx.x / 32 * header->n_slots;
  }

  // Every CTA decodes the whole of a table.
  WF_DEVICE Share table_share(const Stage& stage) const {
    const u32 n_chunks = (stage.n_chunks + cta_warps() - 1) / cta_warps();
    return {warp_idx() * n_chunks, n_chunks};
  }

  WF_DEVICE Share output_share() const {
    return {(cta * cta_warps() + warp_idx()) * header->chunks_per_warp, header->chunks_per_warp};
  }
};

WF_DEVICE const Stage& stage_after(const Stage& stage, u32 n_ops) {
  return *reinterpret_cast<const Stage*>(ops_of(stage) + n_ops);
}

// Decodes a warp's share of a stage, N strips at a time.
template <u32 N, class Reader, class Sink>
WF_DEVICE void decode(const Stage& stage, Share share, Slot* slots, Reader reader, Sink sink) {
  const u32 end = min(share.first + share.n_chunks, stage.n_chunks);
  WF_NO_UNROLL for (u32 idx = share.first; idx < end; idx++) {
    const u32 last_to = (stage.first_row + stage.n_rows - 1) % CHUNK_ROWS + 1;
    const u32 from = idx == 0 ? stage.first_row : 0;
    const u32 to = idx + 1 == stage.n_chunks ? last_to : CHUNK_ROWS;
    const Chunk chunk{idx, stage.n_chunks, from, to, idx > share.first, slots};
    reader.begin(chunk);
    Rows<N> rows{};
    WF_NO_UNROLL do {
      reader.read(chunk, rows);
      sink(chunk, rows);
      rows.first_strip += N;
    } while (N * STRIP_ROWS < CHUNK_ROWS && rows.first_strip * STRIP_ROWS < to);
  }
}

// Runs a specialised stage whose result is a table, and returns the next stage. The whole CTA calls
// it, and it ends with a barrier.
template <class Reader> WF_DEVICE const Stage& decode_table(const Task& task, const Stage& stage) {
  auto* table = reinterpret_cast<typename Reader::Word*>(cta_shared_memory() + stage.shared);
  decode<2>(stage, task.table_share(stage), task.slots(), Reader{stage},
            [&](const Chunk& chunk, const Rows<2>& rows) {
              store(table, stage.first_row, chunk, rows);
            });
  __syncthreads();
  return stage_after(stage, Reader::N_OPS);
}

// Runs a specialised last stage, and stores its rows.
template <class Reader, u32 N> WF_DEVICE void decode_output(const Task& task, const Stage& stage) {
  auto* output = global<typename Reader::Word>(task.header->output);
  decode<N>(stage, task.output_share(), task.slots(), Reader{stage},
            [&](const Chunk& chunk, const Rows<N>& rows) {
              store(output, stage.first_row, chunk, rows);
            });
}

}  // namespace warpfuse::column
