// Predictor policies. A policy has two functions that the whole warp calls:
//
//   template <class Code> static WF_DEVICE void forward(Code (&brick)[32], u32 lane);
//   template <class Code> static WF_DEVICE void inverse(Code (&brick)[32], u32 lane);
//
// `forward` turns a block's codes into residuals in place, and `inverse` undoes it. A residual may
// depend only on codes at or before it along every axis, since residuals at padding are dropped.
#pragma once
#include "warp.cuh"

namespace warpfuse {

struct NoPredictor {
  template <class Code>
  static WF_DEVICE void forward(Code (&)[32], u32) {}
  template <class Code>
  static WF_DEVICE void inverse(Code (&)[32], u32) {}
};

// First differences along one axis of a block. Along it, a brick has `SLOTS` slots that are
// `SLOT_STRIDE` apart, and the block has `LANES` bricks whose lanes are `LANE_STRIDE` apart.
template <u32 SLOTS, u32 SLOT_STRIDE, u32 LANES, u32 LANE_STRIDE>
struct AxisDifference {
  static constexpr u32 RUNS = SLOTS * LANES > 1 ? 32 / SLOTS : 0;

  template <class Code>
  static WF_DEVICE void forward(Code (&brick)[32], u32 lane) {
    bool has_neighbour = lane / LANE_STRIDE % LANES != 0;
    WF_UNROLL for (u32 run = 0; run != RUNS; run++) {
      Code neighbour = __shfl_up_sync(ALL_LANES, brick[slot(run, SLOTS - 1)], LANE_STRIDE);
      WF_UNROLL for (u32 i = SLOTS - 1; i != 0; i--) brick[slot(run, i)] -= brick[slot(run, i - 1)];
      if (has_neighbour) brick[slot(run, 0)] -= neighbour;
    }
  }

  template <class Code>
  static WF_DEVICE void inverse(Code (&brick)[32], u32 lane) {
    WF_UNROLL for (u32 run = 0; run != RUNS; run++) {
      Code total = 0;
      WF_UNROLL for (u32 i = 0; i != SLOTS; i++) total += brick[slot(run, i)];
      brick[slot(run, 0)] += warp_exclusive_sum<LANES, LANE_STRIDE>(total, lane);
      WF_UNROLL for (u32 i = 1; i != SLOTS; i++) brick[slot(run, i)] += brick[slot(run, i - 1)];
    }
  }

 private:
  // Slot `i` of one of the brick's runs along the axis.
  static WF_DEVICE u32 slot(u32 run, u32 i) {
    return (run / SLOT_STRIDE * SLOTS + i) * SLOT_STRIDE + run % SLOT_STRIDE;
  }
};

// Differences along every axis that the block spans.
template <class Shape>
struct Lorenzo {
  using Brick = typename Shape::Brick;
  using Bricks = typename Shape::Bricks;
  using AlongX = AxisDifference<Brick::X, 1, Bricks::X, 1>;
  using AlongY = AxisDifference<Brick::Y, Brick::X, Bricks::Y, Bricks::X>;
  using AlongZ = AxisDifference<Brick::Z, Brick::Y * Brick::X, Bricks::Z, Bricks::Y * Bricks::X>;

  template <class Code>
  static WF_DEVICE void forward(Code (&brick)[32], u32 lane) {
    AlongX::forward(brick, lane);
    AlongY::forward(brick, lane);
    AlongZ::forward(brick, lane);
  }

  template <class Code>
  static WF_DEVICE void inverse(Code (&brick)[32], u32 lane) {
    AlongZ::inverse(brick, lane);
    AlongY::inverse(brick, lane);
    AlongX::inverse(brick, lane);
  }
};

}  // namespace warpfuse
