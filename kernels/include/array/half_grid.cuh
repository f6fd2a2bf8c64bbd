// The grid of f16 and bf16, with M bits of mantissa and a greatest exponent of X: steps of a power
// of two, and then the float's own bits. Both are exact arithmetic, so no value can miss.
//
// Shifted left by 23 − M, the bits of a magnitude are those of an f32 that equals the value times
// 2^(X − 127). That holds for subnormal values too. All arithmetic here is on such f32s.
#pragma once
#include "array/grid.cuh"
#include "ptx.cuh"

namespace warpfuse {

template <i32 M, i32 X>
struct HalfGrid {
  using Bits = u16;
  using Word = u32;
  using Key = f32;
  using Surveyed = HalfGrid;
  static constexpr bool IS_FLOAT = true, HAS_MAGNITUDES = true;
  static constexpr bool TAKES_BOUND = true, IS_POINTWISE = false;
  static constexpr i32 MANTISSA_BITS = M;
  static constexpr u32 SIGN = 0x8000, INFINITE = u32(2 * X + 1) << M;

  f32 rounder;  // The step times 2^23: adding it leaves the number of steps in the low bits.
  u32 own_from, far_from;
  u32 negative_zero_code;  // A negative value's code is this less its magnitude's.

  static WF_DEVICE HalfGrid of(f64 bound) {
    constexpr i32 MAX_F32_STEP = F32_BIAS - F32_MANTISSA_BITS;
    constexpr i32 LEAST = 1 - X - M, GREATEST = X - M < MAX_F32_STEP ? X - M : MAX_F32_STEP;
    // The step is the greatest power of two that is at most twice the bound.
    i32 step_exponent = i32(to_bits(bound) >> F64_MANTISSA_BITS) - (F64_BIAS - 1);
    step_exponent = min(max(step_exponent, LEAST), GREATEST);
    HalfGrid grid;
    grid.rounder = power_of_two<f32>(step_exponent + X - F32_BIAS + F32_MANTISSA_BITS);
    grid.own_from = u32(step_exponent + M + X) << M;
    grid.far_from = bound > 0 ? grid.own_from : INFINITE;
    grid.negative_zero_code = bound > 0 ? 0 : ~0u;
    return grid;
  }

  // In the upper half of an f32, the bits of either type sort as their values do.
  static WF_DEVICE Key key_of(u32 bits) { return to_float(bits << 16); }
  static WF_DEVICE Key infinite_key() { return key_of(INFINITE); }
  static WF_DEVICE u32 bits_of(Key key) { return to_bits(key) >> 16; }

  // The value must be finite.
  static WF_DEVICE f32 value_of(u32 bits) {
    f32 size = multiply(scaled(bits & ~SIGN), power_of_two<f32>(F32_BIAS - X));
    return bits & SIGN ? -size : size;
  }

  WF_DEVICE bool is_exact() const { return negative_zero_code != 0; }
  WF_DEVICE bool is_far(u32 bits) const { return (bits & ~SIGN) >= far_from; }
  WF_DEVICE bool is_plain(u32 bits) const { return !is_far(bits); }

  WF_DEVICE Interval<Key> plain_keys() const {
    return {-key_of(far_from - 1), key_of(far_from - 1)};
  }

  WF_DEVICE bool encode_plain(u32 (&brick)[32]) const {
    if (is_exact()) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = (brick[slot] % SIGN) ^ permute_bytes(brick[slot], 0, SIGN_OF_BYTE_1);
      }
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = code_of(brick[slot]);
    }
    return false;
  }

  WF_DEVICE Point<u32> encode(u32 bits) const {
    u32 code = code_of(bits);
    return {code, decode_any(code), (bits & ~SIGN) >= INFINITE, false, false};
  }

  WF_DEVICE u32 decode_any(u32 code) const {
    bool is_negative = to_signed(code) < 0;
    return magnitude_of(is_negative ? negative_zero_code - code : code) | (is_negative ? SIGN : 0);
  }

  template <class Extremes>
  static WF_DEVICE bool may_leave(Extremes, const u32 (&)[32], f64 bound, bool) {
    return !of(bound).is_exact();
  }

  static WF_DEVICE void decode(u32 (&brick)[32], f64 bound, bool) {
    const HalfGrid grid = of(bound);
    if (grid.is_exact()) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = (brick[slot] % SIGN) ^ sign_mask(brick[slot]);
      }
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = grid.decode_any(brick[slot]);
    }
  }

 private:
  // The bits of mantissa that an f32 has more than a value.
  static constexpr i32 N_EXTRA_BITS = F32_MANTISSA_BITS - M;

  static WF_DEVICE f32 scaled(u32 magnitude) { return to_float(magnitude << N_EXTRA_BITS); }

  WF_DEVICE u32 steps_of(u32 magnitude) const {
    u32 fine = to_bits(add(scaled(magnitude), rounder)) - to_bits(rounder);
    return magnitude < own_from ? fine : magnitude - own_from + (1 << M);
  }

  WF_DEVICE u32 magnitude_of(u32 steps) const {
    u32 fine = to_bits(add(to_float(to_bits(rounder) + steps), -rounder)) >> N_EXTRA_BITS;
    return steps < 1 << M ? fine : (steps - (1 << M) + own_from) % SIGN;
  }

  WF_DEVICE u32 code_of(u32 bits) const {
    u32 steps = steps_of(bits & ~SIGN);
    return bits & SIGN ? negative_zero_code - steps : steps;
  }
};

}  // namespace warpfuse
