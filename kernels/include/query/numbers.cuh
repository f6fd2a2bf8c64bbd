// What a column's bits mean to a query. A key is an unsigned word that sorts as the value does;
// `warpfuse_plan::query::key` is its twin.
#pragma once
#include "column/rows.cuh"
#include "float.cuh"

namespace warpfuse::column {

template <class Word> constexpr Word SIGN = Word(1) << (BITS<Word> - 1);

template <class Bits> struct Unsigned {
  using Word = Bits;
  static constexpr bool IS_FLOAT = false, IS_SIGNED = false;

  static WF_DEVICE Word key(Word bits) { return bits; }
  static WF_DEVICE u64 widen(Word bits) { return bits; }
  static WF_DEVICE f64 to_f64(Word bits) { return f64(bits); }
};

template <class Bits> struct Signed {
  using Word = Bits;
  static constexpr bool IS_FLOAT = false, IS_SIGNED = true;

  static WF_DEVICE Word key(Word bits) { return bits + SIGN<Word>; }
  static WF_DEVICE u64 widen(Word bits) { return u64(Word(bits ^ SIGN<Word>)) - SIGN<Word>; }
  static WF_DEVICE f64 to_f64(Word bits) { return f64(i64(widen(bits))); }
};

template <class Bits> struct Floating {
  using Word = Bits;
  static constexpr bool IS_FLOAT = true;
  static constexpr u32 MANTISSA_BITS = sizeof(Word) == 2   ? F16_MANTISSA_BITS
                                       : sizeof(Word) == 4 ? F32_MANTISSA_BITS
                                                           : F64_MANTISSA_BITS;

  // The subtraction wraps the negative NaNs round to the end, beside the others.
  static WF_DEVICE Word key(Word bits) {
    const Word flipped = bits & SIGN<Word> ? ~bits : bits | SIGN<Word>;
    return flipped - ((Word(1) << MANTISSA_BITS) - 1);
  }

  static WF_DEVICE f64 to_f64(Word bits) {
    if constexpr (sizeof(Word) == 2) {
      constexpr u32 INFINITE = (2 * F16_BIAS + 1) << F16_MANTISSA_BITS;
      // The multiplication corrects the exponent's bias, and is exact for subnormal values too.
      const u64 moved = u64(bits & SIGN<u16>) << (64 - 16) |
                        u64(bits & (SIGN<u16> - 1)) << (F64_MANTISSA_BITS - F16_MANTISSA_BITS);
      if ((bits & INFINITE) == INFINITE) return to_float(moved | to_bits(infinity<f64>()));
      return multiply(to_float(moved), power_of_two<f64>(F64_BIAS - F16_BIAS));
    } else {
      return to_float(bits);
    }
  }
};

}  // namespace warpfuse::column
