// Where a block lies in the array. A warp owns a block, and each of its first `Bricks::SIZE` lanes
// holds one brick of 32 slots in registers.
#pragma once
#include "array/abi.cuh"
#include "warp.cuh"

namespace warpfuse {

struct Position {
  u32 z, y, x;
};

template <u32 Z_, u32 Y_, u32 X_>
struct Extents {
  static constexpr u32 Z = Z_, Y = Y_, X = X_, SIZE = Z * Y * X;
  static WF_DEVICE Position position(u32 idx) { return {idx / (Y * X), idx / X % Y, idx % X}; }
};

template <class Block_, class Brick_>
struct BlockShape {
  using Block = Block_;
  using Brick = Brick_;
  using Bricks = Extents<Block::Z / Brick::Z, Block::Y / Brick::Y, Block::X / Brick::X>;

  // The position in the block of one lane's slot.
  static WF_DEVICE Position position(u32 lane, u32 slot) {
    Position brick = Bricks::position(lane), in_brick = Brick::position(slot);
    return {brick.z * Brick::Z + in_brick.z, brick.y * Brick::Y + in_brick.y,
            brick.x * Brick::X + in_brick.x};
  }
};

// Replaces each slot with `change(value, slot)`, for work that is long and seldom needed. Unrolled,
// it would be most of a kernel's code and of its time to compile. A loop cannot index registers, so
// this one works on the first few and then rotates them all.
template <class Word, class Change>
WF_DEVICE void change_slots_compactly(Word (&brick)[32], Change change) {
  constexpr u32 BATCH = 4;
  WF_NO_UNROLL for (u32 first = 0; first < 32; first += BATCH) {
    Word changed[BATCH];
    WF_UNROLL for (u32 i = 0; i < BATCH; i++) changed[i] = change(brick[i], first + i);
    WF_UNROLL for (u32 i = 0; i < 32 - BATCH; i++) brick[i] = brick[i + BATCH];
    WF_UNROLL for (u32 i = 0; i < BATCH; i++) brick[32 - BATCH + i] = changed[i];
  }
}

template <class Shape, class Word>
struct Block {
  using Whole = typename Shape::Block;
  using Brick = typename Shape::Brick;

  const Params& params;
  Word* origin;
  Position in_grid;
  Position extents;  // Less than `Whole` at the array's far edges.

  static WF_DEVICE Block at(const Params& params, u64 array, u32 block_idx) {
    u32 row = Whole::Y > 1 ? quotient(block_idx, params.grid_reciprocals[1]) : 0;
    u32 layer = Whole::Z > 1 ? quotient(row, params.grid_reciprocals[0]) : 0;
    Position in_grid{layer, row - layer * params.grid[1], block_idx - row * params.grid[2]};
    i64 offset = i64(in_grid.z) * Whole::Z * params.strides[0] +
                 i64(in_grid.y) * Whole::Y * params.strides[1] +
                 i64(in_grid.x) * Whole::X * params.strides[2];
    auto extent = [&](u32 axis, u32 along, u32 whole) {
      return whole > 1 && along == params.grid[axis] - 1 ? params.last_extents[axis] : whole;
    };
    Position extents{extent(0, in_grid.z, Whole::Z), extent(1, in_grid.y, Whole::Y),
                     extent(2, in_grid.x, Whole::X)};
    return {params, reinterpret_cast<Word*>(array) + offset, in_grid, extents};
  }

  WF_DEVICE u32 n_values() const { return extents.z * extents.y * extents.x; }
  WF_DEVICE u32 raw_words() const { return n_values() * (sizeof(Word) / 4); }
  WF_DEVICE bool is_whole() const { return n_values() == Whole::SIZE; }

  WF_DEVICE bool contains(Position at) const {
    return at.z < extents.z && at.y < extents.y && at.x < extents.x;
  }

  // A bit for each of the lane's slots that is not padding.
  WF_DEVICE u32 valid_slots(u32 lane) const {
    Position first = Shape::position(lane, 0);
    u32 slots = slots_before<Brick::X, 1>(extents.x, first.x) &
                slots_before<Brick::Y, Brick::X>(extents.y, first.y) &
                slots_before<Brick::Z, Brick::Y * Brick::X>(extents.z, first.z);
    return lane < Shape::Bricks::SIZE ? slots : 0;
  }

  // Where a position lies, unless the view has axes with no common stride.
  WF_DEVICE Word* strided(Position at) const {
    return origin + (at.z * params.strides[0] + at.y * params.strides[1] + at.x * params.strides[2]);
  }

  // The value at a position that the block `contains`, for any view.
  WF_DEVICE Word& operator[](Position at) const {
    Word* value = strided(at);
    u64 folded = Whole::Z > 1   ? u64(in_grid.z) * Whole::Z + at.z
                 : Whole::Y > 1 ? u64(in_grid.y) * Whole::Y + at.y
                                : u64(in_grid.x) * Whole::X + at.x;
    WF_NO_UNROLL for (u32 axis = 0; axis < params.n_unfolded; axis++) {
      // The estimate of the quotient is at most one too small.
      u64 extent = params.unfolded_extents[axis];
      u64 rest = __umul64hi(folded, params.unfolded_reciprocals[axis]);
      rest += folded - rest * extent >= extent;
      value += i64(folded - rest * extent) * params.unfolded_strides[axis];
      folded = rest;
    }
    return *value;
  }

  // Calls `visit(value, position, idx)` once for each value, spread over the warp's lanes. `idx`
  // counts the values that are not padding, in row-major order.
  template <class Visit>
  WF_DEVICE void warp_for_each(u32 lane, Visit visit) const {
    WF_NO_UNROLL for (u32 i = lane; i < Whole::SIZE; i += 32) {
      Position at = Whole::position(i);
      if (contains(at)) visit((*this)[at], at, (at.z * extents.y + at.y) * extents.x + at.x);
    }
  }

 private:
  // `reciprocal` is 2^63 / divisor, rounded up, which is exact for numbers of 31 bits.
  static WF_DEVICE u32 quotient(u32 dividend, u64 reciprocal) {
    return u32(__umul64hi(2 * dividend, reciprocal));
  }

  // The slots whose position along one axis is below `end`. Along it, a brick starts at `first`
  // and has `LENGTH` slots that are `STRIDE` apart.
  template <u32 LENGTH, u32 STRIDE>
  static WF_DEVICE u32 slots_before(u32 end, u32 first) {
    constexpr u32 EVERY_RUN = u32(0xffffffffull / ((1ull << LENGTH * STRIDE) - 1));
    return low_bits(min(max(end, first) - first, LENGTH) * STRIDE) * EVERY_RUN;
  }
};

}  // namespace warpfuse
