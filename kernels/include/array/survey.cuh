// The pass that finds the few least and greatest distinct values of an array. Each warp surveys many
// blocks by itself, and only then does its CTA add what all found to scratch. Order does not matter.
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
    WF_UNROLL for (u32 place = 0; place < SURVEY_DEPTH; place++) {
      // Adding 0 turns −0 into 0.
      const u64 sortable = to_sortable(warpfuse::add(f64(held[place]), 0.0));
      if (held[place] == -Grid::infinite_key() || !raise(shared_end, place, sortable)) return;
    }
  }

 private:
  // Each place keeps the greater of its value and the one that arrives, and hands the lesser on. So
  // every value but the greatest reaches the second place, and so on, however threads interleave.
  // The places before `place` must be greater already. Returns whether a lesser value may still count.
  static WF_DEVICE bool raise(u64* places, u32 place, u64 arriving) {
    // Reading first keeps nearly all threads from queueing for an atomic.
    if (arriving <= load_relaxed(places + SURVEY_DEPTH - 1)) return false;
    WF_NO_UNROLL for (; place < SURVEY_DEPTH && arriving != 0; place++) {
      u64 before = load_relaxed(places + place);
      if (arriving > before) before = atomicMax(places + place, arriving);
      arriving = arriving == before ? 0 : min(arriving, before);
    }
    return true;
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
  using Grid = typename Spec::Grid;
  using Crew = typename Spec::Codec::Crew;
  if constexpr (Grid::IS_FLOAT) {
    const u32 lane = lane_idx(), n_crews = share.n_ctas * Crew::per_cta();
    WarpEnd<Grid> low, high;
    for (u32 idx = share.block_idx<Crew>(); idx < params.n_blocks; idx += n_crews) {
      typename Spec::Word brick[32];
      Spec::Codec::load(BlockOf<Spec>::at(params, buffers.values, idx), buffers, brick);
      warp_survey<Grid>(params, brick, low, high);
    }

    // All CTAs end together, and their accesses to the same words take turns. So each goes there once.
    auto& found = cta_state<WarpEnd<Grid>[MAX_WARPS][2]>();
    auto& own = found[warp_idx()];
    if (lane == 0) own[0] = low, own[1] = high;
    __syncthreads();
    if (threadIdx.x >= 2) return;
    WarpEnd<Grid> end;
    WF_NO_UNROLL for (u32 warp = 0; warp < cta_warps(); warp++) {
      WF_UNROLL for (auto key : found[warp][lane].held) end.add(key);
    }
    end.publish(lane == 0 ? scratch_of(buffers).low_end : scratch_of(buffers).high_end);
  }
}

}  // namespace warpfuse
