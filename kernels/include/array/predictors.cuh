// Predictor policies turn a block's codes into residuals and an anchor. The whole warp calls:
//
//   warp_forward(brick, anchor, counts, lane)   returns its bits of the block's head; `counts` says
//                                               whether this brick may sway its choices
//   warp_inverse(brick, anchor, head, lane)     returns whether it knows those bits
//
// A policy's `IS_LOSSLESS` says whether its blocks may use the stages in `lossless/`. A policy that
// treats all blocks alike is `Fixed<Transform>`, for a transform with two functions:
//
//   template <class Code> static __device__ void forward(Code (&brick)[32], u32 lane);
//   template <class Code> static __device__ void inverse(Code (&brick)[32], u32 lane);
//
// A residual may depend only on codes at or before it along every axis, since those at padding are
// dropped.
#pragma once
#include "array/abi.cuh"
#include "array/shape.cuh"
#include "ptx.cuh"

namespace warpfuse {

// Takes the block's first slot out, leaving zero.
template <class Code>
WF_DEVICE Code warp_take_anchor(Code (&brick)[32], u32 lane) {
  Code anchor = __shfl_sync(ALL_LANES, brick[0], 0);
  if (lane == 0) brick[0] = 0;
  return anchor;
}

template <class Transform>
struct Fixed {
  static constexpr bool IS_LOSSLESS = false;

  template <class Code>
  static WF_DEVICE u32 warp_forward(Code (&brick)[32], Code& anchor, bool, u32 lane) {
    Transform::forward(brick, lane);
    anchor = warp_take_anchor(brick, lane);
    return 0;
  }

  template <class Code>
  static WF_DEVICE bool warp_inverse(Code (&brick)[32], Code anchor, u32 head, u32 lane) {
    if (lane == 0) brick[0] = anchor;
    Transform::inverse(brick, lane);
    return (head & HEAD_ADAPTIVE) == 0;
  }
};

struct Identity {
  template <class Code>
  static WF_DEVICE void forward(Code (&)[32], u32) {}
  template <class Code>
  static WF_DEVICE void inverse(Code (&)[32], u32) {}
};

// First differences and their running sums, along some `axes` of a block: x is 1, y is 2 and z
// is 4. With `IS_MASKED`, only the runs in `slots` change: all, or those at position 0 of some
// other axes.
template <class Shape, bool IS_MASKED = false>
struct Lorenzo {
  static constexpr u32 ALL_AXES = (1 << Shape::RANK) - 1;

  template <class Code>
  static WF_DEVICE void forward(Code (&brick)[32], u32 lane, u32 axes = ALL_AXES,
                                u32 slots = ALL_SLOTS) {
    if (axes & 1) differences<typename Shape::AlongX>(brick, slots, lane);
    if (axes & 2) differences<typename Shape::AlongY>(brick, slots, lane);
    if (axes & 4) differences<typename Shape::AlongZ>(brick, slots, lane);
  }

  template <class Code>
  static WF_DEVICE void inverse(Code (&brick)[32], u32 lane, u32 axes = ALL_AXES,
                                u32 slots = ALL_SLOTS) {
    if (axes & 4) sums<typename Shape::AlongZ>(brick, slots, lane);
    if (axes & 2) sums<typename Shape::AlongY>(brick, slots, lane);
    if (axes & 1) sums<typename Shape::AlongX>(brick, slots, lane);
  }

 private:
  // 1 if `slots` includes the run, and otherwise 0. Multiplying by it is part of a multiply-add,
  // whereas a condition would cost an instruction for each slot. `select_bits` hides from the
  // compiler that it is one bit, so that it stays a factor. `slots` depends only on which
  // coordinates are 0, so runs that agree in that test the same bit and share the result.
  template <class Axis>
  static WF_DEVICE u32 factor(u32 slots, u32 run) {
    Position at = Shape::Brick::position(Axis::slot(run, 0));
    return select_bits(1, slots >> Shape::Brick::idx({min(at.z, 1u), min(at.y, 1u), min(at.x, 1u)}),
                       0);
  }

  template <class Axis, class Code>
  static WF_DEVICE void differences(Code (&brick)[32], u32 slots, u32 lane) {
    WF_UNROLL for (u32 run = 0; run != Axis::RUNS; run++) {
      Code neighbour =
          __shfl_up_sync(ALL_LANES, brick[Axis::slot(run, Axis::SLOTS - 1)], Axis::LANE_STRIDE);
      Code times = -Code(IS_MASKED ? factor<Axis>(slots, run) : 1);
      WF_UNROLL for (u32 i = Axis::SLOTS - 1; i != 0; i--) {
        brick[Axis::slot(run, i)] += times * brick[Axis::slot(run, i - 1)];
      }
      brick[Axis::slot(run, 0)] += (Axis::brick_position(lane) != 0 ? times : 0) * neighbour;
    }
  }

  template <class Axis, class Code>
  static WF_DEVICE void sums(Code (&brick)[32], u32 slots, u32 lane) {
    WF_UNROLL for (u32 run = 0; run != Axis::RUNS; run++) {
      Code total = 0, times = IS_MASKED ? factor<Axis>(slots, run) : 1;
      WF_UNROLL for (u32 i = 0; i != Axis::SLOTS; i++) total += brick[Axis::slot(run, i)];
      Code before = warp_exclusive_sum<Axis::LANES, Axis::LANE_STRIDE>(total, lane);
      WF_UNROLL for (u32 i = 0; i != Axis::SLOTS; i++) {
        before = brick[Axis::slot(run, i)] += times * before;
      }
    }
  }
};

}  // namespace warpfuse
