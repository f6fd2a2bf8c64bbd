// Moves a block between the array and the lanes' bricks, by the best route that the view allows:
//
// - A whole block of an aligned view moves 16 bytes at a time: straight to or from registers if a
//   brick's rows are that wide, and otherwise through `stage`.
// - Any other block of a view with one stride per axis moves through `stage` a value at a time,
//   with neighbouring lanes on neighbouring values.
// - A view whose folded axes have no common stride is gathered or scattered through `stage`.
//
// `codegen` lowers the copies of the first two routes. The whole warp calls each `warp_` function.
// Padding loads as zero and is never stored.
#pragma once
#include "array/block.cuh"
#include "array/launch.cuh"
#include "ptx.cuh"

namespace warpfuse {

template <class Spec>
struct Tile {
  using Bits = typename Spec::Bits;
  using Word = typename Spec::Word;
  using Shape = typename Spec::Shape;
  using Whole = typename Shape::Block;
  using Copies = typename Spec::Copies;

  // A narrow value goes in the low bits of its slot. Afterwards `stage` is free for the warp to
  // write.
  static WF_DEVICE void warp_load(const BlockOf<Spec>& block, bool is_aligned, u32* stage,
                                  Word (&brick)[32], u32 lane) {
    if constexpr (sizeof(Bits) == sizeof(Word)) {
      warp_load_bits(block, is_aligned, stage, brick, lane);
    } else {
      Bits narrow[32];
      warp_load_bits(block, is_aligned, stage, narrow, lane);
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = narrow[slot];
    }
  }

