// The executor that walks any plan. It calls the same ops as a specialised kernel does, choosing
// each at run time for two strips of rows.
#pragma once
#include "column/launch.cuh"
#include "column/ops.cuh"
#include "column/patches.cuh"
#include "column/sources.cuh"
// This is generated, with a case for each op, so it must come after all of them.
#include "column/dispatch.cuh"

namespace warpfuse::column {

// More strips would spread the cost of choosing further, but would not fit in 64 registers.
constexpr u32 N_STRIPS = 2;

// This and `read_step` move `slot` past those that the step takes.
template <class Word> WF_DEVICE void begin_step(const Step& step, Slot*& slot, const Chunk& chunk) {
  begin_op<Word>(step.op, slot, chunk);
  if (step.patches) begin_patches<Word>(step.patches, *slot++, chunk);
}

template <class Word, u32 N>
WF_DEVICE void read_step(const Step& step, Slot*& slot, const Chunk& chunk, Held<N>& held,
                         Rows<N>& rows) {
  read_op<Word>(step.op, slot, chunk, held, rows);
  if (step.patches) patch<Word>(step.patches, *slot++, rows);
}

// The reader of any stage.
struct Interpreter {
  const Stage& stage;

  WF_DEVICE void begin(const Chunk& chunk) const {
    Slot* slot = chunk.slots;
    for_each_step([&](const Step& step) {
      WF_WITH_WORD(step.op.size, begin_step<Word>(step, slot, chunk))
    });
  }

  template <u32 N> WF_DEVICE void read(const Chunk& chunk, Rows<N>& rows) const {
    Slot* slot = chunk.slots;
    Held<N> held{};
    for_each_step([&](const Step& step) {
      WF_WITH_WORD(step.op.size, read_step<Word>(step, slot, chunk, held, rows))
    });
  }

  template <class Visit> WF_DEVICE void for_each_step(Visit visit) const {
    const Step *step = &stage.source, *next = ops_of(stage);
    WF_NO_UNROLL for (u32 n_left = stage.n_ops + 1; n_left > 0; n_left--, step = next++) {
      visit(*step);
    }
  }
};

// The body of the kernel.
WF_DEVICE void interpret(const u8* work, u32 n_plans) {
  const Task task(work, n_plans);
  const Stage* stage = &task.first_stage();
  WF_NO_UNROLL for (u32 n_tables = task.header->n_stages - 1;; n_tables--) {
    const Share share = n_tables ? task.table_share(*stage) : task.output_share();
    void* output = n_tables ? cta_shared_memory() + stage->shared
                            : reinterpret_cast<u8*>(task.header->output);
    const auto sink = [&](const Chunk& chunk, const Rows<N_STRIPS>& rows) {
      WF_WITH_WORD(stage->size, store(static_cast<Word*>(output), stage->first_row, chunk, rows))
    };
    decode<N_STRIPS>(*stage, share, task.slots(), Interpreter{*stage}, sink);
    if (n_tables == 0) return;
    __syncthreads();
    stage = &stage_after(*stage, stage->n_ops);
  }
}

}  // namespace warpfuse::column
