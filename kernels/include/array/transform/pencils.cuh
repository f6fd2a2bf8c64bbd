// How threads share a block. Along each axis, a thread holds 32 *slots*: two pencils of a cube, or one
// of a plane's tile. Shared memory turns the block from one axis to the next.
//
// *Places* count a block's positions by tile, and in row-major order within each. A warp has the same
// 1,024 places along y and along x, so only turning to or from z needs the whole CTA.
#pragma once
#include "array/block.cuh"
#include "array/transform/team.cuh"

namespace warpfuse::transform {

constexpr u32 Z = 0, Y = 1, X = 2;
constexpr bool IS_CUBE = SIDE == 16;
// Values enter and leave along the slowest axis, so that neighbouring lanes have neighbouring values.
constexpr u32 OUTER = IS_CUBE ? Z : Y;
constexpr u32 N_PENCILS = 32 / SIDE;

struct Shape {
  using Block = Extents<IS_CUBE ? 16 : 1, IS_CUBE ? 16 : 64, IS_CUBE ? 16 : 64>;

  static WF_DEVICE Position position(u32 place) {
    if constexpr (IS_CUBE) return Block::position(place);
    else return {0, place / 2048 * 32 + place / 32 % 32, place / 1024 % 2 * 32 + place % 32};
  }

  // The extents of the tile that a warp's places along x are in.
  static WF_DEVICE Position tile_extents(Position block, u32 warp) {
    if constexpr (IS_CUBE) return block;
    auto part = [](u32 extent, u32 start) { return min(max(extent, start) - start, SIDE); };
    return {1, part(block.y, warp / 2 * SIDE), part(block.x, warp % 2 * SIDE)};
  }
};

// The index of a place's number. It moves 16-byte pieces within each 128 bytes, so that no axis has
// bank conflicts. It is linear: the index of `a ^ b` is that of `a` ^ that of `b`.
WF_DEVICE constexpr u32 swizzled(u32 place) { return place ^ (place >> 3 & 28) ^ (place >> 4 & 16); }

template <class T, u32 N>
struct alignas(N * sizeof(T)) Vector {
  T at[N];
};

// A thread's slots along one axis.
template <u32 AXIS>
struct Pencils {
  // The slots that lie side by side, and how far apart their numbers are.
  static constexpr u32 WIDTH = AXIS == X ? 4 : N_PENCILS, APART = AXIS == X ? 1 : SIDE;

  static WF_DEVICE constexpr u32 place(u32 thread, u32 slot) {
    if (AXIS == X) return 32 * thread + slot;
    if (AXIS == Z) return 2 * thread + slot % 16 * 256 + slot / 16;
    if (IS_CUBE) return thread / 8 * 256 + thread % 8 * 2 + slot % 16 * 16 + slot / 16;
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
    return *reinterpret_cast<Vector<f32, N>*>(numbers + (own ^ offset % 128) + offset / 128 * 128);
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

// Moves a thread's slots along the outer axis between the array and its registers.
template <class Bits>
struct Values {
  using Block = warpfuse::Block<Shape, Bits>;
  // Padding loads as this, which is NaN in every type.
  static constexpr Bits NONE = Bits(~0ull);

  static WF_DEVICE Position position(u32 thread, u32 slot) {
    return Shape::position(Pencils<OUTER>::place(thread, slot));
  }

  // The slots that are not padding.
  static WF_DEVICE u32 present(const Block& block, u32 thread) {
    const Position first = position(thread, 0), tile = Shape::tile_extents(block.extents, thread / 32);
    if (!block.contains(first)) return 0;
    const u32 pencil = low_bits(IS_CUBE ? tile.z : tile.y);
    return IS_CUBE && first.x + 1 < tile.x ? pencil * 0x10001 : pencil;
  }

  // Whether each thread's pencils can move side by side, a stride apart.
  static WF_DEVICE bool is_direct(const Block& block, const Buffers& buffers) {
    return block.is_whole() && (IS_CUBE ? buffers.is_aligned : block.params.n_unfolded == 0);
  }

  // The whole warp calls it.
  static WF_DEVICE void load(const Block& block, const Buffers& buffers, u32 thread,
                             Bits (&values)[32]) {
    thread = afresh(thread);
    Position at = position(thread, 0);
    if (is_direct(block, buffers)) {
      const Bits* next = opaque(block.strided(at));
      WF_UNROLL for (u32 i = 0; i < SIDE; i++, next += block.params.strides[OUTER]) {
        const auto vector = *reinterpret_cast<const Vector<Bits, N_PENCILS>*>(next);
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) values[p * SIDE + i] = vector.at[p];
      }
      return;
    }
    // The outer axis is the one that may be folded from several. Each lane finds one position on it.
    (IS_CUBE ? at.z : at.y) += thread % SIDE;
    const Position along{at.z, IS_CUBE ? 0 : at.y, 0}, across{0, IS_CUBE ? at.y : 0, at.x};
    const i64 own_offset = &block[along] - block.origin;
    const Bits* first = block.strided(across);
    const u32 slots = present(block, thread);
    WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
      const Bits* value = first + __shfl_sync(ALL_LANES, own_offset, i);
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++, value += block.params.strides[X]) {
        values[p * SIDE + i] = slots >> (p * SIDE + i) & 1 ? *value : NONE;
      }
    }
  }

  // The block must be direct.
  static WF_DEVICE void store(const Block& block, u32 thread, const Bits (&values)[32]) {
    Bits* next = opaque(block.strided(position(thread, 0)));
    WF_UNROLL for (u32 i = 0; i < SIDE; i++, next += block.params.strides[OUTER]) {
      Vector<Bits, N_PENCILS> vector;
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) vector.at[p] = values[p * SIDE + i];
      *reinterpret_cast<Vector<Bits, N_PENCILS>*>(next) = vector;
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
