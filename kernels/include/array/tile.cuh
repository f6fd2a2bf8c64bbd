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
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = 0;  // For lanes with no brick.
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

  // Starts a block's worth of the array on its way to the L2 cache. Blocks with short rows are
  // taken in groups, a slice of each at a time, because DRAM serves long runs much faster. The calls
  // for all blocks of a group cover it between them.
  static WF_DEVICE void warp_prefetch(const Params& params, const Buffers& buffers, u32 block_idx,
                                      u32 lane) {
    constexpr u32 GROUP = Whole::Z > 1 ? 16 : 1, RUN = Whole::X * sizeof(Word) < 128 ? Whole::X : 128 / sizeof(Word);
    u32 first = 32 * (block_idx % GROUP * (32 / GROUP) + lane / GROUP);
    block_idx = block_idx / GROUP * GROUP + lane % GROUP;
    if (block_idx >= params.n_blocks || params.n_unfolded != 0) return;
    auto block = Block<Shape, Word>::at(params, buffers.values, block_idx);
    if (!block.is_whole() || first >= Whole::SIZE) return;
    WF_UNROLL for (u32 i = 0; i < 32; i += RUN) prefetch(block.strided(Whole::position(first + i)));
  }

  // The whole CTA calls it before its warps store the blocks from `block_idx - warp` on.
  //
  // If a row of a block starts inside a 32-byte sector, two warps each write part of that sector,
  // and the L2 cache reads the rest from DRAM when it gets the first part. Writing the sector whole
  // beforehand spares that read, which makes cubes of an odd shape 1.7 times as fast on an H100.
  static WF_DEVICE void cta_claim_sectors(const Params& params, const Buffers& buffers,
                                          u32 block_idx, u32 warp, u32 lane) {
    constexpr u32 SECTOR = 32, N_ROWS = Whole::Z * Whole::Y;
    const auto [sz, sy, sx] = params.strides;
    bool splits_sectors = (buffers.values | (sz | sy) * sizeof(Word)) % SECTOR != 0;
    if (N_ROWS == 1 || sx != 1 || params.n_unfolded != 0 || !splits_sectors) return;
    if (warp != 0 && block_idx < params.n_blocks) {
      auto block = Block<Shape, Word>::at(params, buffers.values, block_idx);
      // Both this block and the one to its left then have all their rows, and are the CTA's.
      if (block.in_grid.x != 0 && block.is_whole()) {
        WF_UNROLL for (u32 row = 0; row < N_ROWS; row += 16) {
          u64 start = u64(block.strided(Whole::position((row + lane / 2) * Whole::X)));
          uint4* sector = reinterpret_cast<uint4*>(start / SECTOR * SECTOR);
          if (start % SECTOR != 0) sector[lane % 2] = make_uint4(0, 0, 0, 0);
        }
      }
    }
    __syncthreads();
  }
};

}  // namespace warpfuse
