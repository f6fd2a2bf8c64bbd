// The `fast` coder policy: bit planes of zigzagged residuals, with all-zero words dropped.
//
//   | a mask of bricks for each sparse plane | plane 0's words | plane 1's words | …
#pragma once
#include "array/abi.cuh"
#include "array/coder.cuh"

namespace warpfuse {

// `IS_FINE` says that residuals mostly have eight bits or more, as in lossless and pointwise specs.
// It affects only the speed.
template <class Word, u32 BRICKS, bool IS_FINE>
struct BitPlanes {
  static constexpr u32 BITS = 8 * sizeof(Word), HEAD_BITS = HEAD_CODER;
  static constexpr bool IS_THOROUGH = false;

  u32 n_planes;
  u32 n_dense;  // In the planes below this, every brick's word is stored and there is no mask.
  u32 n_words;

  WF_DEVICE u32 head() const { return n_planes | n_dense << 8; }

  static WF_DEVICE BitPlanes warp_measure(Word (&residuals)[32], u32 lane) {
    Word used = 0;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      used |= residuals[slot] = zigzag(residuals[slot]);
    }
    return warp_of_bits(used, lane);
  }

  // The same, from the bits that any of the brick's zigzagged residuals has.
  static WF_DEVICE BitPlanes warp_of_bits(Word used, u32 lane) {
    Word used_by_all = warp_and(lane < BRICKS ? used : ~Word(0));
    u32 n_planes = bit_width(warp_or(used));
    u32 n_dense = count_ones(Word(used_by_all & ~(used_by_all + 1)));
    return {n_planes, n_dense, n_planes - n_dense + warp_sum(count_ones(used))};
  }

  WF_DEVICE void warp_write(const Word (&mapped)[32], u32* words, u32 lane) const {
    u32 next = dense_at();
    to_planes(mapped, n_planes,
              [&](u32 first, const u32 (&planes)[8]) { put(first, planes, words, next, lane); });
  }

  static WF_DEVICE BitPlanes warp_parse(u32 head, const u32* words, u32 available, u32 lane) {
    u32 n_planes = head & 0xff, n_dense = head >> 8, n_masks = n_planes - n_dense;
    if (n_planes > BITS || n_dense > n_planes || n_masks > available) return {0, 0, ~0u};
    u32 n_sparse = 0, named = 0;
    WF_UNROLL for (u32 first = 0; first < BITS; first += 32) {
      u32 mask = first + lane < n_masks ? words[first + lane] : 0;
      n_sparse += count_ones(mask);
      named |= mask;
    }
    if (BRICKS < 32 && warp_or(named) > low_bits(BRICKS)) return {0, 0, ~0u};
    return {n_planes, n_dense, n_masks + n_dense * BRICKS + warp_sum(n_sparse)};
  }

  // Undoes the zigzag on whole planes rather than on values: plane 0 is the sign, and bit k of a
  // residual is plane k + 1 XOR the sign.
  WF_DEVICE bool warp_read(const u32* words, Word (&residuals)[32], u32 lane) const {
    u32 next_sparse = sparse_at(), signs[1];
    get(0, signs, words, next_sparse, lane);
    from_planes(residuals, n_planes, [&](u32 first, u32 (&planes)[8]) {
      get(first + 1, planes, words, next_sparse, lane);
      WF_UNROLL for (u32 i = 0; i < 8; i++) planes[i] ^= signs[0];
    });
    return true;
  }

 private:
  // With many planes, it pays to test whether eight in a row are dense, and to read the other
  // planes without branches.
  static constexpr bool HAS_MANY_PLANES = IS_FINE && BRICKS == 32;

  WF_DEVICE u32 dense_at() const { return n_planes - n_dense; }
  WF_DEVICE u32 sparse_at() const { return dense_at() + n_dense * BRICKS; }

  // Stores this lane's words of eight planes from `first` on, and moves `next` past them. A dense
  // plane is laid out like a sparse one in which every word is present, so one loop writes both.
  WF_DEVICE void put(u32 first, const u32 (&planes)[8], u32* words, u32& next, u32 lane) const {
    if (HAS_MANY_PLANES && first + 8 <= n_dense) {
      WF_UNROLL for (u32 i = 0; i < 8; i++) words[next + i * BRICKS + lane] = planes[i];
      next += 8 * BRICKS;
      return;
    }
    // Each of the first eight lanes stores one plane's mask, if that is sparse.
    u32 own_mask = 0;
    WF_UNROLL for (u32 i = 0; i < 8; i++) {
      if (i % 2 == 0 && i != 0 && first + i >= n_planes) break;
      const u32 stored = __ballot_sync(ALL_LANES, planes[i] != 0);
      if (lane == i) own_mask = stored;
      if (planes[i] != 0) words[next + rank_in(stored, lane)] = planes[i];
      next += count_ones(stored);
    }
    const u32 mask_idx = first + lane - n_dense;
    if (lane < 8 && mask_idx < n_planes - n_dense) words[mask_idx] = own_mask;
  }

  // Reads this lane's words of the planes from `first` on, and moves `next_sparse` past the sparse
  // ones. Planes past the last are zero.
  template <u32 N>
  WF_DEVICE void get(u32 first, u32 (&planes)[N], const u32* words, u32& next_sparse,
                     u32 lane) const {
    i32 dense_end = n_dense - first, end = n_planes - first;
    const u32* dense = words + (dense_at() + first * BRICKS + lane);
    if (HAS_MANY_PLANES && N > 1 && dense_end >= i32(N)) {
      WF_UNROLL for (i32 i = 0; i < i32(N); i++) planes[i] = dense[i * BRICKS];
    } else if (HAS_MANY_PLANES && N > 1) {
      const i32 own = i32(lane % N);
      const u32 own_mask = own < dense_end ? ALL_LANES : own < end ? words[own - dense_end] : 0;
      if (dense_end > 0) next_sparse = dense_at() + first * BRICKS;
      WF_UNROLL for (u32 i = 0; i < N; i++) planes[i] = 0;
      WF_UNROLL for (i32 i = 0; i < i32(N); i++) {
        if (i % 2 == 0 && i >= end) break;
        const u32 stored = __shfl_sync(ALL_LANES, own_mask, i);
        if (stored >> lane & 1) planes[i] = words[next_sparse + rank_in(stored, lane)];
        next_sparse += count_ones(stored);
      }
    } else {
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
  }
};

}  // namespace warpfuse
