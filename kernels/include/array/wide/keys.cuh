// A value's *key* is the byte that says most about its size. Its high bits are entropy coded, and
// its low bits are stored as they are, as is the *rest* of a 16-bit value. All arithmetic here is
// on four bytes at once.
#pragma once
#include "array/wide/vectors.cuh"
#include "ptx.cuh"

namespace warpfuse::wide {

constexpr u32 EACH_BYTE = 0x01010101;

// What the kinds of keys share.
template <class Bits>
struct KeyLayout {
  // A vector's keys, or its rests.
  static constexpr u32 N_WORDS = 4 / sizeof(Bits);
  using Bytes = Words<N_WORDS>;
  static constexpr u32 REST_WORDS = sizeof(Bits) == 2 ? WIDE_BLOCK_WORDS / 2 : 0;

  // A key's `n_low` low bits are stored in *fields* of 4, 2 and 1 bits, widest first, with one
  // field for each set bit of `n_low`. This gives the word at which the fields that are wider than
  // `width` end.
  static WF_DEVICE u32 fields_end(u32 n_low, u32 width = 0) {
    return REST_WORDS + (width == 0 ? n_low : n_low & -(2 * width)) * (4 * N_STEPS * N_WORDS);
  }
};

// A float, rotated so that its exponent leads and its sign comes last.
template <class Bits, u32 N_LOW>
struct Exponents : KeyLayout<Bits> {
  using Bytes = typename KeyLayout<Bits>::Bytes;
  static constexpr bool IS_FLOAT = true;
  static constexpr u32 MIN_LOW = N_LOW, MAX_LOW = N_LOW;
  // A value counts as zero if its key has these bits of `ZERO`.
  static constexpr u32 ZERO = 0, ZERO_BITS = u8(0xff << N_LOW) * EACH_BYTE;
  // The bits of a rest that must vary for a block to count as noise: the sign, and the lowest bit
  // of the mantissa.
  static constexpr u32 NOISY_BITS = 3;

  // A byte is its own rest.
  static WF_DEVICE void split(Vector vector, Bytes& keys, Bytes& rests) {
    WF_UNROLL for (u32 i = 0; i < Exponents::N_WORDS; i++) {
      const u32 high = sizeof(Bits) == 1 ? vector[i] : pick(vector, i, ODD_BYTES);
      const u32 low = sizeof(Bits) == 1 ? vector[i] : pick(vector, i, EVEN_BYTES);
      keys[i] = select_bits(EACH_BYTE, low >> 7, high << 1);
      rests[i] = sizeof(Bits) == 1 ? keys[i] : select_bits(EACH_BYTE, high >> 7, low << 1);
    }
  }

  static WF_DEVICE Vector join(Bytes keys, Bytes rests) {
    Vector vector;
    WF_UNROLL for (u32 i = 0; i < Exponents::N_WORDS; i++) {
      const u32 high = select_bits(EACH_BYTE << 7, rests[i] << 7, keys[i] >> 1);
      if constexpr (sizeof(Bits) == 1) {
        vector[i] = high;
      } else {
        const u32 low = select_bits(EACH_BYTE << 7, keys[i] << 7, rests[i] >> 1);
        vector[2 * i] = permute_bytes(low, high, INTERLEAVED_LOW);
        vector[2 * i + 1] = permute_bytes(low, high, INTERLEAVED_HIGH);
      }
    }
    return vector;
  }

  static WF_DEVICE u32 key_of(Bits bits) {
    return sizeof(Bits) == 1 ? u8(bits << 1 | bits >> 7) : u8(bits >> 7);
  }

 private:
  static WF_DEVICE u32 pick(Vector vector, u32 pair, u32 selector) {
    return permute_bytes(vector[2 * pair % 4], vector[(2 * pair + 1) % 4], selector);
  }
};

// An integer, with its sign bit flipped if it has one.
template <u32 FLIP>
struct Integers : KeyLayout<u8> {
  static constexpr bool IS_FLOAT = false;
  static constexpr u32 MIN_LOW = 0, MAX_LOW = 4;
  static constexpr u32 ZERO = FLIP * EACH_BYTE, ZERO_BITS = ~0u, NOISY_BITS = 1;

  static WF_DEVICE void split(Vector vector, Bytes& keys, Bytes& rests) {
    rests = keys = join(vector, {});
  }

  static WF_DEVICE Vector join(Bytes keys, Bytes) {
    WF_UNROLL for (u32 i = 0; i < 4; i++) keys[i] ^= ZERO;
    return keys;
  }
};

}  // namespace warpfuse::wide
