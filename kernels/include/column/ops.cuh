// The ops that change rows. The whole warp calls each, and `Code` says what their operands are.
#pragma once
#include "column/rows.cuh"

namespace warpfuse::column {

template <class Word, u32 N> WF_DEVICE void add(const Op& op, Rows<N>& rows) {
  const Word reference = op.a;
  rows.template map<Word>([&](Word value) { return value + reference; });
}

template <class Word, u32 N>
WF_DEVICE void add_per_chunk(const Word* references, const Chunk& chunk, Rows<N>& rows) {
  const Word reference = references[chunk.idx];
  rows.template map<Word>([&](Word value) { return value + reference; });
}

// Between calls for one chunk, each lane keeps the sum so far in its part of the slot.
template <class Word, u32 N>
WF_DEVICE void delta(const Word* bases, Slot& slot, const Chunk& chunk, Rows<N>& rows) {
  using Sum = decltype(Word() + 0u);
  Sum& kept = *reinterpret_cast<Sum*>(slot.words[lane_idx()]);
  Sum carry = rows.first_strip == 0 ? bases[chunk.idx] : kept;
  WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
    u64* values = &rows.values[4 * strip];
    const Sum mine = values[0] + values[1] + values[2] + values[3];
    Sum sum = carry + warp_exclusive_sum(mine, lane_idx());
    WF_UNROLL for (u32 j = 0; j < 4; j++) values[j] = Word(sum += Sum(values[j]));
    carry = __shfl_sync(ALL_LANES, sum, 31);
  }
  kept = carry;
}

template <class Word, u32 N> WF_DEVICE void zigzag(Rows<N>& rows) {
  rows.template map<Word>([](Word value) { return (value >> 1) ^ -(value & 1); });
}

template <class Word, u32 N>
WF_DEVICE void gather(const Op& op, const Word* table, Rows<N>& rows) {
  const u32 last = op.n - 1;
  rows.template map<Word>([&](u64 code) {
    return table[code >> 32 ? last : min(u32(code), last)];
  });
}

// The two products must round separately, as on the CPU. Multiplying the factors first, or fusing a
// product with another operation, would change the result.
template <class Word, u32 N> WF_DEVICE void alp(const Op& op, Rows<N>& rows) {
  if constexpr (sizeof(Word) == 4) {
    const f32 a = __uint_as_float(op.a), b = __uint_as_float(op.b);
    rows.template map<u32>([&](u32 digits) {
      return __float_as_uint(__fmul_rn(__fmul_rn(__int2float_rn(digits), a), b));
    });
  } else if constexpr (sizeof(Word) == 8) {
    const f64 a = __longlong_as_double(op.a), b = __longlong_as_double(op.b);
    rows.template map<u64>([&](u64 digits) {
      return __double_as_longlong(__dmul_rn(__dmul_rn(__ll2double_rn(digits), a), b));
    });
  }
}

template <class Word, u32 N> WF_DEVICE void scale(const Op& op, Rows<N>& rows) {
  const decltype(Word() + 0u) factor = op.a;
  rows.template map<Word>([&](Word value) { return value * factor; });
}

// Makes f64 of f32. A NaN is widened by moving its bits, because the conversion instruction would
// change some.
template <class Word, u32 N> WF_DEVICE void widen(Rows<N>& rows) {
  if constexpr (sizeof(Word) == 8) {
    rows.template map<u64>([](u32 bits) {
      // The top 12 bits are the sign and an exponent of all ones, and the mantissa follows them.
      constexpr u32 F32_TOP_BITS = 9, F64_TOP_BITS = 12, ALL_ONES = 0x7ff;
      constexpr u32 INFINITY_WITHOUT_SIGN = 0xff000000;
      const u64 nan = u64(bits >> (32 - F64_TOP_BITS) | ALL_ONES) << (64 - F64_TOP_BITS) |
                      u64(bits << F32_TOP_BITS) << (32 - F64_TOP_BITS);
      return bits << 1 > INFINITY_WITHOUT_SIGN ? nan
                                               : u64(__double_as_longlong(__uint_as_float(bits)));
    });
  }
}

// `from_bits` is at most the bits of a `Word`.
template <class Word, u32 N> WF_DEVICE void cast(u32 from_bits, Rows<N>& rows) {
  const Word sign = Word(1) << (from_bits - 1);
  rows.template map<Word>([&](Word value) { return (value ^ sign) - sign; });
}

// The rows of a node's left child, two to a register, while its right child is decoded.
template <u32 N> struct Held {
  u32 pairs[Rows<N>::COUNT / 2];

  WF_DEVICE u16 at(u32 i) const { return pairs[i / 2] >> i % 2 * 16; }
};

template <class Word, u32 N> WF_DEVICE void hold(Held<N>& held, const Rows<N>& rows) {
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i += 2) {
    held.pairs[i / 2] = __byte_perm(rows.values[i], rows.values[i + 1], LOW_HALVES);
  }
}

template <class Word, u32 N> WF_DEVICE void join(const Op& op, const Held<N>& held, Rows<N>& rows) {
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
    const Word left = held.at(i);
    rows.values[i] = Word(left << op.n | Word(rows.values[i]));
  }
}

template <class Word, u32 N>
WF_DEVICE void weigh(const Op& op, const Held<N>& held, Rows<N>& rows) {
  // Narrow words would be multiplied as signed integers, which must not overflow.
  using Sum = decltype(Word() + 0u);
  const Sum a = op.a, b = op.b;
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
    rows.values[i] = Word(held.at(i) * a + Sum(rows.values[i]) * b);
  }
}

}  // namespace warpfuse::column
