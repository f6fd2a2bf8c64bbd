// The grid of the 8-bit floats. Every bit pattern has a code, NaN too, and none takes a bound.
#pragma once
#include "array/integer_grid.cuh"
#include "ptx.cuh"

namespace warpfuse {

struct Float8Grid : IntegerGrid<i8, u8, u32> {
  static constexpr bool HAS_MAGNITUDES = true;
  static constexpr u32 SIGN_BIT = 0x80;

  static WF_DEVICE Float8Grid of(f64) { return {}; }
  static WF_DEVICE Key key_of(u32 bits) { return Key(Float8Grid().encode(bits).code); }

  WF_DEVICE bool encode_plain(u32 (&brick)[32]) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = encode(brick[slot]).code;
    return false;
  }

  WF_DEVICE Point<u32> encode(u32 bits) const {
    return {(bits % SIGN_BIT) ^ permute_bytes(bits, 0, SIGN_OF_BYTE_0), bits, false, false, false};
  }

  WF_DEVICE u32 decode_any(u32 code) const { return u8((code % SIGN_BIT) ^ sign_mask(code)); }
};

}  // namespace warpfuse
