// Gives masked positions the codes of valid ones, so that they cost the predictor little and do not
// spoil their neighbours' prediction.
#pragma once
#include "array/shape.cuh"

namespace warpfuse {

// Gives each slot that is not `known` the nearest earlier known code along `Axis`, or else
// `fallback`. Returns the slots that have a code now, not counting the fallback.
template <class Axis, class Code>
WF_DEVICE u32 warp_spread_codes(Code (&brick)[32], u32 known, Code fallback, u32 lane) {
  u32 reached = known;
  WF_UNROLL for (u32 distance = 1; distance < Axis::SLOTS; distance *= 2) {
    reached |= reached << distance * Axis::SLOT_STRIDE & ~Axis::first_slots(distance);
  }
  constexpr u32 SPAN = Axis::LANES * Axis::LANE_STRIDE;
  constexpr u32 EVERY_BRICK = u32(((1ull << SPAN) - 1) / ((1ull << Axis::LANE_STRIDE) - 1));
  u32 first_lane = lane - Axis::brick_position(lane) * Axis::LANE_STRIDE;
  u32 earlier_lanes = EVERY_BRICK << first_lane & low_bits(lane), carried = 0;

  // This loops over slots rather than runs, so that one instruction can turn several neighbouring
  // bits of `known` into predicates.
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    if (Axis::position(slot) != 0 && !(known & 1u << slot)) {
      brick[slot] = brick[slot - Axis::SLOT_STRIDE];
    }
  }
  Code incoming[Axis::RUNS];
  WF_UNROLL for (u32 run = 0; run != Axis::RUNS; run++) {
    u32 last = Axis::slot(run, Axis::SLOTS - 1);
    u32 sources = __ballot_sync(ALL_LANES, reached & 1u << last) & earlier_lanes;
    Code earlier = __shfl_sync(ALL_LANES, brick[last], (bit_width(sources) - 1) % 32);
    incoming[run] = sources != 0 ? earlier : fallback;
    if (sources != 0) carried |= Axis::slots_of(run);
  }
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    if (!(reached & 1u << slot)) brick[slot] = incoming[Axis::run(slot)];
  }
  return reached | carried;
}

// The whole warp gives a code to every slot that is not `known`.
template <class Shape, class Code>
WF_DEVICE void warp_fill_masked(Code (&brick)[32], u32 known, u32 lane) {
  Code first = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    if (known & 1u << (31 - i)) first = brick[31 - i];
  }
  first = __shfl_sync(ALL_LANES, first, (__ffs(__ballot_sync(ALL_LANES, known != 0)) - 1) & 31);
  known = warp_spread_codes<typename Shape::AlongX>(brick, known, first, lane);
  if constexpr (Shape::RANK > 1) {
    warp_spread_codes<typename Shape::AlongY>(brick, known, first, lane);
  }
}

}  // namespace warpfuse
