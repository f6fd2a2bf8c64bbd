// The pass that finds the few least and greatest distinct values of an array, in any order.
#pragma once
#include "array/grid.cuh"
#include "array/launch.cuh"
#include "array/tile.cuh"
#include "float.cuh"

namespace warpfuse {

// One end of the survey: the greatest distinct values so far, in falling order. Each is held as a
// `to_sortable` integer, and a place that is still empty holds 0.
struct SurveyEnd {
  u64* held;

  // Whether `value`, or a lesser one, could still belong here. It may wrongly say yes, since it
  // reads from this multiprocessor's cache, which keeps most blocks from queueing at the L2 cache.
  WF_DEVICE bool is_open_to(f64 value) const {
    return to_sortable(value) > load_cached(held + SURVEY_DEPTH - 1);
  }

  // Each place keeps the greater of its value and the one that arrives, and hands the lesser on. So
  // every value but the greatest reaches the second place, and so on, however threads interleave.
  WF_DEVICE void add(f64 value) const {
    u64 arriving = to_sortable(value);
    WF_UNROLL for (u32 place = 0; place < SURVEY_DEPTH; place++) {
      if (arriving == load_cached(held + place)) return;
    }
    WF_NO_UNROLL for (u32 place = 0; place < SURVEY_DEPTH; place++) {
      if (arriving <= load_relaxed(held + SURVEY_DEPTH - 1)) return;
      u64 before = load_relaxed(held + place);
      if (arriving > before) before = atomicMax(held + place, arriving);
      if (arriving == before) return;
      arriving = min(arriving, before);
    }
  }
};

// Kernel body: surveys the finite values that are not fills, into zeroed scratch. A warp takes its
// block's least and greatest value, then those between them, and so on inward. For most blocks the
// first pair already shows that the survey would not change.
template <class Spec>
WF_DEVICE void survey(const Params& params, const Buffers& buffers) {
  using Grid = typename Spec::Grid;
  using Word = typename Spec::Word;
  if constexpr (Grid::IS_FLOAT) {
    using Key = typename Grid::Key;
    const u32 lane = lane_idx(), block_idx = own_block_idx();
    if (block_idx >= params.n_blocks) return;
    auto block = BlockOf<Spec>::at(params, buffers.values, block_idx);
    Word brick[32];
    Tile<Spec>::warp_load(block, buffers.is_aligned, stage_at<Spec>(warp_idx()), brick, lane);
    if (block.n_values() != 32 * 32) {
      constexpr Word NOT_A_NUMBER = typename Spec::Bits(~0ull);
      set_slots(brick, ~Spec::Shape::slots_within(block.extents, lane), NOT_A_NUMBER);
    }

    // Four lanes each offer one value of a pair to one end. The low end holds negations.
    const bool has_high_end = lane % 2 == 0;
    Scratch& scratch = scratch_of(buffers);
    const SurveyEnd end{has_high_end ? scratch.high_end : scratch.low_end};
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
      if (least == below) return;  // No value lies between the last pair.

      const Key key = lane < 2 ? greatest : least;
      const f64 value = add(f64(has_high_end ? key : -key), 0.0);  // Adding 0 turns −0 into 0.
      const bool is_open = lane < 4 && end.is_open_to(value);
      if (!__any_sync(ALL_LANES, is_open)) return;
      if (is_open && !is_declared_fill<Grid>(params, key)) end.add(value);
      above = least;
      below = greatest;
    }
  }
}

}  // namespace warpfuse
