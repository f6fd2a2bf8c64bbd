// How threads share a block. A *pencil* is a line of `SIDE` values along one axis. A thread holds
// 32 *slots*: two pencils of a cube, or one of a plane's tile.
//
// *Places* count a block's positions by tile, and in row-major order within each. Pencils along the
// slowest axis are *columns*, and those along the fastest are *rows*. Writing rows to shared memory
// and reading columns turns the axes by one, so every pass of the transform runs the same code.
// That matters: a multiprocessor caches only about 2,000 instructions.
#pragma once
#include "array/shape.cuh"
#include "array/transform/team.cuh"

namespace warpfuse::transform {

constexpr bool IS_CUBE = SIDE == 16;
constexpr u32 N_AXES = IS_CUBE ? 3 : 2, N_PENCILS = 32 / SIDE;
// The places in each of a plane's four tiles.
constexpr u32 TILE_LEN = 32 * 32;
// The bytes in one word from each bank of shared memory.
constexpr u32 BANKS_BYTES = 128;

// A barrier for the threads that share a tile.
WF_DEVICE void sync_tile() { IS_CUBE ? __syncthreads() : __syncwarp(); }

struct Shape {
  using Block = Extents<IS_CUBE ? 16 : 1, IS_CUBE ? 16 : 64, IS_CUBE ? 16 : 64>;

  static WF_DEVICE Position position(u32 place) {
    if constexpr (IS_CUBE) return Block::position(place);
    else return {0, place / (2 * TILE_LEN) * 32 + place / 32 % 32,
                 place / TILE_LEN % 2 * 32 + place % 32};
  }

  // The extents of a warp's tile.
  static WF_DEVICE Position tile_extents(Position block, u32 warp) {
    if constexpr (IS_CUBE) return block;
    auto part = [](u32 extent, u32 start) { return min(max(extent, start) - start, SIDE); };
    return {1, part(block.y, warp / 2 * SIDE), part(block.x, warp % 2 * SIDE)};
  }
};

// Where a place is in `Workspace::numbers`. It permutes 16-byte pieces within each 128 bytes, so
// that rows have no bank conflicts. It is its own inverse, and `swizzled(a ^ b)` is
// `swizzled(a) ^ swizzled(b)`.
WF_DEVICE constexpr u32 swizzled(u32 place) { return place ^ (place >> 3 & 28); }

template <class T, u32 N>
struct alignas(N * sizeof(T)) Vector {
  T at[N];
};

// A thread's slots, as rows or as columns.
template <bool IS_ROW>
struct Pencils {
  // How many slots lie side by side in shared memory, and the step between their slot numbers.
  static constexpr u32 WIDTH = IS_ROW ? 4 : N_PENCILS, APART = IS_ROW ? 1 : SIDE;

  static WF_DEVICE constexpr u32 place(u32 thread, u32 slot) {
    if (IS_ROW) return 32 * thread + slot;
    if (IS_CUBE) return 2 * thread + slot % SIDE * (SIDE * SIDE) + slot / SIDE;
    return thread / 32 * TILE_LEN + thread % 32 + slot * 32;
  }

  u8* const numbers;
  const u32 own;  // In bytes.

  explicit WF_DEVICE Pencils(const Team& team)
      : numbers(reinterpret_cast<u8*>(team.shared.numbers)),
        own(4 * swizzled(place(afresh(team.thread), 0))) {}

  // For a constant `slot`, the multiple of 128 bytes folds into the access. Only the rest of the
  // offset takes an instruction, and slots with the same rest share it.
  template <u32 N = 1>
  WF_DEVICE Vector<f32, N>& at(u32 slot) const {
    const u32 offset = 4 * swizzled(place(0, slot));
    u8* first = flipped(numbers, own, offset % BANKS_BYTES);
    return *reinterpret_cast<Vector<f32, N>*>(first + offset / BANKS_BYTES * BANKS_BYTES);
  }

  // Reads the positions from `first` up to `end` of each pencil.
  WF_DEVICE void get(f32 (&slots)[32], u32 first = 0, u32 end = SIDE) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (slot / APART % WIDTH != 0 || slot % SIDE < first || slot % SIDE >= end) continue;
      const Vector<f32, WIDTH> vector = at<WIDTH>(slot);
      WF_UNROLL for (u32 i = 0; i < WIDTH; i++) slots[slot + i * APART] = vector.at[i];
    }
  }

  WF_DEVICE void put(const f32 (&slots)[32]) const {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (slot / APART % WIDTH != 0) continue;
      Vector<f32, WIDTH> vector;
      WF_UNROLL for (u32 i = 0; i < WIDTH; i++) vector.at[i] = slots[slot + i * APART];
      at<WIDTH>(slot) = vector;
    }
  }
};

using Rows = Pencils<true>;
using Columns = Pencils<false>;

}  // namespace warpfuse::transform
