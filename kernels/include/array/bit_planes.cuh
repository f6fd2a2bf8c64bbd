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
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      Word& residual = residuals[slot];
      residual = residual << 1 ^ Word(to_signed(residual) >> (BITS - 1));
      used |= residual;
    }
    Word used_by_all = warp_and(lane < BRICKS ? used : ~Word(0));
    u32 n_planes = bit_width(warp_or(used));
    u32 n_dense = count_ones(Word(used_by_all & ~(used_by_all + 1)));
    return {n_planes, n_dense, n_planes - n_dense + warp_sum(count_ones(used))};
  }

  WF_DEVICE void warp_write(const Word (&mapped)[32], u32* words, u32 lane) const {
    u32 next_sparse = sparse_at();
    WF_UNROLL for (u32 half = 0; half < BITS; half += 32) {
      WF_NO_UNROLL for (u32 first = half; first < min(n_planes, half + 32); first += 8) {
        // planes[i] starts with the same byte of slots i, i + 8, i + 16 and i + 24.
        u32 planes[8], same_byte = 0x40 + 0x11 * ((first - half) / 8);
        WF_UNROLL for (u32 i = 0; i < 8; i++) {
          auto pair = [&](u32 slot) {
            return permute_bytes(u32(mapped[slot] >> half), u32(mapped[slot + 8] >> half), same_byte);
          };
          planes[i] = permute_bytes(pair(i), pair(i + 16), 0x5410);
        }
        transpose_bits(planes);
        put(first, planes, words, next_sparse, lane);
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
    u32 next_sparse = sparse_at(), signs[1];
    get(0, signs, words, next_sparse, lane);
    u32 halves[BITS / 32][32];
    WF_UNROLL for (u32 half = 0; half < BITS / 32; half++) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        halves[half][slot] = half == 0 ? 0 : u32(to_signed(halves[0][slot]) >> 31);
      }
      WF_NO_UNROLL for (u32 first = 32 * half; first < min(n_planes, 32 * half + 32); first += 8) {
        u32 bytes[8];
        get(first + 1, bytes, words, next_sparse, lane);
        WF_UNROLL for (u32 i = 0; i < 8; i++) bytes[i] ^= signs[0];
        transpose_bits(bytes);
        WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
          u32& so_far = halves[half][slot];
          so_far = permute_bytes(so_far, bytes[slot % 8], extend_with(first / 8 % 4, 4 + slot / 8));
        }
      }
    }
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      residuals[slot] = Word(u64(halves[BITS / 32 - 1][slot]) << 32 | halves[0][slot]);
    }
  }

 private:
  WF_DEVICE u32 dense_at() const { return n_planes - n_dense; }
  WF_DEVICE u32 sparse_at() const { return dense_at() + n_dense * BRICKS; }

  // Stores this lane's words of the planes from `first` on, and moves `next_sparse` past them.
  WF_DEVICE void put(u32 first, const u32 (&planes)[8], u32* words, u32& next_sparse, u32 lane) const {
    i32 dense_end = n_dense - first, end = n_planes - first;
    u32* dense = words + (dense_at() + first * BRICKS + lane);
    WF_UNROLL for (i32 i = 0; i < 8; i++) {
      if (i < dense_end && (BRICKS == 32 || lane < BRICKS)) dense[i * BRICKS] = planes[i];
    }
    WF_UNROLL for (i32 i = 0; i < 8; i++) {
      if (i >= end) break;
      if (i < dense_end) continue;
      u32 stored = __ballot_sync(ALL_LANES, planes[i] != 0);
      if (lane == 0) words[i - dense_end] = stored;
      if (planes[i] != 0) words[next_sparse + rank_in(stored, lane)] = planes[i];
      next_sparse += count_ones(stored);
    }
  }

  // The inverse of `put`. Planes past the last are zero.
  template <u32 N>
  WF_DEVICE void get(u32 first, u32 (&planes)[N], const u32* words, u32& next_sparse, u32 lane) const {
    i32 dense_end = n_dense - first, end = n_planes - first;
    const u32* dense = words + (dense_at() + first * BRICKS + lane);
    WF_UNROLL for (i32 i = 0; i < i32(N); i++) {
      planes[i] = i < dense_end && (BRICKS == 32 || lane < BRICKS) ? dense[i * BRICKS] : 0;
    }
    WF_UNROLL for (i32 i = 0; i < i32(N); i++) {
      if (i >= end) break;
      if (i < dense_end) continue;
      u32 stored = words[i - dense_end];
      if (stored & 1u << lane) planes[i] = words[next_sparse + rank_in(stored, lane)];
      next_sparse += count_ones(stored);
    }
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
