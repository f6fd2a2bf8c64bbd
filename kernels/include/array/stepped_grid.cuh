// The grid of integers under a bound: the multiples of one step, and the two ends of the type.
// `Exact` is their grid under none, and a survey holds them as the nearest `Real`.
#pragma once
#include "array/integer_grid.cuh"
#include "array/odd_step.cuh"

namespace warpfuse {

template <class Exact, class Real>
struct SteppedGrid : Exact {
  using Bits = typename Exact::Bits;
  using Word = typename Exact::Word;
  using Key = typename Exact::Key;
  static constexpr bool TAKES_BOUND = true;

  struct Surveyed {
    using Word = typename Exact::Word;
    using Key = Real;
    static WF_DEVICE Key key_of(Word bits) { return Key(Exact::key_of(bits)); }
    static WF_DEVICE Key infinite_key() { return infinity<Key>(); }
    static WF_DEVICE Word bits_of(Key key) { return Bits(typename Exact::Key(key)); }
  };

  // `OddStep<u32>` takes only distances below 2^31, so integers of 32 bits use the 64-bit step.
  using Step = OddStep<typename Float<Real>::Word>;

  Step step;
  // The codes of the first multiples that reach the ends.
  Word least_code, greatest_code;

  static WF_DEVICE SteppedGrid of(f64 bound) {
    constexpr Word MOST_REACH = (Word(1) << (8 * sizeof(Word) - 3)) - 1;
    SteppedGrid grid;
    grid.step =
        Step::of(2 * (bound < f64(MOST_REACH) ? Word(greater(bound, 0.0)) : MOST_REACH) + 1);
    grid.least_code = -steps_reaching(-Word(Exact::LEAST), Word(grid.step.size));
    grid.greatest_code = steps_reaching(Word(Exact::GREATEST), Word(grid.step.size));
    return grid;
  }

  static WF_DEVICE Word bits_of(Key key) { return Bits(key); }
  WF_DEVICE bool is_exact() const { return step.size == 1; }

  WF_DEVICE bool encode_plain(Word (&brick)[32]) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = code_of(brick[slot]);
    return false;
  }

  WF_DEVICE Point<Word> encode(Word bits) const {
    const Word code = code_of(bits);
    return {code, decode_any(code), false, false, false};
  }

  WF_DEVICE Word decode_any(Word code) const {
    constexpr Word SIGN = Word(Exact::LEAST != 0) << (8 * sizeof(Word) - 1);
    return Bits((code ^ SIGN) <= (least_code ^ SIGN)      ? Word(Exact::LEAST)
                : (code ^ SIGN) >= (greatest_code ^ SIGN) ? Word(Exact::GREATEST)
                                                          : code * Word(step.size));
  }

 private:
  WF_DEVICE Word code_of(Word bits) const {
    const Key value = Exact::key_of(bits);
    const bool is_negative = Exact::LEAST != 0 && value < Key(1);
    const Word n_steps = Word(step.nearest(is_negative ? -Word(value) : Word(value)));
    return value == Exact::LEAST      ? least_code
           : value == Exact::GREATEST ? greatest_code
           : is_negative              ? -n_steps
                                      : n_steps;
  }
};

}  // namespace warpfuse
