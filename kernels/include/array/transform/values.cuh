// Moves a thread's columns between the array and its registers. Neighbouring lanes have
// neighbouring values.
#pragma once
#include "array/block.cuh"
#include "array/transform/pencils.cuh"

namespace warpfuse::transform {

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
    const Position first = position(thread, 0);
    const Position tile = Shape::tile_extents(block.extents, thread / 32);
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
    if (!IS_CUBE || WF_LIKELY(buffers.is_aligned)) {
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
    if (!IS_CUBE || WF_LIKELY(buffers.is_aligned)) {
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
    // The slowest axis is the one that may be folded from several. Each lane finds one position on
    // it.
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
