// Compression in one pass over the input.
//
// A block's offset is the sum of all earlier sizes, which no CTA knows when it has just encoded it.
// So persistent CTAs take tiles (a block for each warp) by ticket, publish each tile's size, and
// keep the tile in shared memory while they encode the next. By then the earlier tiles have almost
// always been published, and the CTA adds those since its last tile to a running sum of its own.
//
// A CTA waits only for tiles with lower tickets, whose CTAs are running and publish them before
// they wait for anything later, so the launch ends however CTAs are scheduled.
#pragma once
#include "array/encode.cuh"
#include "array/frame.cuh"

namespace warpfuse {

// One zeroed word of scratch for each tile: | warps that have reported: 8 | words: 24 |.
struct TileSizes {
  static constexpr u32 ONE_WARP = 1 << 24;
  u32* tiles;

  // One lane of every warp calls it, even of a warp that has no block.
  WF_DEVICE void publish(u32 tile_idx, u32 n_words) const {
    atomicAdd(tiles + tile_idx, ONE_WARP | n_words);
  }

  // The whole CTA waits for tiles `from` to `to`. Each thread gets a part of the sum of their
  // sizes.
  WF_DEVICE u64 cta_await(u32 from, u32 to) const {
    u64 sum = 0;
    WF_NO_UNROLL for (u32 idx = from + threadIdx.x; idx < to; idx += blockDim.x) {
      u32 state;
      do state = load_relaxed(tiles + idx);
      while (state / ONE_WARP != cta_warps());
      sum += state % ONE_WARP;
    }
    return sum;
  }
};

// A warp's block of the tile that waits in shared memory.
struct HeldBlock {
  u64 summed_words;  // The size of the first `summed_tiles` tiles.
  u32 summed_tiles;
  u32 tile_idx;
  u32 offset_in_tile;
  u32 n_words;
};

template <class Spec>
struct SinglePassState {
  // What the warps tell each other at a round's barrier. Rounds alternate between two, because a
  // fast warp writes the next while a slow one still reads this.
  struct Exchange {
    u64 earlier_words[MAX_WARPS];
    u32 block_words[MAX_WARPS];
    u32 next_tile;
  };
  Quantiser<typename Spec::Grid> quantiser;
  Exchange exchanges[2];
  HeldBlock held[MAX_WARPS];  // Here rather than in registers, which encoding needs.
};

// Kernel body. Scratch must be zeroed, and each warp has two stages.
template <class Spec>
WF_DEVICE void compress(const Params& params, const Buffers& buffers) {
  constexpr u32 NO_TILE = ~0u, PREFETCHED_TILES = 2;
  auto& state = cta_state<SinglePassState<Spec>>();
  const Frame frame = Frame::to_write(params, buffers);
  const TileSizes sizes{scratch_words(buffers)};
  const u32 lane = lane_idx(), warp = warp_idx(), n_warps = cta_warps();
  auto take_ticket = [&] {
    return threadIdx.x == 0 ? atomicAdd(&scratch_of(buffers).tickets, 1) : 0;
  };

  if (u32 ticket = take_ticket(); threadIdx.x == 0) state.exchanges[1].next_tile = ticket;
  if (lane == 0) state.held[warp] = {0, 0, NO_TILE, 0, 0};
  state.quantiser.cta_prepare(params, buffers);

  for (u32 turn = 0;; turn ^= 1) {
    const u32 tile_idx = warp_uniform(state.exchanges[turn ^ 1].next_tile);
    const bool has_tile = tile_idx * n_warps < params.n_blocks;
    u32 n_words = 0;
    if (u32 block_idx = tile_idx * n_warps + warp; block_idx < params.n_blocks) {
      // Half a round ahead is soon enough to hide DRAM, and late enough to stay in the cache. One
      // tile does it for two, which shares the cost of the addresses.
      if (tile_idx % PREFETCHED_TILES == 0) {
        const u32 ahead = (tile_idx + gridDim.x / 2) / PREFETCHED_TILES;
        Tile<Spec>::template warp_prefetch<PREFETCHED_TILES>(params, buffers,
                                                             ahead * n_warps + warp, lane);
      }
      BlockEncoder<Spec> encoder(params, buffers, state.quantiser, block_idx,
                                 stage_at<Spec>(2 * warp + turn), lane);
      n_words = encoder.n_words();
      if (lane == 0) sizes.publish(tile_idx, n_words);
      encoder.write();
    } else if (has_tile && lane == 0) {
      sizes.publish(tile_idx, 0);
    }

    auto& exchange = state.exchanges[turn];
    HeldBlock held = state.held[warp];
    const u32 ticket = take_ticket(), await_to = held.tile_idx == NO_TILE ? 0 : held.tile_idx;
    const u64 earlier_words = warp_sum(sizes.cta_await(held.summed_tiles, await_to));
    if (lane == 0) {
      exchange.earlier_words[warp] = earlier_words;
      exchange.block_words[warp] = n_words;
      if (warp == 0) exchange.next_tile = ticket;
    }
    __syncthreads();

    held.summed_words += warp_sum(lane < n_warps ? exchange.earlier_words[lane] : 0);
    const u32 offset_in_tile = warp_sum(lane < warp ? exchange.block_words[lane] : 0);
    if (lane == 0) {
      state.held[warp] = {held.summed_words, await_to, tile_idx, offset_in_tile, n_words};
    }

    if (u32 block_idx = held.tile_idx * n_warps + warp; block_idx < params.n_blocks) {
      const Span span{held.summed_words + held.offset_in_tile, held.n_words};
      frame.warp_write_block(block_idx, span, stage_at<Spec>(2 * warp + (turn ^ 1)), lane);
      if (block_idx == params.n_blocks - 1) {
        if (lane == 0) frame.status().fault = 0;
        frame.warp_finish(span.offset + span.n_words, state.quantiser.settled, lane);
      }
    }
    if (!has_tile) return;
    __syncwarp();  // The next round reads what lane 0 held, and reuses the stage.
  }
}

}  // namespace warpfuse
