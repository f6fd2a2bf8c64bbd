// Coder policies turn a block's residuals into words. The whole warp calls every function, and
// `words` is in shared memory. A policy has:
//
//   n_words, head()          the size, and the coder's `HEAD_BITS` of the block's head
//   IS_THOROUGH              whether a block is worth measuring twice
//   warp_measure(residuals, lane)          the coder of a block; it zigzags the residuals in place
//   warp_write(zigzagged, words, lane)
//   warp_parse(head, words, available, lane)   the coder of an untrusted block, which can be read
//                                              only if its `n_words` is at most `available`
//   warp_read(words, residuals, lane)      returns whether the words are well formed
//
// This header has what they share: each lane makes its own brick's word of a bit plane by
// transposing bits in registers, eight planes at a time.
#pragma once
#include "float.cuh"
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

// Transposes four 8 × 8 bit matrices, one in each byte column of `rows`.
WF_DEVICE void transpose_bits(u32 (&rows)[8]) {
  WF_UNROLL for (u32 level = 0; level < 3; level++) {
    u32 distance = 4 >> level;
    u32 keep = 0xffffffffu / ((1u << distance) + 1);  // 0x0f0f…, 0x3333…, 0x5555…
    WF_UNROLL for (u32 pair = 0; pair < 4; pair++) {
      u32 row = pair / distance * 2 * distance + pair % distance;
      u32 upper = rows[row], lower = rows[row + distance];
      rows[row] = select_bits(keep, upper, lower << distance);
      rows[row + distance] = select_bits(keep, upper >> distance, lower);
    }
  }
}

// Calls `put(first, planes)` with the brick's words of planes `first` to `first + 7`, until
// `n_planes` are covered.
template <class Word, class Put>
WF_DEVICE void to_planes(const Word (&brick)[32], u32 n_planes, Put put) {
  // A wide word's upper half moves down when its turn comes, so that there is one loop.
  u32 half[32];
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) half[slot] = u32(brick[slot]);
  WF_NO_UNROLL for (u32 first = 0; first < n_planes; first += 8) {
    if (sizeof(Word) == 8 && first == 32) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) half[slot] = u32(u64(brick[slot]) >> 32);
    }
    // planes[i] starts with the same byte of slots i, i + 8, i + 16 and i + 24.
    u32 planes[8], same_byte = 0x40 + 0x11 * (first / 8 % 4);
    WF_UNROLL for (u32 i = 0; i < 8; i++) {
      planes[i] = permute_bytes(permute_bytes(half[i], half[i + 8], same_byte),
                                permute_bytes(half[i + 16], half[i + 24], same_byte), 0x5410);
    }
    transpose_bits(planes);
    put(first, planes);
  }
}

// The inverse, with `get(first, planes)`. The last plane that it gets is repeated in all above it.
template <class Word, class Get>
WF_DEVICE void from_planes(Word (&brick)[32], u32 n_planes, Get get) {
  u32 half[32] = {}, lower[32] = {};
  WF_NO_UNROLL for (u32 first = 0; first < n_planes; first += 8) {
    if (sizeof(Word) == 8 && first == 32) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) lower[slot] = half[slot];
    }
    u32 bytes[8];
    get(first, bytes);
    transpose_bits(bytes);
    // Each selector keeps the bytes so far, then takes a new one, then repeats its sign.
    u32 shift = first / 2 % 16, kept = 0x3210 & ((1u << shift) - 1);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      u32 selector = kept | (0x8880 + 0x1111 * (4 + slot / 8)) << shift;
      half[slot] = permute_bytes(half[slot], bytes[slot % 8], selector);
    }
  }
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    bool is_wide = sizeof(Word) == 8 && n_planes > 32;
    brick[slot] = is_wide ? Word(u64(half[slot]) << 32 | lower[slot]) : Word(to_signed(half[slot]));
  }
}

}  // namespace warpfuse
