// The `fast` coder policy: bit planes of zigzagged residuals, with all-zero words dropped.
//
//   | a mask of bricks for each sparse plane | plane 0's words | plane 1's words | …
//
// Each lane makes its own brick's word of a plane by transposing bits in registers, eight planes at
// a time. The whole warp calls every function. `words` is in shared memory.
#pragma once
#include "float.cuh"
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

template <class Word, u32 BRICKS>
struct BitPlanes {
  static constexpr u32 BITS = 8 * sizeof(Word);

  u32 n_planes;
  u32 n_dense;  // In the planes below this, every brick's word is stored and there is no mask.
  u32 n_words;

  // The coder's 16 bits of the block's head.
  WF_DEVICE u32 head() const { return n_planes | n_dense << 8; }

  // Sizes the planes, and changes `residuals` into what `warp_write` takes.
  static WF_DEVICE BitPlanes warp_measure(Word (&residuals)[32], u32 lane) {
    Word used = 0;
    WF_UNROLL for (Word& residual : residuals) {
      residual = residual << 1 ^ Word(to_signed(residual) >> (BITS - 1));
      used |= residual;
    }
    Word used_by_all = warp_and(lane < BRICKS ? used : ~Word(0));
    u32 n_planes = bit_width(warp_or(used));
    u32 n_dense = count_ones(Word(used_by_all & ~(used_by_all + 1)));
    return {n_planes, n_dense, n_planes - n_dense + warp_sum(count_ones(used))};
  }

  WF_DEVICE void warp_write(const Word (&mapped)[32], u32* words, u32 lane) const {
    u32* next_sparse = sparse_words(words);
    WF_UNROLL for (u32 shift = 0; shift < BITS; shift += 16) {
      if (shift >= n_planes) break;
      // pairs[i] interleaves two bytes of slots i and i + 8; one more permute gives either byte
      // of four slots.
      u32 pairs[16];
      WF_UNROLL for (u32 i = 0; i < 16; i++) {
        u32 slot = i / 8 * 16 + i % 8, half = shift / 32 * 32;
        pairs[i] = __byte_perm(u32(mapped[slot] >> half), u32(mapped[slot + 8] >> half),
                               shift % 32 == 0 ? 0x5140 : 0x7362);
      }
      WF_UNROLL for (u32 first = shift; first < shift + 16; first += 8) {
        if (first >= n_planes) break;
        u32 planes[8];
        WF_UNROLL for (u32 i = 0; i < 8; i++) {
          planes[i] = __byte_perm(pairs[i], pairs[i + 8], first == shift ? 0x5410 : 0x7632);
        }
        transpose_bits(planes);
        WF_UNROLL for (u32 i = 0; i < 8; i++) put(first + i, planes[i], words, next_sparse, lane);
      }
    }
  }

  // Sizes the planes of an untrusted block that has `available` words left. They can be read only
  // if the result's `n_words` is at most that.
  static WF_DEVICE BitPlanes warp_parse(u32 head, const u32* words, u32 available, u32 lane) {
    u32 n_planes = head & 0xff, n_dense = head >> 8, n_masks = n_planes - n_dense;
    if (n_planes > BITS || n_dense > n_planes || n_masks > available) return {0, 0, ~0u};
    u32 n_sparse = 0;
    WF_UNROLL for (u32 first = 0; first < BITS; first += 32) {
      if (first + lane < n_masks) n_sparse += count_ones(words[first + lane]);
    }
    return {n_planes, n_dense, n_masks + n_dense * BRICKS + warp_sum(n_sparse)};
  }

  // Undoes the zigzag on whole planes rather than on values: plane 0 is the sign, and bit k of a
  // residual is plane k + 1 XOR the sign. Each byte then lands with its sign already extended.
  WF_DEVICE void warp_read(const u32* words, Word (&residuals)[32], u32 lane) const {
    const u32* next_sparse = sparse_words(words);
    u32 signs = get(0, words, next_sparse, lane);
    u32 halves[BITS / 32][32];
    WF_UNROLL for (u32 half = 0; half < BITS / 32; half++) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        halves[half][slot] = half == 0 ? 0 : u32(to_signed(halves[0][slot]) >> 31);
      }
      WF_UNROLL for (u32 byte = 0; byte < 4; byte++) {
        u32 first = 32 * half + 8 * byte;
        if (first != 0 && first >= n_planes) break;
        u32 bytes[8];
        WF_UNROLL for (u32 i = 0; i < 8; i++) {
          bytes[i] = get(first + i + 1, words, next_sparse, lane) ^ signs;
        }
        transpose_bits(bytes);
        WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
          u32& so_far = halves[half][slot];
          so_far = permute_bytes(so_far, bytes[slot % 8], extend_with(byte, 4 + slot / 8));
        }
      }
    }
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      residuals[slot] = Word(u64(halves[BITS / 32 - 1][slot]) << 32 | halves[0][slot]);
    }
  }

 private:
  template <class Pointer>
  WF_DEVICE Pointer dense_words(Pointer words) const {
    return words + (n_planes - n_dense);
  }

  template <class Pointer>
  WF_DEVICE Pointer sparse_words(Pointer words) const {
    return dense_words(words) + n_dense * BRICKS;
  }

  WF_DEVICE void put(u32 plane, u32 word, u32* words, u32*& next_sparse, u32 lane) const {
    if (plane < n_dense) {
      if (BRICKS == 32 || lane < BRICKS) (dense_words(words) + lane)[plane * BRICKS] = word;
    } else if (plane < n_planes) {
      u32 stored = __ballot_sync(ALL_LANES, word != 0);
      if (lane == 0) (words - n_dense)[plane] = stored;
      if (word != 0) next_sparse[rank_in(stored, lane)] = word;
      next_sparse += count_ones(stored);
    }
  }

  WF_DEVICE u32 get(u32 plane, const u32* words, const u32*& next_sparse, u32 lane) const {
    u32 word = 0;
    if (plane < n_dense) {
      if (BRICKS == 32 || lane < BRICKS) word = (dense_words(words) + lane)[plane * BRICKS];
    } else if (plane < n_planes) {
      u32 stored = (words - n_dense)[plane];
      if (stored & 1u << lane) word = next_sparse[rank_in(stored, lane)];
      next_sparse += count_ones(stored);
    }
    return word;
  }

  // Transposes four 8 × 8 bit matrices, one in each byte column of `rows`.
  static WF_DEVICE void transpose_bits(u32 (&rows)[8]) {
    WF_UNROLL for (u32 distance = 4; distance > 0; distance /= 2) {
      u32 keep = 0xffffffffu / ((1u << distance) + 1);  // 0x0f0f…, 0x3333…, 0x5555…
      WF_UNROLL for (u32 pair = 0; pair < 4; pair++) {
        u32 row = pair / distance * 2 * distance + pair % distance;
        u32 upper = rows[row], lower = rows[row + distance];
        rows[row] = select_bits(keep, upper, lower << distance);
        rows[row + distance] = select_bits(keep, upper >> distance, lower);
      }
    }
  }

  // The selector that keeps `n_kept` low bytes, then takes byte `source`, then repeats its sign.
  static WF_DEVICE u32 extend_with(u32 n_kept, u32 source) {
    u32 kept = (1u << 4 * n_kept) - 1;
    return (0x3210 & kept) | ((0x8880 + 0x1111 * source) << 4 * n_kept & 0xffff);
  }
};

}  // namespace warpfuse
