// Moves a block between the array and the lanes' bricks, by the best route that the view allows:
//
// - A whole block of an aligned view moves 16 bytes at a time: straight to or from registers if a
//   brick's rows are that wide, and otherwise through `stage`.
// - Any other block of a view with one stride per axis moves through `stage` a value at a time,
//   with neighbouring lanes on neighbouring values.
// - A view whose folded axes have no common stride is gathered or scattered through `stage`.
//
// `codegen` lowers the copies of the first two routes. The whole warp calls each function.
// Padding loads as zero and is never stored.
#pragma once
#include "array/block.cuh"
#include "ptx.cuh"

namespace warpfuse {

template <class Spec>
struct Tile {
  using Word = typename Spec::Word;
  using Shape = typename Spec::Shape;
  using Whole = typename Shape::Block;
  using Copies = typename Spec::Copies;

  // Afterwards `stage` is free for the warp to write.
  static WF_DEVICE void warp_load(const Block<Shape, Word>& block, bool is_aligned, u32* stage,
                                  Word (&brick)[32], u32 lane) {
    Copies copies;
    Word* tile = reinterpret_cast<Word*>(stage);
    const auto [sz, sy, sx] = block.params.strides;
    const auto [nz, ny, nx] = block.extents;
    if (is_aligned && block.is_whole()) {
      if constexpr (Copies::IS_DIRECT) {
        return copies.aligned_to_bricks(block.origin, brick, lane, sz, sy);
      } else {
        copies.aligned_to_tile(block.origin, tile, lane, sz, sy);
      }
    } else if (block.params.n_unfolded == 0) {
      copies.clipped_to_tile(block.origin, tile, lane, sz, sy, sx, nz, ny, nx);
    } else {
      WF_NO_UNROLL for (u32 i = lane; i < Whole::SIZE; i += 32) {
        Position at = Whole::position(i);
        copies.in_tile(tile, i) = block.contains(at) ? block[at] : 0;
      }
    }
    __syncwarp();
    WF_UNROLL for (Word& slot : brick) slot = 0;  // Stays so in lanes that have no brick.
    copies.tile_to_bricks(tile, brick, lane);
    __syncwarp();
  }

  // `stage` must be free for the warp to write.
  static WF_DEVICE void warp_store(const Block<Shape, Word>& block, bool is_aligned, u32* stage,
                                   const Word (&brick)[32], u32 lane) {
    Copies copies;
    Word* tile = reinterpret_cast<Word*>(stage);
    const auto [sz, sy, sx] = block.params.strides;
    const auto [nz, ny, nx] = block.extents;
    bool is_vector = is_aligned && block.is_whole();
    if constexpr (Copies::IS_DIRECT) {
      if (is_vector) return copies.bricks_to_aligned(brick, block.origin, lane, sz, sy);
    }
    copies.bricks_to_tile(brick, tile, lane);
    __syncwarp();
    if (is_vector) {
      if constexpr (!Copies::IS_DIRECT) copies.tile_to_aligned(tile, block.origin, lane, sz, sy);
    } else if (block.params.n_unfolded == 0) {
      copies.tile_to_clipped(tile, block.origin, lane, sz, sy, sx, nz, ny, nx);
    } else {
      block.warp_for_each(lane, [&](Word& value, Position at, u32) {
        value = copies.in_tile(tile, (at.z * Whole::Y + at.y) * Whole::X + at.x);
      });
    }
  }

  // Starts a block, if there is one, on its way to the L2 cache.
  static WF_DEVICE void warp_prefetch(const Params& params, const Buffers& buffers, u32 block_idx,
                                      u32 lane) {
    if (block_idx >= params.n_blocks || params.n_unfolded != 0) return;
    auto block = Block<Shape, Word>::at(params, buffers.values, block_idx);
    if (!block.is_whole()) return;
    constexpr u32 RUN = Whole::X * sizeof(Word) < 128 ? Whole::X : 128 / sizeof(Word);
    WF_UNROLL for (u32 first = 0; first < Whole::SIZE; first += 32 * RUN) {
      Position at = Whole::position((first + lane * RUN) % Whole::SIZE);
      prefetch(block.origin + (at.z * params.strides[0] + at.y * params.strides[1] + at.x * params.strides[2]));
    }
  }
};

}  // namespace warpfuse
