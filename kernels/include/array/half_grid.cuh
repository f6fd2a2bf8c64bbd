// The grid of f16 and bf16, with M bits of mantissa and a greatest exponent of X: steps of a power
// of two, and then the float's own bits. Both are exact arithmetic, so no value can miss.
//
// A magnitude shifted left by 23 − M is the bits of an f32, subnormals included, that is the value
// times 2^(X − 127). All arithmetic here is on those.
#pragma once
#include "array/grid.cuh"
#include "ptx.cuh"

namespace warpfuse {

template <i32 M, i32 X>
struct HalfGrid {
  using Bits = u16;
  using Word = u32;
  static constexpr u32 SIGN = 0x8000, INFINITE = u32(2 * X + 1) << M, NO_FILL = ~0u;

  f32 rounder;  // The step times 2^23: adding it leaves the number of steps in the low bits.
  u32 own_from, far_from, plain_below;
  u32 negative_zero_code;  // A negative value's code is this less its magnitude's.
  u32 fill;

  static WF_DEVICE HalfGrid of(f64 bound, u32 fill_bits) {
    constexpr i32 LEAST = 1 - X - M, GREATEST = X - M < 104 ? X - M : 104;
    i32 step_exponent = min(max(i32(to_bits(bound) >> 52) - 1022, LEAST), GREATEST);
    HalfGrid grid;
    grid.rounder = power_of_two<f32>(step_exponent + X - 127 + 23);
    grid.own_from = u32(step_exponent + M + X) << M;
    grid.far_from = bound > 0 ? grid.own_from : INFINITE;
    grid.negative_zero_code = bound > 0 ? 0 : ~0u;
    grid.fill = fill_bits != 0 ? fill_bits : NO_FILL;
    // Nothing below the point before the fill's can decode to it.
    u32 fill_steps = grid.steps_of(fill_bits & ~SIGN);
    u32 clear_below = fill_steps > 0 ? grid.magnitude_of(fill_steps - 1) : 0;
    grid.plain_below = fill_bits != 0 ? min(clear_below, grid.far_from) : grid.far_from;
    return grid;
  }

  static WF_DEVICE f32 value_of(u32 bits) {
    f32 size = multiply(scaled(bits & ~SIGN), power_of_two<f32>(127 - X));
    return (bits & ~SIGN) >= INFINITE ? infinity<f32>() : bits & SIGN ? -size : size;
  }

  WF_DEVICE bool is_exact_float() const { return negative_zero_code != 0; }
  WF_DEVICE bool is_far(u32 bits) const { return ((bits & ~SIGN) >= far_from) | (bits == fill); }
  WF_DEVICE bool is_plain(u32 bits) const { return (bits & ~SIGN) < plain_below; }

  WF_DEVICE bool encode_plain(u32 (&brick)[32]) const {
    if (is_exact_float()) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = (brick[slot] % SIGN) ^ permute_bytes(brick[slot], 0, 0x9999);
      }
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = code_of(brick[slot]);
    }
    return false;
  }

  WF_DEVICE Point<u32> encode(u32 bits) const {
    u32 code = code_of(bits), decoded = bits_of(code);
    bool is_exception = ((bits & ~SIGN) >= INFINITE) | (bits == fill) | (decoded == fill);
    return {code, decoded, is_exception, false, false};
  }

  static WF_DEVICE void decode(u32 (&brick)[32], f64 bound, bool) {
    const HalfGrid grid = of(bound, 0);
    if (grid.is_exact_float()) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = (brick[slot] % SIGN) ^ sign_mask(brick[slot]);
      }
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = grid.bits_of(brick[slot]);
    }
  }

 private:
  static WF_DEVICE f32 scaled(u32 magnitude) { return to_float(magnitude << (23 - M)); }

  WF_DEVICE u32 steps_of(u32 magnitude) const {
    u32 fine = to_bits(add(scaled(magnitude), rounder)) - to_bits(rounder);
    return magnitude < own_from ? fine : magnitude - own_from + (1 << M);
  }

  WF_DEVICE u32 magnitude_of(u32 steps) const {
    u32 fine = to_bits(add(to_float(to_bits(rounder) + steps), -rounder)) >> (23 - M);
    return steps < 1 << M ? fine : (steps - (1 << M) + own_from) % SIGN;
  }

  WF_DEVICE u32 code_of(u32 bits) const {
    u32 steps = steps_of(bits & ~SIGN);
    return bits & SIGN ? negative_zero_code - steps : steps;
  }

  WF_DEVICE u32 bits_of(u32 code) const {
    bool is_negative = to_signed(code) < 0;
    return magnitude_of(is_negative ? negative_zero_code - code : code) | (is_negative ? SIGN : 0);
  }
};

}  // namespace warpfuse
