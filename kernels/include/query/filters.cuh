// The filters of a query. `failing` returns a mask in which bit i is set if `rows.values[i]` fails.
// Its higher bits mean nothing.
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
      return failed | filter.small_fail;
    }
  }
  WF_UNROLL for (u32 i = rows.COUNT; i-- > 0;) {
    const auto past_first = distance<Number>(rows.values[i], filter);
    failed = shift_in_greater(failed, past_first, decltype(past_first)(filter.span));
  }
  return failed | filter.fail;
}

template <class Number> WF_DEVICE bool fails(u64 bits, const Filter& filter) {
  return distance<Number>(bits, filter) > filter.span || filter.fail;
}

template <class Number> WF_DEVICE bool fails(u64 bits, const Edges& edges) {
  const u64 key = Number::key(bits);
  u32 n_up_to = 0;
  for (u32 n_left = edges.len; n_left > 0; n_left /= 2) {
    if (global<const u64>(edges.keys)[n_up_to + n_left / 2] <= key) n_up_to += (n_left + 1) / 2;
  }
  return n_up_to % 2 == 0;
}

template <class Number, u32 N> WF_DEVICE u32 failing(const Rows<N>& rows, const Edges& edges) {
  // With more edges than this, a binary search for each row takes fewer steps than comparing the
  // rows with every edge.
  constexpr u32 FEW = 24;
  u32 failed = 0;
  if (edges.len > FEW) {
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
      failed |= fails<Number>(rows.values[i], edges) << i;
    }
    return failed;
  }
  failed = edges.len % 2 - 1;
  WF_NO_UNROLL for (u32 at = 0; at < edges.len; at++) {
    const auto edge = typename Number::Word(global<const u64>(edges.keys)[at]) + 0u;
    u32 below = 0;
    WF_UNROLL for (u32 i = rows.COUNT; i-- > 0;) {
      below = shift_in_greater(below, edge, Number::key(rows.values[i]) + 0u);
    }
    failed ^= below;
  }
  return failed;
}

// Replaces each value of the table that `op` gathers from with whether it fails, so that rows need
// no comparison of their own. The CTA calls it.
template <class Number, class Test> WF_DEVICE void filter_table(const Op& op, const Test& test) {
  auto* table = reinterpret_cast<typename Number::Word*>(cta_shared_memory() + op.shared);
  for (u32 at = threadIdx.x; at < op.n; at += blockDim.x) {
    table[at] = fails<Number>(table[at], test);
  }
  __syncthreads();
}

// The mask of rows that are each 0 or 1: verdicts, or what `filter_table` left in a table.
template <u32 N> WF_DEVICE u32 mask_of(const Rows<N>& rows) {
  u32 mask = 0;
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) mask += u32(rows.values[i]) << i;
  return mask;
}

}  // namespace warpfuse::column
