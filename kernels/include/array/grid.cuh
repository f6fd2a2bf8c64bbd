// The quantiser: a grid that gives every finite value a code within the bound. It has a coarse
// range around zero, a fine range beyond it, and then the float's own bits. `docs/format.md`
// defines it. Values travel as their bits, so that a NaN's payload never meets arithmetic.
#pragma once
#include "float.cuh"

namespace warpfuse {

template <class Value>
struct Grid {
  using Word = typename Float<Value>::Word;
  static constexpr i32 M = Float<Value>::MANTISSA_BITS, X = Float<Value>::MAX_EXPONENT;
  static constexpr Word SIGN = Word(1) << (8 * sizeof(Word) - 1);

  // These four are all that ordinary blocks need, and load as one vector.
  alignas(16) Value inverse_step;
  Value step;
  Value bound;
  Value plain_below;  // Smaller magnitudes are coarse, not clamped, and nowhere near the fill.

  Value fine_from, own_from;
  Word first_fine_code, fine_bias, own_bias;
  Word negative_zero_code;  // A negative value's code is this less its magnitude's.
  Word fill;                // Infinity's bits if there is no fill to keep.

  struct Point {
    Word code;
    Word decoded;
    bool is_exception;
    bool is_outer;  // `decode_inner` cannot decode it.
    bool misses;    // It failed the check, which the choice of step should rule out.
  };

  // `fill_bits` is 0 if there is no fill: +0.0 is on every grid.
  static WF_DEVICE Grid of(f64 absolute_bound, Word fill_bits) {
    Grid grid;
    Value bound = lesser(Float<Value>::toward_zero(absolute_bound), power_of_two<Value>(X - 3));
    bool has_coarse = bound >= power_of_two<Value>(1 - X);
    grid.bound = bound;
    grid.step = has_coarse ? multiply(bound, Value(127) / 64) : 0;
    grid.inverse_step = has_coarse ? divide(Value(1), grid.step) : 0;
    grid.fine_from = has_coarse ? scaled_floor(bound, M - 7) : 0;
    grid.own_from = scaled_floor(bound, M + 1);
    grid.first_fine_code = has_coarse ? code_of(grid.rounded(grid.fine_from)) + 1 : 0;
    grid.fine_bias = grid.first_fine_code - to_bits(add(grid.fine_from, grid.own_from));
    grid.own_bias = bound > 0 ? grid.fine_bias + (Word(1) << M) : 0;
    grid.negative_zero_code = bound > 0 ? 0 : ~Word(0);
    grid.fill = fill_bits != 0 ? fill_bits : to_bits(infinity<Value>());
    Value nearest_trouble = lesser(grid.fine_from, magnitude(to_float(grid.fill)));
    grid.plain_below = add(nearest_trouble, -add(grid.step, grid.step));
    return grid;
  }

  WF_DEVICE bool is_plain(Word bits) const { return magnitude(to_float(bits)) < plain_below; }

  // What `encode` does, for a value that `is_plain`.
  WF_DEVICE Word encode_plain(Word bits, bool& misses) const {
    Value value = to_float(bits), sum = rounded(value);
    misses |= !is_within(multiply(add(sum, -rounder()), step), value);
    return code_of(sum);
  }

  WF_DEVICE Point encode(Word bits) const {
    Value size = magnitude(to_float(bits));
    Value coarse_sum = rounded(size), fine_sum = add(size, own_from);
    bool is_coarse = size < fine_from, is_fine = size < own_from;
    Word steps = is_coarse ? code_of(coarse_sum)
                 : is_fine ? to_bits(fine_sum) + fine_bias
                           : (bits & ~SIGN) + own_bias;
    Value decoded = is_coarse ? coarse_value(add(coarse_sum, -rounder()))
                    : is_fine ? add(fine_sum, -own_from)
                              : size;
    Point point;
    point.code = bits & SIGN ? negative_zero_code - steps : steps;
    point.decoded = to_bits(decoded) | (point.code & SIGN);
    point.is_exception = !is_finite(size) | (bits == fill) | (point.decoded == fill);
    point.is_outer = (steps != 0) & (steps + 1 >= first_fine_code);
    point.misses = is_coarse & !is_within(decoded, size);
    return point;
  }

  WF_DEVICE Word decode_inner(Word code) const {
    return to_bits(multiply(Value(to_signed(code)), step));
  }

  WF_DEVICE Word decode(Word code) const {
    Word steps = code & SIGN ? negative_zero_code - code : code;
    Word coarse = to_bits(coarse_value(Value(to_signed(steps))));
    Word fine = to_bits(add(to_float(Word(steps - fine_bias)), -own_from));
    Word size = steps < first_fine_code                ? coarse
                : steps < to_bits(own_from) + own_bias ? fine
                                                       : steps - own_bias;
    return size | (code & SIGN);
  }

 private:
  // Adding 1.5 × 2^M rounds to an integer, and leaves that integer in the sum's low bits.
  static WF_DEVICE Value rounder() { return Value(Word(3) << (M - 1)); }
  WF_DEVICE Value rounded(Value value) const { return multiply_add(value, inverse_step, rounder()); }
  static WF_DEVICE Word code_of(Value sum) { return to_bits(sum) - to_bits(rounder()); }

  WF_DEVICE Value coarse_value(Value steps) const { return lesser(multiply(steps, step), fine_from); }

  // Rounding is monotonic, so a rounded error strictly under the bound is under it exactly too.
  WF_DEVICE bool is_within(Value decoded, Value original) const {
    return magnitude(add(decoded, -original)) < bound;
  }

  // The greatest finite power of two that is at most value × 2^exponent.
  static WF_DEVICE Value scaled_floor(Value value, i32 exponent) {
    Value scaled = lesser(multiply(value, power_of_two<Value>(exponent)), power_of_two<Value>(X));
    return to_float(Word(to_bits(scaled) >> M << M));
  }
};

}  // namespace warpfuse
