// The executor that walks any plan. It calls the same ops as a specialised kernel does, choosing
// each at run time for two strips of rows.
#pragma once
#include "column/launch.cuh"
#include "column/ops.cuh"
#include "column/patches.cuh"
#include "column/sources.cuh"

namespace warpfuse::column {

// More strips would spread the cost of choosing further, but would not fit in 64 registers.
constexpr u32 INTERPRETED_STRIPS = 2;

struct Interpreter {
  const Stage& stage;

  WF_DEVICE void begin(const Chunk& chunk) const {
    Slot* slot = chunk.slots;
    for_each_step([&](auto word, const Step& step) {
      using Word = decltype(word);
      const Op& op = step.op;
      switch (Code(op.code)) {
        case Code::Unpack: prefetch_chunk(fixed_width_chunk(op, chunk)); break;
        case Code::UnpackPerChunk: prefetch_chunk(own_width_chunk<Word>(op, chunk)); break;
        case Code::Runs: begin_runs(op, table<Word>(op), *slot++, chunk); break;
        case Code::Delta: slot++; break;
        default: break;
      }
      if (step.patches) begin_patches<Word>(step.patches, *slot++, chunk);
    });
  }

  template <u32 N> WF_DEVICE void read(const Chunk& chunk, Rows<N>& rows) const {
    Slot* slot = chunk.slots;
    Held<N> held{};
    for_each_step([&](auto word, const Step& step) {
      using Word = decltype(word);
      const Op& op = step.op;
      switch (Code(op.code)) {
        case Code::Load: load<Word>(op, chunk, rows); break;
        case Code::Constant: constant<Word>(op, rows); break;
        case Code::Sequence: sequence<Word>(op, chunk, rows); break;
        case Code::Unpack: unpack<Word>(op, chunk, rows); break;
        case Code::UnpackPerChunk: unpack_per_chunk<Word>(op, chunk, rows); break;
        case Code::Runs: runs(*slot++, rows); break;
        case Code::Add: add<Word>(op, rows); break;
        case Code::AddPerChunk: add_per_chunk(table<Word>(op), chunk, rows); break;
        case Code::Delta: delta(table<Word>(op), *slot++, chunk, rows); break;
        case Code::ZigZag: zigzag<Word>(rows); break;
        case Code::Gather: gather(op, table<Word>(op), rows); break;
        case Code::Alp: alp<Word>(op, rows); break;
        case Code::Cast: cast<Word>(op.n, rows); break;
        case Code::Hold: hold(held, rows); break;
        case Code::Join: join<Word>(op, held, rows); break;
      }
      if (step.patches) patch<Word>(step.patches, *slot++, rows);
    });
  }

  template <class Visit> WF_DEVICE void for_each_step(Visit visit) const {
    const Step *step = &stage.source, *next = ops_of(stage);
    WF_NO_UNROLL for (u32 n_left = stage.n_ops + 1; n_left > 0; n_left--, step = next++) {
      with_word(step->op.size, [&](auto word) { visit(word, *step); });
    }
  }

  template <class Word> static WF_DEVICE const Word* table(const Op& op) {
    return op.a ? reinterpret_cast<const Word*>(op.a) : shared_table<Word>(op);
  }
};

// The body of the kernel.
WF_DEVICE void interpret(const u8* work, u32 n_plans) {
  const Task task(work, n_plans);
  const Stage* stage = &task.first_stage();
  WF_NO_UNROLL for (u32 n_tables = task.header->n_stages - 1;; n_tables--) {
    const Share share = n_tables ? task.table_share(*stage) : task.output_share();
    u8* output = n_tables ? cta_shared_memory() + stage->shared
                          : reinterpret_cast<u8*>(task.header->output);
    decode<INTERPRETED_STRIPS>(
        *stage, share, task.slots(), Interpreter{*stage}, [&](const Chunk& chunk, const auto& rows) {
          with_word(stage->size, [&](auto word) {
            store(reinterpret_cast<decltype(word)*>(output), stage->first_row, chunk, rows);
          });
        });
    if (n_tables == 0) return;
    __syncthreads();
    stage = &stage_after(*stage, stage->n_ops);
  }
}

}  // namespace warpfuse::column
