// Gives masked positions the codes of valid ones, so that they cost the predictor little and do not
// spoil their neighbours' prediction.
#pragma once
#include "array/shape.cuh"
#include "ptx.cuh"

namespace warpfuse {

// Gives each slot that is not `known` the nearest earlier known code along `Axis`, or else
// `fallback`. Returns the slots that have a code now, not counting the fallback.
template <class Axis, class Code>
WF_DEVICE u32 warp_spread_codes(Code (&brick)[32], u32 known, Code fallback, u32 lane) {
  // One instruction turns several neighbouring bits of a mask into predicates, but only in a loop
  // over slots rather than runs, and only if `afresh` hides how the mask was made.
  known = afresh(known);
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    if (Axis::position(slot) != 0 && !(known & 1u << slot)) {
      brick[slot] = brick[slot - Axis::SLOT_STRIDE];
    }
  }
  u32 reached = known;
  WF_UNROLL for (u32 distance = 1; distance < Axis::SLOTS; distance *= 2) {
    reached |= reached << distance * Axis::SLOT_STRIDE & ~Axis::first_slots(distance);
  }

  // A scan gives the last slot of each run the nearest code in the bricks before it. `ends` has a
  // bit for each such slot that holds a code.
  constexpr u32 LAST = Axis::SLOTS - 1;
  auto earlier = [&](u32 slots, u32 distance) {
    const u32 theirs = __shfl_up_sync(ALL_LANES, slots, distance * Axis::LANE_STRIDE);
    return Axis::brick_position(lane) >= distance ? theirs : 0;
  };
  u32 ends = reached & ~Axis::first_slots(LAST);
  WF_UNROLL for (u32 distance = 1; distance < Axis::LANES - 1; distance *= 2) {
    WF_UNROLL for (u32 run = 0; run != Axis::RUNS; run++) {
      Code& end = brick[Axis::slot(run, LAST)];
      const Code theirs = __shfl_up_sync(ALL_LANES, end, distance * Axis::LANE_STRIDE);
      if (!(ends & 1u << Axis::slot(run, LAST))) end = theirs;
    }
    ends |= earlier(ends, distance);
  }

  const u32 carried = earlier(ends, 1);
  Code incoming[Axis::RUNS];
  WF_UNROLL for (u32 run = 0; run != Axis::RUNS; run++) {
    const u32 end = Axis::slot(run, LAST);
    const Code theirs = __shfl_up_sync(ALL_LANES, brick[end], Axis::LANE_STRIDE);
    incoming[run] = carried & 1u << end ? theirs : fallback;
  }
  reached = afresh(reached);
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    if (!(reached & 1u << slot)) brick[slot] = incoming[Axis::run(slot)];
  }
  const u32 carried_runs = (carried >> LAST * Axis::SLOT_STRIDE) * Axis::slots_of(0);
  return reached | carried_runs;
}

// The whole warp gives a code to every slot that is not `known`.
template <class Shape, class Code>
WF_DEVICE void warp_fill_masked(Code (&brick)[32], u32 known, u32 lane) {
  if (!__any_sync(ALL_LANES, known != 0)) return set_slots(brick, afresh(ALL_SLOTS), Code(0));
  const Code first = warp_first_of(brick, known, lane);
  known = warp_spread_codes<typename Shape::AlongX>(brick, known, first, lane);
  if constexpr (Shape::RANK > 1) {
    warp_spread_codes<typename Shape::AlongY>(brick, known, first, lane);
  }
}

}  // namespace warpfuse
