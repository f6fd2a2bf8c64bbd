// Copies of one block between the array, a swizzled row-major tile in shared memory, and bricks.
#pragma once
#include "array/block.cuh"

namespace warpfuse {

template <class Shape, class Word>
struct BlockCopies {
  using Whole = typename Shape::Block;
  using Strides = const i64 (&)[3];
  static constexpr u32 VECTOR = 16 / sizeof(Word), BRICKS = Shape::Bricks::SIZE;

  // Spreads the vectors that eight neighbouring lanes read at once over all the banks.
  static WF_DEVICE u32 tile_offset(u32 idx) {
    u32 vector = idx / VECTOR, flip;
    if (Whole::Y == 1) flip = idx / 32 & 7;
    else if (Whole::Z == 1) flip = VECTOR == 4 ? 0 : vector >> 3 & 1;
    else flip = VECTOR == 4 ? vector >> 2 & 4 : vector >> 5 & 1;
    return idx ^ flip * VECTOR;
  }

  static WF_DEVICE i64 aligned_offset(Position at, Strides strides) {
    return (Whole::Z > 1 ? at.z * strides[0] : 0) + (Whole::Y > 1 ? at.y * strides[1] : 0) + at.x;
  }
  static WF_DEVICE i64 any_offset(Position at, Strides strides) {
    return (Whole::Z > 1 ? at.z * strides[0] : 0) + (Whole::Y > 1 ? at.y * strides[1] : 0) + at.x * strides[2];
  }
  static WF_DEVICE u32 brick_offset(u32 lane, u32 slot) {
    Position at = Shape::position(lane, slot);
    return tile_offset((at.z * Whole::Y + at.y) * Whole::X + at.x);
  }
  static WF_DEVICE void unpack(uint4 v, u32* w) { w[0] = v.x, w[1] = v.y, w[2] = v.z, w[3] = v.w; }
  static WF_DEVICE void unpack(uint4 v, u64* w) { w[0] = u64(v.y) << 32 | v.x, w[1] = u64(v.w) << 32 | v.z; }
  static WF_DEVICE uint4 pack(const u32* w) { return make_uint4(w[0], w[1], w[2], w[3]); }
  static WF_DEVICE uint4 pack(const u64* w) { return make_uint4(u32(w[0]), u32(w[0] >> 32), u32(w[1]), u32(w[1] >> 32)); }
  static WF_DEVICE bool inside(Position a, Position b, Position extents) {
    return a.z + b.z < extents.z && a.y + b.y < extents.y && a.x + b.x < extents.x;
  }

  static WF_DEVICE void aligned_to_bricks(const Word* array, Word (&brick)[32], u32 lane, Strides strides) {
    array += aligned_offset(Shape::position(lane, 0), strides);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot += VECTOR) {
      unpack(__ldcs(reinterpret_cast<const uint4*>(array + aligned_offset(Shape::Brick::position(slot), strides))), brick + slot);
    }
  }
  static WF_DEVICE void bricks_to_aligned(const Word (&brick)[32], Word* array, u32 lane, Strides strides) {
    array += aligned_offset(Shape::position(lane, 0), strides);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot += VECTOR) {
      __stcs(reinterpret_cast<uint4*>(array + aligned_offset(Shape::Brick::position(slot), strides)), pack(brick + slot));
    }
  }

  static constexpr u32 ROUNDS = (Whole::SIZE / VECTOR + 31) / 32;
  static WF_DEVICE void aligned_to_tile(const Word* array, Word* tile, u32 lane, Strides strides) {
    if (Whole::SIZE < 32 * VECTOR && lane * VECTOR >= Whole::SIZE) return;
    array += aligned_offset(Whole::position(lane * VECTOR), strides);
    uint4 vectors[ROUNDS];
    WF_UNROLL for (u32 i = 0; i < ROUNDS; i++) {
      vectors[i] = __ldcs(reinterpret_cast<const uint4*>(array + aligned_offset(Whole::position(i * 32 * VECTOR), strides)));
    }
    WF_UNROLL for (u32 i = 0; i < ROUNDS; i++) *reinterpret_cast<uint4*>(tile + tile_offset((i * 32 + lane) * VECTOR)) = vectors[i];
  }
  static WF_DEVICE void tile_to_aligned(const Word* tile, Word* array, u32 lane, Strides strides) {
    if (Whole::SIZE < 32 * VECTOR && lane * VECTOR >= Whole::SIZE) return;
    array += aligned_offset(Whole::position(lane * VECTOR), strides);
    WF_UNROLL for (u32 i = 0; i < ROUNDS; i++) {
      __stcs(reinterpret_cast<uint4*>(array + aligned_offset(Whole::position(i * 32 * VECTOR), strides)),
             *reinterpret_cast<const uint4*>(tile + tile_offset((i * 32 + lane) * VECTOR)));
    }
  }

  static WF_DEVICE void clipped_to_tile(const Word* array, Word* tile, u32 lane, Strides strides, Position extents) {
    Position first = Whole::position(lane);
    array += any_offset(first, strides);
    Word values[BRICKS];
    WF_UNROLL for (u32 i = 0; i < BRICKS; i++) {
      Position step = Whole::position(i * 32);
      values[i] = inside(first, step, extents) ? array[any_offset(step, strides)] : 0;
    }
    WF_UNROLL for (u32 i = 0; i < BRICKS; i++) tile[tile_offset(i * 32 + lane)] = values[i];
  }
  static WF_DEVICE void tile_to_clipped(const Word* tile, Word* array, u32 lane, Strides strides, Position extents) {
    Position first = Whole::position(lane);
    array += any_offset(first, strides);
    WF_UNROLL for (u32 i = 0; i < BRICKS; i++) {
      Position step = Whole::position(i * 32);
      Word value = tile[tile_offset(i * 32 + lane)];
      if (inside(first, step, extents)) array[any_offset(step, strides)] = value;
    }
  }

  static WF_DEVICE void tile_to_bricks(const Word* tile, Word (&brick)[32], u32 lane) {
    if (BRICKS < 32 && lane >= BRICKS) return;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot += VECTOR) unpack(*reinterpret_cast<const uint4*>(tile + brick_offset(lane, slot)), brick + slot);
  }
  static WF_DEVICE void bricks_to_tile(const Word (&brick)[32], Word* tile, u32 lane) {
    if (BRICKS < 32 && lane >= BRICKS) return;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot += VECTOR) *reinterpret_cast<uint4*>(tile + brick_offset(lane, slot)) = pack(brick + slot);
  }
};

}  // namespace warpfuse
