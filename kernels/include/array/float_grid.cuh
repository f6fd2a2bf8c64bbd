// The grid of f32 and f64, which gives every finite value a code within the bound. It has a coarse
// range around zero, a fine range beyond it, and then the float's own bits.
#pragma once
#include "array/grid.cuh"

namespace warpfuse {

template <class Value>
struct FloatGrid {
  using Word = typename Float<Value>::Word;
  using Bits = Word;
  using Key = Value;
  using Surveyed = FloatGrid;
  static constexpr bool IS_FLOAT = true, HAS_MAGNITUDES = true, TAKES_BOUND = true;
  static constexpr bool IS_POINTWISE = false;
  static constexpr i32 M = Float<Value>::MANTISSA_BITS, X = Float<Value>::MAX_EXPONENT;
  static constexpr i32 MANTISSA_BITS = M;
  static constexpr Word SIGN = Word(1) << (8 * sizeof(Word) - 1);

  // These four are all that ordinary blocks need, and load as one vector.
  alignas(16) Value inverse_step;
  Value step;
  Value bound;
  Value plain_below;  // Smaller magnitudes are nowhere near the fine range.

  Value fine_from, own_from, far_from;
  Word first_fine_code, fine_bias, own_bias;
  Word negative_zero_code;  // A negative value's code is this less its magnitude's.

  static WF_DEVICE FloatGrid of(f64 absolute_bound) {
    FloatGrid grid;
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
    grid.far_from = bound > 0 ? grid.own_from : infinity<Value>();
    grid.plain_below =
        bound > 0 ? add(grid.fine_from, -add(grid.step, grid.step)) : infinity<Value>();
    return grid;
  }

  static WF_DEVICE Key key_of(Word bits) { return to_float(bits); }
  static WF_DEVICE Key infinite_key() { return infinity<Value>(); }
  static WF_DEVICE Word bits_of(Key key) { return to_bits(key); }
  static WF_DEVICE Value value_of(Word bits) { return to_float(bits); }

  WF_DEVICE bool is_exact() const { return bound == 0; }
  WF_DEVICE bool is_far(Word bits) const { return !(magnitude(to_float(bits)) < far_from); }
  WF_DEVICE bool is_plain(Word bits) const { return magnitude(to_float(bits)) < plain_below; }

  WF_DEVICE Interval<Key> plain_keys() const {
    Value last = plain_below > 0 ? to_float(Word(to_bits(plain_below) - 1)) : -1;
    return {-last, last};
  }

  WF_DEVICE bool encode_plain(Word (&brick)[32]) const {
    bool misses = false;
    if (is_exact()) {
      flip_negatives(brick);
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        Value value = to_float(brick[slot]), sum = rounded(value);
        misses |= !is_within(multiply(add(sum, -rounder()), step), value);
        brick[slot] = code_of(sum);
      }
    }
    return misses;
  }

  WF_DEVICE Point<Word> encode(Word bits) const {
    Value size = magnitude(to_float(bits));
    Value coarse_sum = rounded(size), fine_sum = add(size, own_from);
    bool is_coarse = size < fine_from, is_fine = size < own_from;
    Word steps = is_coarse ? code_of(coarse_sum)
                 : is_fine ? to_bits(fine_sum) + fine_bias
                           : (bits & ~SIGN) + own_bias;
    Value decoded = is_coarse ? coarse_value(add(coarse_sum, -rounder()))
                    : is_fine ? add(fine_sum, -own_from)
                              : size;
    Point<Word> point;
    point.code = bits & SIGN ? negative_zero_code - steps : steps;
    point.decoded = to_bits(decoded) | (point.code & SIGN);
    point.is_exception = !is_finite(size);
    point.is_outer = (bound > 0) & (steps != 0) & (steps + 1 >= first_fine_code);
    point.misses = is_coarse & !is_within(decoded, size);
    return point;
  }

  WF_DEVICE Word decode_any(Word code) const {
    Word steps = code & SIGN ? negative_zero_code - code : code;
    Word coarse = to_bits(coarse_value(Value(to_signed(steps))));
    Word fine = to_bits(add(to_float(Word(steps - fine_bias)), -own_from));
    Word size = steps < first_fine_code                ? coarse
                : steps < to_bits(own_from) + own_bias ? fine
                                                       : steps - own_bias;
    return size | (code & SIGN);
  }

  // Whether any of a brick's codes may decode outside `extremes`. Testing the least and the
  // greatest takes half the instructions of clamping them all, and nearly all bricks pass.
  template <class Extremes>
  static WF_DEVICE bool may_leave(Extremes extremes, const Word (&brick)[32], f64 absolute_bound,
                                  bool is_outer) {
    const FloatGrid grid = of(absolute_bound);
    if (grid.is_exact() || is_outer) return !grid.is_exact();
    auto least = to_signed(brick[0]), greatest = least;
    WF_UNROLL for (u32 slot = 1; slot < 32; slot++) {
      least = min(least, to_signed(brick[slot]));
      greatest = max(greatest, to_signed(brick[slot]));
    }
    return (multiply(Value(least), grid.step) < extremes.least) |
           (multiply(Value(greatest), grid.step) > extremes.greatest);
  }

  // Each branch calls `of` for itself, so that in the usual one the compiler drops all of it but
  // the step.
  static WF_DEVICE void decode(Word (&brick)[32], f64 absolute_bound, bool is_outer) {
    if (of(absolute_bound).is_exact()) {
      flip_negatives(brick);
    } else if (is_outer) {
      const FloatGrid grid = of(absolute_bound);
      change_slots_compactly(brick, [&](Word code, u32) { return grid.decode_any(code); });
    } else {
      const Value step = of(absolute_bound).step;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = to_bits(multiply(Value(to_signed(brick[slot])), step));
      }
    }
  }

 private:
  // With no bound, this turns values into codes and back.
  static WF_DEVICE void flip_negatives(Word (&brick)[32]) {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] ^= sign_mask(brick[slot]) & ~SIGN;
  }

  // Adding 1.5 × 2^M rounds to an integer, and leaves that integer in the sum's low bits.
  static WF_DEVICE Value rounder() { return Value(Word(3) << (M - 1)); }
  WF_DEVICE Value rounded(Value value) const {
    return multiply_add(value, inverse_step, rounder());
  }
  static WF_DEVICE Word code_of(Value sum) { return to_bits(sum) - to_bits(rounder()); }

  WF_DEVICE Value coarse_value(Value steps) const {
    return lesser(multiply(steps, step), fine_from);
  }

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
