// Where a block lies in an array whose values are stored as `Bits`.
#pragma once
#include "array/abi.cuh"
#include "array/shape.cuh"

namespace warpfuse {

// The quotient of two numbers below 2^63. `reciprocal` is 2^64 − 1 over the divisor, rounded down.
WF_DEVICE u64 divide(u64 dividend, u64 divisor, u64 reciprocal) {
  u64 estimate = __umul64hi(dividend, reciprocal);  // At most one too small.
  return estimate + (dividend - estimate * divisor >= divisor);
}

// Divides by the number of blocks along `axis` if that is 1 or 2, and by the number of components
// if it is 3.
WF_DEVICE u32 over_count(const Params& params, u32 dividend, u32 axis) {
  return u32(u64(dividend) * params.count_reciprocals[axis - 1] >> params.count_shifts[axis - 1]);
}

// Which component of the array's points a block holds.
WF_DEVICE u32 component_of(const Params& params, u32 block_idx) {
  return block_idx - over_count(params, block_idx, 3) * params.n_components;
}

template <class Shape, class Bits>
struct Block {
  using Whole = typename Shape::Block;

  const Params& params;
  Bits* origin;
  Position place;    // Counted in blocks.
  Position extents;  // Less than `Whole` at the array's far edges.

  static WF_DEVICE Block at(const Params& params, u64 array, u32 block_idx) {
    if (params.n_components != 1) {
      array += params.component_offsets[component_of(params, block_idx)] * sizeof(Bits);
      block_idx = over_count(params, block_idx, 3);
    }
    u32 row = Whole::Y > 1 ? over_count(params, block_idx, 2) : 0;
    u32 layer = Whole::Z > 1 ? over_count(params, row, 1) : 0;
    Position place{layer, row - layer * params.counts[1], block_idx - row * params.counts[2]};
    i64 offset = i64(place.z) * Whole::Z * params.strides[0] +
                 i64(place.y) * Whole::Y * params.strides[1] +
                 i64(place.x) * Whole::X * params.strides[2];
    auto extent = [&](u32 axis, u32 along, u32 whole) {
      return whole > 1 && along == params.counts[axis] - 1 ? params.last_extents[axis] : whole;
    };
    Position extents{extent(0, place.z, Whole::Z), extent(1, place.y, Whole::Y),
                     extent(2, place.x, Whole::X)};
    return {params, reinterpret_cast<Bits*>(array) + offset, place, extents};
  }

  // The words that the last block takes if it is raw. No other raw block takes fewer.
  static WF_DEVICE u32 least_raw_words(const Params& params) {
    const auto [z, y, x] = params.last_extents;
    return Block{params, nullptr, {}, {z, y, x}}.raw_words();
  }

  WF_DEVICE u32 n_values() const { return extents.z * extents.y * extents.x; }
  WF_DEVICE u32 raw_words() const { return (n_values() * sizeof(Bits) + 3) / 4; }
  WF_DEVICE bool is_whole() const { return n_values() == Whole::SIZE; }

  WF_DEVICE bool contains(Position at) const {
    return at.z < extents.z && at.y < extents.y && at.x < extents.x;
  }

  // The number of a position's point in the whole array, in row-major order.
  WF_DEVICE u64 point_idx(Position at) const {
    auto extent = [&](u32 axis, u32 whole) {
      return u64(params.counts[axis] - 1) * whole + params.last_extents[axis];
    };
    u64 z = u64(place.z) * Whole::Z + at.z, y = u64(place.y) * Whole::Y + at.y;
    return (z * extent(1, Whole::Y) + y) * extent(2, Whole::X) + u64(place.x) * Whole::X + at.x;
  }

  // How far a position is from the origin, unless the view has axes with no common stride.
  WF_DEVICE i64 offset_of(Position at) const {
    return at.z * params.strides[0] + at.y * params.strides[1] + at.x * params.strides[2];
  }

  WF_DEVICE Bits* strided(Position at) const { return origin + offset_of(at); }

  // The value at a position that the block `contains`, for any view.
  WF_DEVICE Bits& operator[](Position at) const {
    Bits* value = strided(at);
    u64 folded = Whole::Z > 1   ? u64(place.z) * Whole::Z + at.z
                 : Whole::Y > 1 ? u64(place.y) * Whole::Y + at.y
                                : u64(place.x) * Whole::X + at.x;
    WF_NO_UNROLL for (u32 axis = 0; axis < params.n_unfolded; axis++) {
      u64 extent = params.unfolded_extents[axis];
      u64 rest = divide(folded, extent, params.unfolded_reciprocals[axis]);
      value += i64(folded - rest * extent) * params.unfolded_strides[axis];
      folded = rest;
    }
    return *value;
  }

  // Calls `visit(position, idx)` once for each value, spread over the warp's lanes. `idx`
  // counts the values that are not padding, in row-major order.
  template <class Visit>
  WF_DEVICE void warp_for_each(u32 lane, Visit visit) const {
    WF_NO_UNROLL for (u32 i = lane; i < Whole::SIZE; i += 32) {
      Position at = Whole::position(i);
      if (contains(at)) visit(at, (at.z * extents.y + at.y) * extents.x + at.x);
    }
  }
};

template <class Spec>
using BlockOf = Block<typename Spec::Shape, typename Spec::Bits>;

}  // namespace warpfuse