  static WF_DEVICE void warp_load_bits(const BlockOf<Spec>& block, bool is_aligned, u32* stage,
                                       Bits (&brick)[32], u32 lane) {
    Copies copies;
    Bits* tile = reinterpret_cast<Bits*>(stage);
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

  // The whole CTA calls it, to store the blocks of the warps that have bricks. Their stages must be
  // free for them to write, and the CTA's state too.
  static WF_DEVICE void cta_store(const BlockOf<Spec>& block, const Buffers& buffers, Share share,
                                  bool has_bricks, const Bits (&brick)[32], u32 lane) {
    Copies copies;
    const u32 warp = warp_idx();
    const auto [sz, sy, sx] = block.params.strides;
    const bool is_vector = has_bricks && buffers.is_aligned && block.is_whole();
    const bool is_clipped = has_bricks && !is_vector && block.params.n_unfolded == 0;
    if (is_clipped || (is_vector && !Copies::IS_DIRECT)) {
      copies.bricks_to_tile(brick, tile_of(warp), lane);
    }
    auto& are_clipped = cta_state<bool[MAX_WARPS]>();
    if (lane == 0) are_clipped[warp] = is_clipped;
    // Neighbouring blocks then store their short rows at one time, and DRAM gets longer runs.
    if (Shape::RANK > 1 || block.params.n_components != 1) __syncthreads();
    else __syncwarp();

    if (is_vector) {
      if constexpr (Copies::IS_DIRECT) copies.bricks_to_aligned(brick, block.origin, lane, sz, sy);
      else copies.tile_to_aligned(tile_of(warp), block.origin, lane, sz, sy);
    } else if (has_bricks && !is_clipped) {
      warp_scatter(block, stage_at<Spec>(warp), brick, lane,
                   [&](Position at, Bits bits) { block[at] = bits; });
    }
    warp_store_clipped(block.params, buffers, share, are_clipped, warp, lane);
  }

  // Stores one block with no help from other warps. `stage` must be free for the warp to write.
  static WF_DEVICE void warp_store(const BlockOf<Spec>& block, bool is_aligned, u32* stage,
                                   const Bits (&brick)[32], u32 lane) {
    static_assert(!Copies::IS_DIRECT, "only narrow values need it");
    if (block.params.n_unfolded != 0) {
      return warp_scatter(block, stage, brick, lane,
                          [&](Position at, Bits bits) { block[at] = bits; });
    }
    Copies copies;
    Bits* tile = reinterpret_cast<Bits*>(stage);
    copies.bricks_to_tile(brick, tile, lane);
    __syncwarp();
    const auto [sz, sy, sx] = block.params.strides;
    if (is_aligned && block.is_whole()) copies.tile_to_aligned(tile, block.origin, lane, sz, sy);
    else store_slab(block, tile, lane / SLAB_LANES, lane % SLAB_LANES);
  }

  // Calls `put(position, bits)` for each value. `stage` must be free for the warp to write.
  template <class Put>
  static WF_DEVICE void warp_scatter(const BlockOf<Spec>& block, u32* stage,
                                     const Bits (&brick)[32], u32 lane, Put put) {
    Copies copies;
    Bits* tile = reinterpret_cast<Bits*>(stage);
    copies.bricks_to_tile(brick, tile, lane);
    __syncwarp();
    block.warp_for_each(lane,
                        [&](Position at, u32) { put(at, copies.in_tile(tile, Whole::idx(at))); });
  }

  // Prefetches as many values as BATCH blocks have into the L2 cache. DRAM serves long runs much
  // faster than short ones, and a cube's rows are short. So cubes are taken in groups of 16
  // neighbours, and each call fetches one slice of all of them. The calls for a group's batches
  // cover it between them.
  template <u32 BATCH>
  static WF_DEVICE void warp_prefetch(const Params& params, const Buffers& buffers, u32 batch_idx,
                                      u32 lane) {
    constexpr u32 GROUP = Whole::Z > 1 ? 16 : BATCH, N_CALLS = GROUP / BATCH;
    constexpr u32 LINE = 128 / sizeof(Bits), RUN = Whole::X < LINE ? Whole::X : LINE;
    const u32 first = 32 * BATCH * (batch_idx % N_CALLS * (32 / GROUP) + lane / GROUP);
    const u32 block_idx = batch_idx / N_CALLS * GROUP + lane % GROUP;
    if (block_idx >= params.n_blocks || params.n_unfolded != 0) return;
    const auto block = BlockOf<Spec>::at(params, buffers.values, block_idx);
    if (!block.is_whole() || first >= Whole::SIZE) return;
    const Bits* slice = block.strided(Whole::position(first));
    // The blocks of components that lie side by side share their lines, so each takes other ones.
    if (params.n_components != 1 && params.strides[2] == params.n_components) {
      slice += (RUN - 1) * component_of(params, block_idx);
    }
    WF_UNROLL for (u32 i = 0; i < 32 * BATCH && i < Whole::SIZE; i += RUN) {
      prefetch(slice + block.offset_of(Whole::position(i)));
    }
  }

 private:
  static constexpr u32 SLAB_LANES = 32 / Copies::N_SLABS;

  static WF_DEVICE Bits* tile_of(u32 warp) { return reinterpret_cast<Bits*>(stage_at<Spec>(warp)); }

  // Each block is cut along z into `Copies::N_SLABS` slabs, and that many neighbouring warps each
  // store one slab of all their blocks. Rows of neighbouring blocks then join up. That matters
  // because the L2 cache must read a sector from DRAM if a store covers only a part of it.
  //
  // For the same reason, if the warps hold components of the same points, neighbouring threads
  // store the values of neighbouring warps.
  static WF_DEVICE void warp_store_clipped(const Params& params, const Buffers& buffers,
                                           Share share, const bool* are_clipped, u32 warp,
                                           u32 lane) {
    constexpr u32 N = Copies::N_SLABS;
    u32 owner = warp / N * N + lane / SLAB_LANES;
    u32 thread = warp % N * SLAB_LANES + lane % SLAB_LANES;
    if (params.n_components != 1) {
      owner = threadIdx.x % cta_warps(), thread = threadIdx.x / cta_warps();
    }
    if (!are_clipped[owner]) return;
    const u32 block_idx = share.cta_idx * cta_warps() + owner;
    const auto block = BlockOf<Spec>::at(params, buffers.values, block_idx);
    store_slab(block, tile_of(owner), thread / SLAB_LANES, thread % SLAB_LANES);
  }

  // `SLAB_LANES` threads call it.
  static WF_DEVICE void store_slab(const BlockOf<Spec>& block, Bits* tile, u32 slab_idx,
                                   u32 thread) {
    const u32 z = slab_idx * (Whole::Z / Copies::N_SLABS);
    const auto [sz, sy, sx] = block.params.strides;
    const auto [nz, ny, nx] = block.extents;
    if (z >= nz) return;
    Copies().tile_to_clipped(tile + Whole::idx({z, 0, 0}), block.strided({z, 0, 0}), thread,
                             sz, sy, sx, nz - z, ny, nx);
  }
};

}  // namespace warpfuse
