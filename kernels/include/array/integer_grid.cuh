// The grid of an integer type, whose values are their own codes.
#pragma once
#include "array/grid.cuh"

namespace warpfuse {

template <class Value, class Bits_, class Word_>
struct IntegerGrid {
  using Bits = Bits_;
  using Word = Word_;

  Word fill;

  static WF_DEVICE IntegerGrid of(f64, Word fill_bits) { return {fill_bits}; }
  static WF_DEVICE f64 value_of(Word bits) { return f64(Value(bits)); }
  WF_DEVICE bool is_exact_float() const { return false; }
  WF_DEVICE bool is_far(Word bits) const { return fill != 0 && bits == fill; }
  WF_DEVICE bool is_plain(Word bits) const { return !is_far(bits); }

  WF_DEVICE bool encode_plain(Word (&brick)[32]) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = encode(brick[slot]).code;
    return false;
  }

  WF_DEVICE Point<Word> encode(Word bits) const {
    return {Word(Value(bits)), bits, is_far(bits), false, false};
  }

  static WF_DEVICE void decode(Word (&)[32], f64, bool) {}
};

}  // namespace warpfuse
