// How threads share a block. A thread holds 32 *slots*: two pencils of a cube, or one of a plane's tile.
//
// *Places* count a block's positions by tile, and in row-major order within each. Pencils along the
// slowest axis are *columns*, and those along the fastest are *rows*. Writing rows to shared memory and
// reading columns turns the axes by one, so every pass of the transform runs the same code. That
// matters: a multiprocessor caches only about 2,000 instructions.
#pragma once
#include "array/block.cuh"
#include "array/transform/team.cuh"

namespace warpfuse::transform {

#ifndef ALIGNED
#define ALIGNED 0
#endif
constexpr bool IS_CUBE = SIDE == 16;
constexpr u32 N_AXES = IS_CUBE ? 3 : 2, N_PENCILS = 32 / SIDE;

// A barrier for the threads that share a tile.
WF_DEVICE void sync_tile() { IS_CUBE ? __syncthreads() : __syncwarp(); }

struct Shape {
  using Block = Extents<IS_CUBE ? 16 : 1, IS_CUBE ? 16 : 64, IS_CUBE ? 16 : 64>;

  static WF_DEVICE Position position(u32 place) {
    if constexpr (IS_CUBE) return Block::position(place);
    else return {0, place / 2048 * 32 + place / 32 % 32, place / 1024 % 2 * 32 + place % 32};
  }

  // The extents of a warp's tile.
  static WF_DEVICE Position tile_extents(Position block, u32 warp) {
    if constexpr (IS_CUBE) return block;
    auto part = [](u32 extent, u32 start) { return min(max(extent, start) - start, SIDE); };
    return {1, part(block.y, warp / 2 * SIDE), part(block.x, warp % 2 * SIDE)};
  }
};

// The index of a place's number. It moves 16-byte pieces within each 128 bytes, so that rows have no
// bank conflicts. It is its own inverse, and linear: the index of `a ^ b` is that of `a` ^ that of `b`.
WF_DEVICE constexpr u32 swizzled(u32 place) { return place ^ (place >> 3 & 28); }

template <class T, u32 N>
struct alignas(N * sizeof(T)) Vector {
  T at[N];
};

// A thread's slots, as rows or as columns.
template <bool IS_ROW>
struct Pencils {
  // The slots that lie side by side, and how far apart their numbers are.
  static constexpr u32 WIDTH = IS_ROW ? 4 : N_PENCILS, APART = IS_ROW ? 1 : SIDE;

  static WF_DEVICE constexpr u32 place(u32 thread, u32 slot) {
    if (IS_ROW) return 32 * thread + slot;
    if (IS_CUBE) return 2 * thread + slot % 16 * 256 + slot / 16;
    return thread / 32 * 1024 + thread % 32 + slot * 32;
  }

  u8* const numbers;
  const u32 own;  // In bytes.

  explicit WF_DEVICE Pencils(const Team& team)
      : numbers(reinterpret_cast<u8*>(team.shared.numbers)),
        own(4 * swizzled(place(afresh(team.thread), 0))) {}

  // Only the low bits of a constant slot take an instruction, and there are few patterns of those.
  template <u32 N = 1>
  WF_DEVICE Vector<f32, N>& at(u32 slot) const {
    const u32 offset = 4 * swizzled(place(0, slot));
    u8* first = flipped(numbers, own, offset % 128);
    return *reinterpret_cast<Vector<f32, N>*>(first + offset / 128 * 128);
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

// Moves a thread's columns between the array and its registers. Neighbouring lanes have neighbouring
// values.
template <class Bits>
struct Values {
  using Block = warpfuse::Block<Shape, Bits>;
  // Padding loads as this, which is NaN in every type.
  static constexpr Bits NONE = Bits(~0ull);

  static WF_DEVICE Position position(u32 thread, u32 slot) {
    return Shape::position(Columns::place(thread, slot));
  }

  // The slots that are not padding.
  static WF_DEVICE u32 present(const Block& block, u32 thread) {
    const Position first = position(thread, 0), tile = Shape::tile_extents(block.extents, thread / 32);
    if (!block.contains(first)) return 0;
    const u32 pencil = low_bits(IS_CUBE ? tile.z : tile.y);
    return IS_CUBE && first.x + 1 < tile.x ? pencil * 0x10001 : pencil;
  }

  // Whether the block is whole, and the values of a column lie one stride apart.
  static WF_DEVICE bool is_regular(const Block& block) {
    return block.is_whole() && block.params.n_unfolded == 0;
  }

  // Calls `move(i, address)` for each position along the thread's first column of a regular block.
  template <class Move>
  static WF_DEVICE void along_columns(const Block& block, u32 thread, Move move) {
    Bits* next = opaque(block.strided(position(afresh(thread), 0)));
    WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
      move(i, next);
      next = opaque(next + block.params.strides[3 - N_AXES]);
    }
  }

  static WF_DEVICE void load_regular(const Block& block, const Buffers& buffers, u32 thread,
                                     Bits (&values)[32]) {
    if (!IS_CUBE || ALIGNED || WF_LIKELY(buffers.is_aligned)) {
      return along_columns(block, thread, [&](u32 i, const Bits* first) {
        const auto vector = *reinterpret_cast<const Vector<Bits, N_PENCILS>*>(first);
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) values[p * SIDE + i] = vector.at[p];
      });
    }
    along_columns(block, thread, [&](u32 i, const Bits* first) {
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) {
        values[p * SIDE + i] = first[p * block.params.strides[2]];
      }
    });
  }

  static WF_DEVICE void store_regular(const Block& block, const Buffers& buffers, u32 thread,
                                      const Bits (&values)[32]) {
    if (!IS_CUBE || ALIGNED || WF_LIKELY(buffers.is_aligned)) {
      return along_columns(block, thread, [&](u32 i, Bits* first) {
        Vector<Bits, N_PENCILS> vector;
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) vector.at[p] = values[p * SIDE + i];
        *reinterpret_cast<Vector<Bits, N_PENCILS>*>(first) = vector;
      });
    }
    along_columns(block, thread, [&](u32 i, Bits* first) {
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) {
        first[p * block.params.strides[2]] = values[p * SIDE + i];
      }
    });
  }

  // Loads any block. The whole warp calls it.
  static WF_DEVICE void load(const Block& block, u32 thread, Bits (&values)[32]) {
    thread = afresh(thread);
    Position at = position(thread, 0);
    // The slowest axis is the one that may be folded from several. Each lane finds one position on it.
    (IS_CUBE ? at.z : at.y) += thread % SIDE;
    const Position along{at.z, IS_CUBE ? 0 : at.y, 0}, across{0, IS_CUBE ? at.y : 0, at.x};
    const i64 own_offset = &block[along] - block.origin;
    const Bits* first = block.strided(across);
    const u32 slots = present(block, thread);
    WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
      const Bits* value = first + __shfl_sync(ALL_LANES, own_offset, i);
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++, value += block.params.strides[2]) {
        values[p * SIDE + i] = slots >> (p * SIDE + i) & 1 ? *value : NONE;
      }
    }
  }

  // Calls `visit(position, place, idx)` once for each value, spread over the CTA. `idx` counts the
  // values that are not padding, in row-major order.
  template <class Visit>
  static WF_DEVICE void for_each(const Block& block, Visit visit) {
    WF_NO_UNROLL for (u32 place = threadIdx.x; place < BLOCK_LEN; place += N_THREADS) {
      const Position at = Shape::position(place), extents = block.extents;
      if (block.contains(at)) visit(at, place, (at.z * extents.y + at.y) * extents.x + at.x);
    }
  }
};

}  // namespace warpfuse::transform
