// The codec of `fast` and `tight`, as `launch.cuh` describes. A warp owns a block, and each lane
// holds a brick of it. The spec names its `Grid`, `Predictor`, `Coder`, `Copies` and `Encoder`.
#pragma once
#include "array/checks.cuh"
#include "array/decode.cuh"
#include "array/quantiser.cuh"
#include "array/tile.cuh"

namespace warpfuse {

template <class Spec>
class BrickCodec {
  using Bits = typename Spec::Bits;
  using Word = typename Spec::Word;

 public:
  using Crew = WarpCrew;
  using Setup = Quantiser<typename Spec::Grid>;
  using Encoder = typename Spec::Encoder;
  // A stage holds a raw block.
  static constexpr u32 STAGE_WORDS = Spec::Shape::Block::SIZE * sizeof(Bits) / 4;
  static constexpr u32 WORKSPACE_BYTES = 0;

  static WF_DEVICE void place(const Frame&, u32, const u32* stage, u32 n_words, u32* to) {
    copy_words<32, 4>(stage, to, n_words, lane_idx());
  }

  // Prefetches the tile that will be taken once about half of the CTAs have taken another. That is
  // early enough to hide DRAM's latency, and late enough for the values to stay in the cache. Every
  // other tile prefetches for two, which halves the work of computing addresses.
  static WF_DEVICE void prefetch(const Params& params, const Buffers& buffers, u32 tile_idx,
                                 Share share) {
    constexpr u32 N_TILES = 2;
    if (tile_idx % N_TILES != 0) return;
    const u32 ahead = max(share.n_ctas / 2, N_TILES);
    const u32 batch_idx = (tile_idx + ahead) / N_TILES * cta_warps() + warp_idx();
    Tile<Spec>::template warp_prefetch<N_TILES>(params, buffers, batch_idx, lane_idx());
  }

  static WF_DEVICE void load(const BlockOf<Spec>& block, const Buffers& buffers,
                             Word (&brick)[32]) {
    Tile<Spec>::warp_load(block, buffers.is_aligned, stage_at<Spec>(warp_idx()), brick, lane_idx());
    if (block.n_values() != 32 * 32) {
      const u32 padding = ~Spec::Shape::slots_within(block.extents, lane_idx());
      set_slots(brick, padding, Word(block[{0, 0, 0}]));
    }
  }

  static WF_DEVICE void decompress(const Frame& frame, u32 block_idx, Share share) {
    const u32 lane = lane_idx();
    u32* stage = stage_at<Spec>(warp_idx());
    Bits brick[32];
    const Found found = block_idx < frame.params.n_blocks ? read(frame, block_idx, stage, brick)
                                                          : Found::Nowhere;
    const auto block = BlockOf<Spec>::at(frame.params, frame.buffers.values, block_idx);
    Tile<Spec>::cta_store(block, frame.buffers, share, found == Found::InBricks, brick, lane);
    if (found == Found::InStage) {
      block.warp_for_each(
          lane, [&](Position at, u32 idx) { block[at] = reinterpret_cast<Bits*>(stage)[idx]; });
    }
  }

  template <class Target>
  static WF_DEVICE void decode(const Frame& frame, u32 block_idx, Target target) {
    const auto block = BlockOf<Spec>::at(frame.params, 0, block_idx);
    auto put = [&](Position at, Bits bits) {
      if (Bits* value = target(block, at)) *value = bits;
    };
    u32* stage = stage_at<Spec>(warp_idx());
    Bits brick[32];
    const Found found = read(frame, block_idx, stage, brick);
    if (found == Found::InBricks) {
      Tile<Spec>::warp_scatter(block, stage, brick, lane_idx(), put);
    } else if (found == Found::InStage) {
      block.warp_for_each(
          lane_idx(), [&](Position at, u32 idx) { put(at, reinterpret_cast<Bits*>(stage)[idx]); });
    }
  }

 private:
  // Where a warp has a block's values.
  enum class Found { Nowhere, InStage, InBricks };

  // Finds a block, checks it and decodes it. A raw block's values are left in `stage`. After any
  // other block, the warp is free to write `stage`.
  static WF_DEVICE Found read(const Frame& frame, u32 block_idx, u32* stage, Bits (&brick)[32]) {
    const u32 lane = lane_idx();
    Span span;
    bool is_raw;
    if (!warp_find_block<BlockOf<Spec>>(frame, block_idx, span, is_raw, lane)) {
      return Found::Nowhere;
    }
    constexpr bool IS_LARGE = Spec::Predictor::IS_LOSSLESS || Spec::Grid::IS_POINTWISE;
    if (IS_LARGE) frame.warp_fetch_large(span, stage, lane);
    else frame.warp_fetch(span, stage, lane);
    if (is_raw) return Found::InStage;
    if (warp_decode<Spec>(frame.params, frame.buffers, stage, span.n_words, brick, lane)) {
      __syncwarp();
      return Found::InBricks;
    }
    if (lane == 0) frame.report(FAULT_BLOCK, block_idx);
    return Found::Nowhere;
  }
};

}  // namespace warpfuse
