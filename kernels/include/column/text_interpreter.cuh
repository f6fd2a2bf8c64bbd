// The executor that walks any plan which ends in offsets or tokens. It is a kernel of its own,
// because the one in `interpreter.cuh` has no registers to spare.
#pragma once
#include "column/interpreter.cuh"
#include "column/spread.cuh"

namespace warpfuse::column {

// The body of the kernel.
WF_DEVICE void interpret_text(const u8* work, u32 n_plans) {
  const Task task(work, n_plans);
  const Stage* stage = &task.first_stage();
  WF_NO_UNROLL for (u32 n_tables = task.header->n_stages - 1; n_tables > 0; n_tables--) {
    void* table = cta_shared_memory() + stage->shared;
    decode<1>(*stage, task.table_share(*stage), task.slots(), Interpreter{*stage},
              [&](const Chunk& chunk, const Rows<1>& rows) {
                WF_WITH_WORD(stage->size,
                             store(static_cast<Word*>(table), stage->first_row, chunk, rows))
              });
    __syncthreads();
    stage = &stage_after(*stage, stage->n_ops);
  }
  const Spread& spread = reinterpret_cast<const Spread&>(stage_after(*stage, stage->n_ops));
  spread_output<u64, 1>(Sink(spread.sink), task, *stage, Interpreter{*stage});
}

}  // namespace warpfuse::column
