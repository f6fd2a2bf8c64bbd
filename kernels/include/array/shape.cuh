// How a warp holds a block: each of its first `Bricks::SIZE` lanes has one brick of 32 slots in
// registers.
#pragma once
#include "ptx.cuh"
#include "warp.cuh"

namespace warpfuse {

constexpr u32 ALL_SLOTS = 0xffffffffu;

struct Position {
  u32 z, y, x;

  WF_DEVICE Position operator+(Position other) const {
    return {z + other.z, y + other.y, x + other.x};
  }
};

template <u32 Z_, u32 Y_, u32 X_>
struct Extents {
  static constexpr u32 Z = Z_, Y = Y_, X = X_, SIZE = Z * Y * X;
  static WF_DEVICE Position position(u32 idx) { return {idx / (Y * X), idx / X % Y, idx % X}; }
  static WF_DEVICE u32 idx(Position at) { return (at.z * Y + at.y) * X + at.x; }
};

// One axis of a block. Along it, a brick has `RUNS` runs of `SLOTS` slots that are `SLOT_STRIDE`
// apart, and the block has `LANES` bricks whose lanes are `LANE_STRIDE` apart.
template <u32 SLOTS_, u32 SLOT_STRIDE_, u32 LANES_, u32 LANE_STRIDE_>
struct Axis {
  static constexpr u32 SLOTS = SLOTS_, SLOT_STRIDE = SLOT_STRIDE_;
  static constexpr u32 LANES = LANES_, LANE_STRIDE = LANE_STRIDE_;
  static constexpr u32 RUNS = SLOTS > 1 ? 32 / SLOTS : 0;

  static WF_DEVICE u32 slot(u32 run, u32 i) {
    return (run / SLOT_STRIDE * SLOTS + i) * SLOT_STRIDE + run % SLOT_STRIDE;
  }

  // The inverse of `slot`.
  static WF_DEVICE u32 run(u32 slot) {
    return slot / (SLOTS * SLOT_STRIDE) * SLOT_STRIDE + slot % SLOT_STRIDE;
  }
  static WF_DEVICE u32 position(u32 slot) { return slot / SLOT_STRIDE % SLOTS; }

  // A bit for each slot of a run.
  static WF_DEVICE u32 slots_of(u32 run) {
    return u32(((1ull << SLOTS * SLOT_STRIDE) - 1) / ((1ull << SLOT_STRIDE) - 1)) << slot(run, 0);
  }

  // How many bricks come before the lane's.
  static WF_DEVICE u32 brick_position(u32 lane) { return lane / LANE_STRIDE % LANES; }

  // The first `n` slots of every run.
  static WF_DEVICE u32 first_slots(u32 n) {
    constexpr u32 EVERY_RUN = u32(0xffffffffull / ((1ull << SLOTS * SLOT_STRIDE) - 1));
    return low_bits(n * SLOT_STRIDE) * EVERY_RUN;
  }

  // The lane's slots at position 0 of the block.
  static WF_DEVICE u32 face(u32 lane) { return brick_position(lane) == 0 ? first_slots(1) : 0; }

  // The lane's slots whose position in the block is below `end`.
  static WF_DEVICE u32 slots_before(u32 end, u32 lane) {
    u32 first = brick_position(lane) * SLOTS;
    return first_slots(min(max(end, first) - first, SLOTS));
  }
};

template <class Block_, class Brick_>
struct BlockShape {
  using Block = Block_;
  using Brick = Brick_;
  using Bricks = Extents<Block::Z / Brick::Z, Block::Y / Brick::Y, Block::X / Brick::X>;
  using AlongX = Axis<Brick::X, 1, Bricks::X, 1>;
  using AlongY = Axis<Brick::Y, Brick::X, Bricks::Y, Bricks::X>;
  using AlongZ = Axis<Brick::Z, Brick::Y * Brick::X, Bricks::Z, Bricks::Y * Bricks::X>;
  static constexpr u32 RANK = Block::Z > 1 ? 3 : Block::Y > 1 ? 2 : 1;

  // The position in the block of one lane's slot.
  static WF_DEVICE Position position(u32 lane, u32 slot) {
    Position brick = Bricks::position(lane), in_brick = Brick::position(slot);
    return {brick.z * Brick::Z + in_brick.z, brick.y * Brick::Y + in_brick.y,
            brick.x * Brick::X + in_brick.x};
  }

  // A bit for each of the lane's slots that lies within `extents` of the block's near corner.
  static WF_DEVICE u32 slots_within(Position extents, u32 lane) {
    u32 slots = AlongX::slots_before(extents.x, lane) & AlongY::slots_before(extents.y, lane) &
                AlongZ::slots_before(extents.z, lane);
    return lane < Bricks::SIZE ? slots : 0;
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

// Sets the slots that are named in `slots` to `value`.
template <class Word>
WF_DEVICE void set_slots(Word (&brick)[32], u32 slots, Word value) {
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    if (slots & 1u << slot) brick[slot] = value;
  }
}

// The slots whose contents pass a test.
template <class Word, class Test>
WF_DEVICE u32 slots_where(const Word (&brick)[32], Test passes) {
  u32 slots = 0;
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
    slots = add_if(passes(brick[slot]), slots, 1u << slot);
  }
  return slots;
}

// What the first of the warp's `slots` holds, by brick and then by slot.
template <class Word>
WF_DEVICE Word warp_first_of(const Word (&brick)[32], u32 slots, u32 lane) {
  // Registers cannot be indexed, so each bit of the slot's number halves the candidates.
  const u32 slot = __ffs(slots) - 1;
  Word left[32];
  WF_UNROLL for (u32 i = 0; i < 32; i++) left[i] = brick[i];
  WF_UNROLL for (u32 bit = 0; bit < 5; bit++) {
    WF_UNROLL for (u32 i = 0; i < 16; i++) {
      const Word even = left[2 * i], odd = left[2 * i + 1];
      left[i] = slot >> bit & 1 ? odd : even;
    }
  }
  const u32 first_lane = __ffs(__ballot_sync(ALL_LANES, slots != 0)) - 1;
  return warp_or(lane == first_lane ? left[0] : Word(0));
}

}  // namespace warpfuse
