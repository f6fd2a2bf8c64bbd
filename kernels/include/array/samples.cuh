// What a way of predicting would cost a block, judged from four samples of each brick.
#pragma once
#include "array/abi.cuh"
#include "array/shape.cuh"
#include "float.cuh"

namespace warpfuse {

template <class Shape>
struct Samples {
  static WF_DEVICE u32 slot(u32 i) {
    u32 slots = Shape::RANK == 1 ? LINE_SAMPLES : Shape::RANK == 2 ? SQUARE_SAMPLES : CUBE_SAMPLES;
    return slots >> 8 * i & 0xff;
  }

  // A brick's share of a cost: about 8 × log2 of the sum of its samples' sizes, and under 2^11. A
  // lane whose brick does not count adds the same to every cost.
  template <class Code>
  static WF_DEVICE u32 cost_of(Code total, bool counts) {
    constexpr u32 FRACTION_BITS = 3;
    return to_bits(add(f32(counts ? total : 0), 1.0f)) >> (F32_MANTISSA_BITS - FRACTION_BITS);
  }
};

}  // namespace warpfuse
