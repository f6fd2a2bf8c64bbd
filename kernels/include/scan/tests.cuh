// The tests of a scan. Each gives a mask of the rows that fail, from the first of `rows`.
#pragma once
#include "scan/kinds.cuh"
#include "scan/wire.cuh"

namespace warpfuse::column {

// How far a value lies past the start of the range.
template <class Kind> WF_DEVICE auto distance(u64 bits, const Test& test) {
  using Word = typename Kind::Word;
  return Word((Kind::IS_FLOAT ? Kind::key(bits) : Word(bits)) - Word(test.first)) + 0u;
}

template <class Kind, u32 N> WF_DEVICE u32 failing(const Rows<N>& rows, const Test& test) {
  u32 failed = 0;
  if constexpr (sizeof(typename Kind::Word) == 8 && !Kind::IS_FLOAT) {
    // Most wide integers are small. After a narrow unpacking, the compiler knows that they are.
    u64 any_bits = 0;
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) any_bits |= rows.values[i];
    if (any_bits >> 32 == 0) {
      WF_UNROLL for (u32 i = rows.COUNT; i-- > 0;) {
        failed = shift_in_greater(failed, u32(rows.values[i]) - test.small_first, test.small_span);
      }
      return failed | u32(test.small_fail);
    }
  }
  WF_UNROLL for (u32 i = rows.COUNT; i-- > 0;) {
    const auto past_first = distance<Kind>(rows.values[i], test);
    failed = shift_in_greater(failed, past_first, decltype(past_first)(test.span));
  }
  return failed;
}

// Replaces each value of the table that `op` gathers from with whether it fails, so that rows need
// no test of their own. The CTA calls it.
template <class Kind> WF_DEVICE void judge_table(const Op& op, const Test& test) {
  auto* table = reinterpret_cast<typename Kind::Word*>(cta_shared_memory() + op.shared);
  for (u32 at = threadIdx.x; at < op.n; at += blockDim.x) {
    table[at] = distance<Kind>(table[at], test) > test.span;
  }
  __syncthreads();
}

// For rows that were gathered from such a table.
template <u32 N> WF_DEVICE u32 judged(const Rows<N>& rows) {
  u32 failed = 0;
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) failed += u32(rows.values[i]) << i;
  return failed;
}

}  // namespace warpfuse::column
