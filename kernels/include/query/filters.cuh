// The filters of a query. Each gives a mask of the rows that fail, from the first of `rows`.
#pragma once
#include "query/numbers.cuh"
#include "query/wire.cuh"

namespace warpfuse::column {

// How far a value lies past the start of the range.
template <class Number> WF_DEVICE auto distance(u64 bits, const Filter& filter) {
  using Word = typename Number::Word;
  return Word((Number::IS_FLOAT ? Number::key(bits) : Word(bits)) - Word(filter.first)) + 0u;
}

template <class Number, u32 N> WF_DEVICE u32 failing(const Rows<N>& rows, const Filter& filter) {
  u32 failed = 0;
  if constexpr (sizeof(typename Number::Word) == 8 && !Number::IS_FLOAT) {
    // Most wide integers are small. After a narrow unpacking, the compiler knows that they are.
    u64 any_bits = 0;
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) any_bits |= rows.values[i];
    if (any_bits >> 32 == 0) {
      WF_UNROLL for (u32 i = rows.COUNT; i-- > 0;) {
        const u32 past_first = u32(rows.values[i]) - filter.small_first;
        failed = shift_in_greater(failed, past_first, filter.small_span);
      }
      return failed | u32(filter.small_fail);
    }
  }
  WF_UNROLL for (u32 i = rows.COUNT; i-- > 0;) {
    const auto past_first = distance<Number>(rows.values[i], filter);
    failed = shift_in_greater(failed, past_first, decltype(past_first)(filter.span));
  }
  return failed;
}

// Replaces each value of the table that `op` gathers from with whether it fails, so that rows need
// no comparison of their own. The CTA calls it.
template <class Number> WF_DEVICE void filter_table(const Op& op, const Filter& filter) {
  auto* table = reinterpret_cast<typename Number::Word*>(cta_shared_memory() + op.shared);
  for (u32 at = threadIdx.x; at < op.n; at += blockDim.x) {
    table[at] = distance<Number>(table[at], filter) > filter.span;
  }
  __syncthreads();
}

// The mask of the rows that fail, if they were gathered from a table that `filter_table` rewrote.
template <u32 N> WF_DEVICE u32 failing_in_table(const Rows<N>& rows) {
  u32 failed = 0;
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) failed += u32(rows.values[i]) << i;
  return failed;
}

}  // namespace warpfuse::column
