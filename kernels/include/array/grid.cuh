// Grid policies map values to codes and back, as `docs/format.md` defines. Values travel as their
// bits, so that a NaN's payload never meets arithmetic. A policy has:
//
//   Bits, Word               the unsigned types of a stored value and of a code
//   of(bound, fill_bits)     the grid; `fill_bits` is 0 for no fill, since 0 is on every grid
//   value_of(bits)           the value, as an f32 or f64
//   is_exact_float()         whether codes are the signs and magnitudes of floats
//   is_far(bits)             whether the value is a fill, or might be an undeclared one
//   is_plain(bits)           whether it is not far, and `encode_plain` can take it
//   encode_plain(brick)      the quick way to codes; it returns whether any failed its check
//   encode(bits)             the way for any value
//   decode(brick, bound, is_outer)
#pragma once
#include "array/shape.cuh"
#include "float.cuh"

namespace warpfuse {

// What becomes of a value.
template <class Word>
struct Point {
  Word code;
  Word decoded;
  bool is_exception;
  bool is_outer;  // Multiplying by the step does not decode it.
  bool misses;    // It failed the check, which the choice of step should rule out.
};

}  // namespace warpfuse
