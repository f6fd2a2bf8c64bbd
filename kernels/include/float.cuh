// One spelling for f32 and f64 arithmetic. Every operation rounds once, to nearest, and is never
// contracted with its neighbours, so that the CPU twin gets the same bits.
#pragma once
#include "types.cuh"

namespace warpfuse {

// The fields of each type. `NOT_FINITE` is the stored exponent of the infinities and NaNs.
constexpr i32 F16_MANTISSA_BITS = 10, F16_BIAS = 15;
constexpr i32 F32_MANTISSA_BITS = 23, F32_BIAS = 127;
constexpr i32 F64_MANTISSA_BITS = 52, F64_BIAS = 1023;
constexpr u32 F32_NOT_FINITE = 2 * F32_BIAS + 1, F64_NOT_FINITE = 2 * F64_BIAS + 1;

template <class Value>
struct Float;

template <>
struct Float<f32> {
  using Word = u32;
  static constexpr u32 MANTISSA_BITS = F32_MANTISSA_BITS, MAX_EXPONENT = F32_BIAS;
  static WF_DEVICE f32 toward_zero(f64 value) { return __double2float_rz(value); }
};

template <>
struct Float<f64> {
  using Word = u64;
  static constexpr u32 MANTISSA_BITS = F64_MANTISSA_BITS, MAX_EXPONENT = F64_BIAS;
  static WF_DEVICE f64 toward_zero(f64 value) { return value; }
};

WF_DEVICE u32 to_bits(f32 value) { return __float_as_uint(value); }
WF_DEVICE u64 to_bits(f64 value) { return __double_as_longlong(value); }
WF_DEVICE f32 to_float(u32 bits) { return __uint_as_float(bits); }
WF_DEVICE f64 to_float(u64 bits) { return __longlong_as_double(bits); }
WF_DEVICE i32 to_signed(u32 word) { return i32(word); }
WF_DEVICE i64 to_signed(u64 word) { return i64(word); }

// All ones if the word is negative, and otherwise 0.
template <class Word>
WF_DEVICE Word sign_mask(Word word) {
  return Word(to_signed(word) >> (8 * sizeof(Word) - 1));
}

// Maps 0, −1, 1, −2, … to 0, 1, 2, 3, ….
template <class Word>
WF_DEVICE Word zigzag(Word residual) {
  return residual << 1 ^ sign_mask(residual);
}

template <class Word>
WF_DEVICE Word unzigzag(Word mapped) {
  return mapped >> 1 ^ -(mapped & 1);
}

WF_DEVICE f32 add(f32 a, f32 b) { return __fadd_rn(a, b); }
WF_DEVICE f64 add(f64 a, f64 b) { return __dadd_rn(a, b); }
WF_DEVICE f32 multiply(f32 a, f32 b) { return __fmul_rn(a, b); }
WF_DEVICE f64 multiply(f64 a, f64 b) { return __dmul_rn(a, b); }
WF_DEVICE f32 divide(f32 a, f32 b) { return __fdiv_rn(a, b); }
WF_DEVICE f64 divide(f64 a, f64 b) { return __ddiv_rn(a, b); }
WF_DEVICE f32 multiply_add(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
WF_DEVICE f64 multiply_add(f64 a, f64 b, f64 c) { return __fma_rn(a, b, c); }
WF_DEVICE f32 magnitude(f32 value) { return fabsf(value); }
WF_DEVICE f64 magnitude(f64 value) { return fabs(value); }
WF_DEVICE f32 lesser(f32 a, f32 b) { return fminf(a, b); }
WF_DEVICE f64 lesser(f64 a, f64 b) { return fmin(a, b); }
WF_DEVICE f32 greater(f32 a, f32 b) { return fmaxf(a, b); }
WF_DEVICE f64 greater(f64 a, f64 b) { return fmax(a, b); }
WF_DEVICE f32 nearest_whole(f32 value) { return rintf(value); }
WF_DEVICE f64 nearest_whole(f64 value) { return rint(value); }

// An integer that sorts as the float does, and is above 0 for every number.
template <class Value, class Word = typename Float<Value>::Word>
WF_DEVICE Word to_sortable(Value value) {
  return to_bits(value) ^ (sign_mask(to_bits(value)) | ~(~Word(0) >> 1));
}

template <class Word>
WF_DEVICE auto from_sortable(Word sortable) {
  return to_float(Word(sortable ^ (~sign_mask(sortable) | ~(~Word(0) >> 1))));
}

// 2^exponent, for the exponent of a normal number. One more than the greatest gives infinity.
template <class Value>
WF_DEVICE Value power_of_two(i32 exponent) {
  using F = Float<Value>;
  return to_float(typename F::Word(exponent + F::MAX_EXPONENT) << F::MANTISSA_BITS);
}

template <class Value>
WF_DEVICE Value infinity() {
  return power_of_two<Value>(Float<Value>::MAX_EXPONENT + 1);
}

template <class Value>
WF_DEVICE bool is_finite(Value value) {
  return magnitude(value) < infinity<Value>();
}

}  // namespace warpfuse
