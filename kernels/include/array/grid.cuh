// Grid policies map values to codes and back, as `docs/format.md` defines. Values travel as their
// bits, so that a NaN's payload never meets arithmetic. A policy has:
//
//   Bits, Word               the unsigned types of a stored value and of a code
//   Key, key_of(bits)        a type that sorts as the values do, and is quick to compare
//   IS_FLOAT                 whether its values are floats of 16 bits or more
//   TAKES_BOUND              whether it has use for a bound, and so for extremes
//   HAS_MAGNITUDES           whether an exact code is a magnitude, with flipped bits if negative
//   of(bound)                the grid
//   is_exact()               whether every value has a code of its own
//   is_far(bits)             whether the value is so large that it might mark missing data
//   is_plain(bits)           whether it is not far, and `encode_plain` can take it
//   plain_keys()             the same, as an interval
//   encode_plain(brick)      the quick way to codes; it returns whether any failed its check
//   encode(bits)             the way for any value
//   decode_any(code)         the value of any code
//
// A policy that takes a bound also has `bits_of(key)`, and `Surveyed`, the policy with float keys
// that a survey uses for its values. A policy for floats also has:
//
//   infinite_key(), value_of(bits)
//   decode(brick, bound, is_outer)                 codes to values
//   may_leave(extremes, brick, bound, is_outer)    whether those may lie outside the extremes
//
// A policy that `IS_POINTWISE` takes two bounds, and encodes and decodes whole blocks in its own
// way.
#pragma once
#include "array/abi.cuh"
#include "array/shape.cuh"
#include "float.cuh"

namespace warpfuse {

// The keys from `first` to `last`, both included. It is empty if they are the wrong way round.
template <class Key>
struct Interval {
  Key first, last;

  WF_DEVICE bool contains(Key key) const { return (first <= key) & (key <= last); }

  WF_DEVICE Interval within(Interval other) const {
    return {first < other.first ? other.first : first, last > other.last ? other.last : last};
  }
};

template <class Grid>
WF_DEVICE bool is_declared_fill(const Params& params, typename Grid::Key key) {
  bool is_fill = false;
  WF_NO_UNROLL for (u32 i = 0; i < params.n_fills; i++) {
    is_fill |= key == Grid::key_of(typename Grid::Word(params.fills[i]));
  }
  return is_fill;
}

// What becomes of a value.
template <class Word>
struct Point {
  Word code;
  Word decoded;
  bool is_exception;  // It must be stored as it is, and has no code.
  bool is_outer;  // Multiplying by the step does not decode it.
  bool misses;    // It failed the check, which the choice of step should rule out.
};

}  // namespace warpfuse
