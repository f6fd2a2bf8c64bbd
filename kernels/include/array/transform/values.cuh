// Moves a thread's columns between the array and its registers. Neighbouring lanes have neighbouring
// values.
#pragma once
#include "array/block.cuh"
#include "array/transform/pencils.cuh"

namespace warpfuse::transform {

template <class Bits>
struct Values {
  using Block = warpfuse::Block<Shape, Bits>;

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

  static WF_DEVICE void store_regular(const Block& block, const Buffers& buffers, u32 thread,
                                      const Bits (&values)[32]) {
    Bits* next = opaque(block.strided(position(afresh(thread), 0)));
    if (!IS_CUBE || WF_LIKELY(buffers.is_aligned)) {
      return along_column<SIDE>(block, next, [&](u32 i, Bits* first) {
        Vector<Bits, N_PENCILS> vector;
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) vector.at[p] = values[p * SIDE + i];
        *reinterpret_cast<Vector<Bits, N_PENCILS>*>(first) = vector;
      });
    }
    along_column<SIDE>(block, next, [&](u32 i, Bits* first) {
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) {
        first[p * block.params.strides[2]] = values[p * SIDE + i];
      }
    });
  }

  // Calls `move(i, address)` for `LEN` positions of a regular block's column, from `next` on.
  template <u32 LEN, class Move>
  static WF_DEVICE void along_column(const Block& block, Bits*& next, Move move) {
    WF_UNROLL for (u32 i = 0; i < LEN; i++) {
      move(i, next);
      next = opaque(next + block.params.strides[3 - N_AXES]);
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

// Loads a thread's columns, whole or a part at a time. The whole warp calls every function.
template <class Bits, bool IS_REGULAR>
class Loader {
  using Block = warpfuse::Block<Shape, Bits>;
  // Padding loads as this, which is NaN in every type.
  static constexpr Bits NONE = Bits(~0ull);

 public:
  WF_DEVICE Loader(const Block& block, const Buffers& buffers, u32 thread)
      : block(block), buffers(buffers) {
    thread = afresh(thread);
    Position at = Values<Bits>::position(thread, 0);
    if constexpr (IS_REGULAR) {
      next = opaque(block.strided(at));
    } else {
      // The slowest axis is the one that may be folded from several. Each lane finds one position on it.
      (IS_CUBE ? at.z : at.y) += thread % SIDE;
      offset_of_lane = &block[{at.z, IS_CUBE ? 0 : at.y, 0}] - block.origin;
      next = block.strided({0, IS_CUBE ? at.y : 0, at.x});
      present = Values<Bits>::present(block, thread);
    }
  }

  // Loads the next `LEN` positions of each pencil.
  template <u32 N, u32 LEN = N / N_PENCILS>
  WF_DEVICE void take(Bits (&values)[N]) {
    const i64 apart = block.params.strides[2];
    if constexpr (!IS_REGULAR) {
      WF_UNROLL for (u32 i = 0; i < LEN; i++, n_taken++, present >>= 1) {
        const Bits* value = next + __shfl_sync(ALL_LANES, offset_of_lane, n_taken);
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++, value += apart) {
          values[p * LEN + i] = present >> p * SIDE & 1 ? *value : NONE;
        }
      }
    } else if (!IS_CUBE || WF_LIKELY(buffers.is_aligned)) {
      Values<Bits>::template along_column<LEN>(block, next, [&](u32 i, const Bits* first) {
        const auto vector = *reinterpret_cast<const Vector<Bits, N_PENCILS>*>(first);
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) values[p * LEN + i] = vector.at[p];
      });
    } else {
      Values<Bits>::template along_column<LEN>(block, next, [&](u32 i, const Bits* first) {
        WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) values[p * LEN + i] = first[p * apart];
      });
    }
  }

 private:
  const Block& block;
  const Buffers& buffers;
  Bits* next;
  // These are for a block that is not regular.
  i64 offset_of_lane = 0;
  u32 present = 0, n_taken = 0;
};

}  // namespace warpfuse::transform
