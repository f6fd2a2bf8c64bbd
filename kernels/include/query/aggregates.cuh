// The aggregates of a query. `warpfuse_plan::query::totals` describes the words that they add to.
//
// A lane calls `add` with some rows and a mask of those that count. The whole warp calls
// `end_chunk` after each chunk, and `finish` after its last.
#pragma once
#include "query/numbers.cuh"

namespace warpfuse::column {

WF_DEVICE void add_to(u64& word, u64 term) {
  if (term != 0) atomicAdd(&word, term);
}

struct Count {
  u64* words;
  u32 n_rows = 0;

  WF_DEVICE void add(u32 mask) { n_rows += count_ones(mask); }
  WF_DEVICE void end_chunk() {}

  WF_DEVICE void finish() {
    const u32 total = warp_sum(n_rows);
    if (lane_idx() == 0) add_to(words[0], total);
  }
};

// The greatest key, or for a minimum the greatest complement of a key.
template <class Number, bool IS_MAX> struct Extreme : Count {
  using Word = typename Number::Word;
  Word best = 0;

  template <u32 N> WF_DEVICE void add(u32 mask, const Rows<N>& rows) {
    Count::add(mask);
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
      const Word key = Number::key(rows.values[i]), rank = IS_MAX ? key : ~key;
      if (mask >> i & 1 && rank > best) best = rank;
    }
  }

  WF_DEVICE void finish() {
    Count::finish();
    const u64 greatest = warp_max(best + decltype(best + 0u)());
    if (lane_idx() == 0) atomicMax(&words[1], greatest);
  }
};

template <class Number> using Min = Extreme<Number, false>;
template <class Number> using Max = Extreme<Number, true>;

// A sum of integers, as digits in base 2^32 whose carries are propagated only at the end. It would
// take 2^31 rows to overflow a digit, and a warp has far fewer.
template <u32 N_DIGITS> struct Digits : Count {
  i64 digits[N_DIGITS] = {};

  // Adds 64 bits, from the digit `at` up.
  template <bool IS_SIGNED> WF_DEVICE void add_word(u32 at, u64 word) {
    digits[at] += u32(word);
    digits[at + 1] += IS_SIGNED ? i64(word) >> 32 : i64(word >> 32);
  }

  WF_DEVICE void finish() {
    Count::finish();
    i64 carry = 0;
    WF_UNROLL for (u32 at = 0; at < N_DIGITS; at++) {
      carry += warp_reduce(digits[at], [](i64 a, i64 b) { return a + b; });
      if (lane_idx() == 0) add_to(words[1 + at], u32(carry));
      carry >>= 32;
    }
    if (lane_idx() == 0) add_to(words[1 + N_DIGITS], carry);
  }
};

template <class Number> struct ExactSum : Digits<2> {
  template <u32 N> WF_DEVICE void add(u32 mask, const Rows<N>& rows) {
    Count::add(mask);
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
      add_word<Number::IS_SIGNED>(0, mask >> i & 1 ? Number::widen(rows.values[i]) : 0);
    }
  }
};

template <class Number> using HighSum = ExactSum<Number>;

template <class Left, class Right> struct ExactSumOfProducts : Digits<4> {
  // A lane's 32 products of factors below 2^SMALL_BITS have a sum that fits a word.
  static constexpr u32 SMALL_BITS = 29;

  template <u32 N> WF_DEVICE void add(u32 mask, const Rows<N>& left, const Rows<N>& right) {
    Count::add(mask);
    u64 any_bits = 0, sum = 0;
    WF_UNROLL for (u32 i = 0; i < left.COUNT; i++) {
      const u64 a = Left::widen(left.values[i]), b = Right::widen(right.values[i]);
      any_bits |= a | b;
      sum += u64(mask >> i & 1 ? u32(a) : 0) * u32(b);
    }
    if (any_bits >> SMALL_BITS == 0) return add_word<false>(0, sum);

    WF_UNROLL for (u32 i = 0; i < left.COUNT; i++) {
      if (mask >> i & 1) add_product(Left::widen(left.values[i]), Right::widen(right.values[i]));
    }
  }

  WF_DEVICE void add_product(u64 a, u64 b) {
    u64 high = __umul64hi(a, b);
    if constexpr (Left::IS_SIGNED) high -= sign_mask(a) & b;
    if constexpr (Right::IS_SIGNED) high -= sign_mask(b) & a;
    add_word<false>(0, a * b);
    add_word<Left::IS_SIGNED || Right::IS_SIGNED>(2, high);
  }
};

// Only the additions within a chunk round, and their order is fixed: each lane adds its rows in
// order, and then the lanes are added in halves. The chunks' sums are added exactly.
struct Floats : Count {
  f64 sum = 0;

  WF_DEVICE void end_chunk() {
    const f64 total = warp_reduce(sum, [](f64 a, f64 b) { return warpfuse::add(a, b); });
    sum = 0;
    if (lane_idx() != 0) return;
    if (!is_finite(total)) {
      add_to(words[1], total != -infinity<f64>());
      add_to(words[2], total != infinity<f64>());
      return;
    }
    const u64 bits = to_bits(magnitude(total));
    const u32 position = max(u32(bits >> F64_MANTISSA_BITS), 1u) - 1, shift = position % 32;
    const u64 mantissa = bits - (u64(position) << F64_MANTISSA_BITS);
    const u64 upper = mantissa >> (32 - shift);
    const u64 parts[3] = {u32(mantissa << shift), u32(upper), upper >> 32};
    WF_UNROLL for (u32 at = 0; at < 3; at++) {
      add_to(words[3 + position / 32 + at], total < 0 ? -parts[at] : parts[at]);
    }
  }
};

template <class Number> struct FloatSum : Floats {
  template <u32 N> WF_DEVICE void add(u32 mask, const Rows<N>& rows) {
    Count::add(mask);
    WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
      if (mask >> i & 1) sum = warpfuse::add(sum, Number::to_f64(rows.values[i]));
    }
  }
};

template <class Left, class Right> struct FloatSumOfProducts : Floats {
  template <u32 N> WF_DEVICE void add(u32 mask, const Rows<N>& left, const Rows<N>& right) {
    Count::add(mask);
    WF_UNROLL for (u32 i = 0; i < left.COUNT; i++) {
      const f64 product = multiply(Left::to_f64(left.values[i]), Right::to_f64(right.values[i]));
      if (mask >> i & 1) sum = warpfuse::add(sum, product);
    }
  }
};

}  // namespace warpfuse::column
