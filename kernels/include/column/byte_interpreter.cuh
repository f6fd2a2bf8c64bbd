// The executor for plans of one stage in which every step yields bytes. With rows that small,
// choosing the op at run time would be much of the work. So this chooses each op once for a whole
// chunk, and has no choice of word size.
#pragma once
#include "column/interpreter.cuh"

namespace warpfuse::column {

// The body of the kernel.
WF_DEVICE void interpret_bytes(const u8* work, u32 n_plans) {
  constexpr u32 N = CHUNK_ROWS / STRIP_ROWS;
  struct Reader : Interpreter {
    WF_DEVICE void begin(const Chunk& chunk) const {
      Slot* slot = chunk.slots;
      for_each_step([&](const Step& step) { begin_step<u8>(step, slot, chunk); });
    }

    WF_DEVICE void read(const Chunk& chunk, Rows<N>& rows) const {
      Slot* slot = chunk.slots;
      for_each_step([&](const Step& step) {
        // This tells the compiler that a value needs only one register.
        rows.map<u32>([](u64 value) { return value; });
        read_byte_op(step.op, slot, chunk, rows);
        if (step.patches) patch<u8>(step.patches, *slot++, rows);
      });
    }
  };
  const Task task(work, n_plans);
  const Stage& stage = task.first_stage();
  u8* output = global<u8>(task.header->output);
  decode<N>(stage, task.output_share(), task.slots(), Reader{{stage}},
            [&](const Chunk& chunk, const Rows<N>& rows) {
              store(output, stage.first_row, chunk, rows);
            });
}

}  // namespace warpfuse::column
