// Compression in one pass over the input.
//
// A block's offset is the sum of all earlier sizes, which no CTA knows when it has just encoded it.
// So persistent CTAs take tiles (a block for each crew) by ticket, publish each tile's size, and
// keep the tile in shared memory while they encode the next. By then the earlier tiles have almost
// always been published, and the CTA adds those since its last tile to a running sum of its own.
//
// A CTA waits only for tiles with lower tickets, whose CTAs are running and publish them before
// they wait for anything later, so the launch ends however CTAs are scheduled.
#pragma once
#include "array/frame.cuh"
#include "array/launch.cuh"

namespace warpfuse {

// One zeroed word of scratch for each tile: | crews that have reported: 8 | words: 24 |.
template <class Crew>
struct TileSizes {
  static constexpr u32 ONE_CREW = 1 << 24;
  u32* tiles;

  // One thread of every crew calls it, even of a crew that has no block.
  WF_DEVICE void publish(u32 tile_idx, u32 n_words) const {
    atomicAdd(tiles + tile_idx, ONE_CREW | n_words);
  }

  // The whole CTA waits for tiles `from` to `to`. Each thread gets a part of the sum of their
  // sizes.
  WF_DEVICE u64 cta_await(u32 from, u32 to) const {
    // A thread polls several tiles at once, so that the latencies of the loads overlap.
    constexpr u32 BATCH = Crew::AWAITED_AT_ONCE;
    const u32 complete = Crew::per_cta() * ONE_CREW, n_threads = Crew::cta_threads();
    u64 sum = 0;
    WF_NO_UNROLL for (u32 first = from + threadIdx.x; first < to; first += BATCH * n_threads) {
      u32 states;
      do {
        states = load_relaxed(tiles + first);
        WF_UNROLL for (u32 i = 1; i < BATCH; i++) {
          states +=
              i * n_threads < to - first ? load_relaxed(tiles + first + i * n_threads) : complete;
        }
      } while (states < BATCH * complete);
      sum += states % ONE_CREW;
    }
    return sum;
  }
};

// A crew's block of the tile that waits in shared memory. Each of its warps has a copy.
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
  typename Spec::Codec::Setup setup;
  Exchange exchanges[2];
  HeldBlock held[MAX_WARPS];  // Here rather than in registers, which encoding needs.
};

// Kernel body. Scratch must be zeroed, and each crew has two stages.
template <class Spec>
WF_DEVICE void compress(const Params& params, const Buffers& buffers, Share share) {
  using Codec = typename Spec::Codec;
  using Crew = typename Codec::Crew;
  constexpr u32 NO_TILE = ~0u;
  auto& state = cta_state<SinglePassState<Spec>>();
  const Frame frame = Frame::to_write(params, buffers);
  const TileSizes<Crew> sizes{scratch_words(buffers)};
  const u32 lane = lane_idx(), warp = warp_idx(), n_warps = cta_warps();
  const u32 crew = Crew::idx(), n_crews = Crew::per_cta();
  auto take_ticket = [&] {
    return threadIdx.x == 0 ? atomicAdd(&scratch_of(buffers).tickets, 1) : 0;
  };

  if (u32 ticket = take_ticket(); threadIdx.x == 0) state.exchanges[1].next_tile = ticket;
  if (lane == 0) state.held[warp] = {0, 0, NO_TILE, 0, 0};
  state.setup.cta_prepare(params, buffers);

  for (u32 turn = 0;; turn ^= 1) {
    const u32 tile_idx = warp_uniform(state.exchanges[turn ^ 1].next_tile);
    const bool has_tile = tile_idx * n_crews < params.n_blocks;
    u32 n_words = 0;
    if (u32 block_idx = tile_idx * n_crews + crew; block_idx < params.n_blocks) {
      Codec::prefetch(params, buffers, tile_idx, share);
      typename Codec::Encoder encoder(params, buffers, state.setup, block_idx,
                                      stage_at<Spec>(2 * crew + turn));
      n_words = encoder.n_words();
      if (Crew::is_first_thread()) sizes.publish(tile_idx, n_words);
      encoder.write();
      if (Crew::IS_CTA && n_words == 0 && !frame.index().needs_offset(block_idx)) {
        // An empty block needs no offset. So the CTA takes another tile without waiting for earlier
        // sizes, and the tile that it already holds stays in the other stage.
        if (const u32 ticket = take_ticket(); threadIdx.x == 0) {
          frame.index().size(block_idx) = 0;
          state.exchanges[turn ^ 1].next_tile = ticket;
        }
        __syncthreads();
        turn ^= 1;
        continue;
      }
    } else if (has_tile && Crew::is_first_thread()) {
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
    const u32 offset_in_tile = warp_sum(lane < crew ? exchange.block_words[lane] : 0);
    if (lane == 0) {
      state.held[warp] = {held.summed_words, await_to, tile_idx, offset_in_tile, n_words};
    }

    if (u32 block_idx = held.tile_idx * n_crews + crew; block_idx < params.n_blocks) {
      const Span span{held.summed_words + held.offset_in_tile, held.n_words};
      frame.write_block<Codec>(block_idx, span, stage_at<Spec>(2 * crew + (turn ^ 1)));
      if (block_idx == params.n_blocks - 1 && Crew::is_first_warp()) {
        if (lane == 0) frame.status().fault = 0;
        frame.warp_finish(span.offset + span.n_words, state.setup.settled, lane);
      }
    }
    if (!has_tile) return;
    __syncwarp();  // The next round reads what lane 0 held, and reuses the stage.
  }
}

}  // namespace warpfuse
