// Lists of integers that are mostly zero, and what their writer and their reader share.
//
//   | dense runs | sparse entries | round | round | …
//   round: | each run's parameters | each entry's low bits | each entry's quotients, in unary |
//
// A thread takes `N` entries of a round: four in a list of coefficients, and one in the shorter
// lists of corrections and masks.
#pragma once
#include "array/transform/passes.cuh"

namespace warpfuse::transform {

// The index of a word's set bit number `n`, counted from 0. The word must have more than `n` set
// bits.
WF_DEVICE u32 nth_bit(u32 word, u32 n) {
  u32 idx = 0;
  WF_UNROLL for (u32 half = 16; half > 0; half /= 2) {
    const u32 n_below = count_ones(word >> idx & ((1u << half) - 1));
    if (n_below <= n) n -= n_below, idx += half;
  }
  return idx;
}

// The greatest k for which `divisor` × 2^k is at most `dividend`, or else 0.
WF_DEVICE u32 log2_of_ratio(u32 dividend, u32 divisor) {
  const u32 k = max(__clz(divisor) - __clz(dividend), 1);
  return k - (divisor << k > dividend);
}

// Two counts are summed at once as the halves of one word. This is a count of 1 in the high half.
constexpr u32 HIGH_UNIT = 1 << 16;

// The positions of a list. A whole block has 4,096, 32 for each thread. A block at an edge skips
// those that it lacks.
struct Positions {
  const Workspace& shared;
  bool is_whole;
  u32 present = ~0u;  // Which of the thread's 32 exist.
  u32 len = BLOCK_LEN;

  // The whole CTA calls it. It calls `find_present()` only for a block at an edge. It then
  // overwrites tables in the workspace, so any earlier `Positions` can no longer be used.
  template <class FindPresent>
  WF_DEVICE Positions(Team& team, bool is_whole, FindPresent find_present)
      : shared(team.shared), is_whole(is_whole) {
    if (WF_LIKELY(is_whole)) return;
    present = find_present();
    const u32 before = team.scan(count_ones(present), len);
    team.shared.present[team.thread] = present;
    team.shared.before[team.thread] = u16(before);
    __syncthreads();
  }

  // For a block at an edge, these convert between a position and the one that it would have in a
  // whole block.
  WF_DEVICE u32 from_whole(u32 whole) const {
    return shared.before[whole / 32] + rank_in(shared.present[whole / 32], whole % 32);
  }

  WF_DEVICE u32 to_whole(u32 position) const {
    u32 thread = 0;
    WF_NO_UNROLL for (u32 half = N_THREADS / 2; half > 0; half /= 2) {
      if (shared.before[thread + half] <= position) thread += half;
    }
    return 32 * thread + nth_bit(shared.present[thread], position - shared.before[thread]);
  }
};

// Lists take coefficients in *quads* of four neighbours, by rising frequency. `indices` goes from a
// quad's rank in that order to its first index in `Workspace::numbers`. `ranks` goes from a quad's
// first place, divided by 4, to its rank.
struct Quads {
  u16 indices[BLOCK_LEN / 4] = QUAD_PLACES;
  alignas(16) u16 ranks[BLOCK_LEN / 4] = {};

  WF_DEVICE constexpr Quads() {
    for (u32 rank = 0; rank < BLOCK_LEN / 4; rank++) {
      ranks[indices[rank] / 4] = rank;
      indices[rank] = swizzled(indices[rank]);
    }
  }
};
__device__ constexpr Quads QUADS;

// The positions of coefficients, which go by rising frequency.
WF_DEVICE Positions coefficient_positions(Team& team, Position extents, bool is_whole) {
  return Positions(team, is_whole, [&] {
    auto along = [&](u32 extent) {
      const u64 second = IS_CUBE ? 0 : warp_frequencies(max(extent, SIDE) - SIDE, team.lane);
      return second << 32 | warp_frequencies(min(extent, SIDE), team.lane);
    };
    const u64 zs = along(extents.z), ys = along(extents.y), xs = along(extents.x);
    u32 present = 0;
    WF_NO_UNROLL for (u32 quad = 0; quad < 8; quad++) {
      const Position at = Shape::position(swizzled(QUADS.indices[8 * team.thread + quad]));
      if (zs >> at.z & ys >> at.y & 1) present |= u32(xs >> at.x & 15) << 4 * quad;
    }
    return present;
  });
}

// The coefficient at a position of a whole block.
WF_DEVICE f32& coefficient_at(const Team& team, u32 position) {
  return team.shared.numbers[QUADS.indices[position / 4] + position % 4];
}

// The Rice parameters of a run.
struct Run {
  bool is_sparse;
  u32 gap_bits;
  // How many low bits of each code are stored as they are. In a sparse run, mode 0 says that every
  // value is ±1, and so has one low bit and no quotient.
  u32 mode;

  WF_DEVICE u32 value_bits() const { return max(mode, u32(is_sparse)); }
  WF_DEVICE bool has_value_quotients() const { return mode != 0 || !is_sparse; }
  WF_DEVICE u32 n_low_bits() const { return gap_bits + value_bits(); }
  WF_DEVICE u32 n_quotients() const { return is_sparse + has_value_quotients(); }
};

// One round of a list: the `len` entries from number `first` on. The first `n_dense` of them are
// dense.
template <u32 N>
struct Round {
  static constexpr u32 MAX_LEN = N * N_THREADS, MAX_UNARY_BITS = UNARY_BITS * MAX_LEN;
  u32 first, len, n_dense;

  WF_DEVICE Round(u32 first, u32 list_len, u32 list_dense)
      : first(first), len(min(list_len - first, MAX_LEN)),
        n_dense(max(list_dense, first) - first) {}

  // How many of `n` entries from `at` on it has.
  WF_DEVICE u32 n_from(u32 at, u32 n) const { return min(max(len, at) - at, n); }

  // The bits that the parameters of its first runs take.
  WF_DEVICE u32 parameter_bits(u32 n_runs) const {
    return (MODE_BITS + GAP_BITS) * n_runs - GAP_BITS * min(n_runs, n_dense / RUN_LEN);
  }

  WF_DEVICE u32 parameter_bits() const { return parameter_bits((len + RUN_LEN - 1) / RUN_LEN); }
};

}  // namespace warpfuse::transform
