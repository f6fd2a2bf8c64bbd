// The pass that finds the few least and greatest distinct values of an array. Each warp surveys
// many blocks by itself, and only then adds what it found to scratch. Order does not matter to
// either.
#pragma once
#include "array/block.cuh"
#include "array/grid.cuh"
#include "array/launch.cuh"
#include "float.cuh"

namespace warpfuse {

// The greatest distinct keys that a warp has seen, in falling order. Every lane has the same.
template <class Grid>
struct WarpEnd {
  using Key = typename Grid::Key;
  Key held[SURVEY_DEPTH];

  WF_DEVICE WarpEnd() {
    WF_UNROLL for (Key& key : held) key = -Grid::infinite_key();
  }

  WF_DEVICE bool is_open_to(Key key) const { return key > held[SURVEY_DEPTH - 1]; }

  WF_DEVICE void add(Key arriving) {
    WF_UNROLL for (Key& key : held) {
      const Key handed_on = arriving == key ? -Grid::infinite_key() : lesser(arriving, key);
      key = greater(arriving, key);
      arriving = handed_on;
    }
  }

  // One lane adds them to an end in scratch, which holds `to_sortable` integers or else 0.
  WF_DEVICE void publish(u64* shared_end) const {
    WF_UNROLL for (Key key : held) {
      // Adding 0 turns −0 into 0.
      if (key > -Grid::infinite_key()) raise(shared_end, to_sortable(warpfuse::add(f64(key), 0.0)));
    }
  }

 private:
  // Each place keeps the greater of its value and the one that arrives, and hands the lesser on. So
  // every value but the greatest reaches the second place, and so on, however threads interleave.
  // Reading first keeps nearly all of them from queueing for an atomic.
  static WF_DEVICE void raise(u64* places, u64 arriving) {
    WF_NO_UNROLL for (u32 place = 0; place < SURVEY_DEPTH; place++) {
      if (arriving <= load_relaxed(places + SURVEY_DEPTH - 1)) return;
      u64 before = load_relaxed(places + place);
      if (arriving > before) before = atomicMax(places + place, arriving);
      if (arriving == before) return;
      arriving = min(arriving, before);
    }
  }
};

// The whole warp takes a block's least and greatest value, then those between them, and so on
// inward. For most blocks the first pair already shows that neither end would change.
template <class Grid>
WF_DEVICE void warp_survey(const Params& params, const typename Grid::Word (&brick)[32],
                           WarpEnd<Grid>& low, WarpEnd<Grid>& high) {
  using Key = typename Grid::Key;
  Key above = -Grid::infinite_key(), below = Grid::infinite_key();
  while (true) {
    Key least = below, greatest = above;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      const Key key = Grid::key_of(brick[slot]);
      if (key > above) least = lesser(least, key);
      if (key < below) greatest = greater(greatest, key);
    }
    least = warp_reduce(least, [](Key a, Key b) { return lesser(a, b); });
    greatest = warp_reduce(greatest, [](Key a, Key b) { return greater(a, b); });
    const bool found_none = least == below;
    if (found_none || !(low.is_open_to(-least) || high.is_open_to(greatest))) return;
    const Key pair[] = {least, greatest};
    WF_UNROLL for (Key key : pair) {
      if (is_declared_fill<Grid>(params, key) || (params.is_padded && key == 0)) continue;
      low.add(-key);
      high.add(key);
    }
    above = least;
    below = greatest;
  }
}

// Kernel body: surveys the finite values that are not fills, into zeroed scratch. The low end holds
// their negations.
template <class Spec>
WF_DEVICE void survey(const Params& params, const Buffers& buffers, Share share) {
  using Bits = typename Spec::Bits;
  if constexpr (Spec::Grid::TAKES_BOUND) {
    using Grid = typename Spec::Grid::Surveyed;
    const u32 lane = lane_idx(), crew_warps = cta_warps() / Spec::Codec::Crew::per_cta();
    constexpr u64 PART_LEN = 32 * 32;  // A brick for each lane.
    const u64 n_dense = params.n_consecutive;
    const u64 n_parts =
        n_dense != 0 ? (n_dense + (PART_LEN - 1)) / PART_LEN : u64(params.n_blocks) * crew_warps;
    WarpEnd<Grid> low, high;
    for (u64 idx = share.cta_idx * cta_warps() + warp_idx(); idx < n_parts;
         idx += share.n_ctas * cta_warps()) {
      typename Spec::Word brick[32];
      if (n_dense != 0) {
        // Dense values are read in memory order, and not by blocks. Warps drift apart in time, so
        // the short rows of their blocks would reach DRAM separately, and it serves those more
        // slowly.
        const Bits* first = global<const Bits>(buffers.values) + PART_LEN * idx + lane;
        const i32 n_left = min(n_dense - PART_LEN * idx, PART_LEN) - lane;
        const Bits padding = Spec::Grid::IS_FLOAT ? Bits(~0ull) : *(first - lane);
        WF_UNROLL for (i32 slot = 0; slot < 32; slot++) {
          brick[slot] = 32 * slot < n_left ? first[32 * slot] : padding;
        }
      } else {
        const auto block = BlockOf<Spec>::at(params, buffers.values, u32(idx / crew_warps));
        Spec::Codec::load(block, buffers, brick);
      }
      warp_survey<Grid>(params, brick, low, high);
    }
    Scratch& scratch = scratch_of(buffers);
    const WarpEnd<Grid> end = lane == 0 ? WarpEnd<Grid>(low) : WarpEnd<Grid>(high);
    if (lane < 2) end.publish(lane == 0 ? scratch.low_end : scratch.high_end);
  }
}

}  // namespace warpfuse
