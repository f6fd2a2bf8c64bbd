// The grid of an integer type, whose values are their own codes.
#pragma once
#include "array/grid.cuh"

namespace warpfuse {

template <class Value, class Bits_, class Word_>
struct IntegerGrid {
  using Bits = Bits_;
  using Word = Word_;
  using Key = Value;
  static constexpr bool IS_FLOAT = false, HAS_MAGNITUDES = false;
  static constexpr bool TAKES_BOUND = false, IS_POINTWISE = false;
  static constexpr Value LEAST =
      Value(Word(Value(Value(0) - 1) < Value(1)) << (8 * sizeof(Value) - 1));
  static constexpr Value GREATEST = Value(~LEAST);

  static WF_DEVICE IntegerGrid of(f64) { return {}; }
  static WF_DEVICE Key key_of(Word bits) { return Value(bits); }
  WF_DEVICE bool is_exact() const { return true; }
  WF_DEVICE bool is_far(Word) const { return false; }
  WF_DEVICE bool is_plain(Word) const { return true; }
  WF_DEVICE Interval<Key> plain_keys() const { return {LEAST, GREATEST}; }

  WF_DEVICE bool encode_plain(Word (&brick)[32]) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = encode(brick[slot]).code;
    return false;
  }

  WF_DEVICE Point<Word> encode(Word bits) const {
    return {Word(Value(bits)), bits, false, false, false};
  }

  WF_DEVICE Word decode_any(Word code) const { return Bits(code); }
};

}  // namespace warpfuse
