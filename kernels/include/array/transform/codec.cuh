// The codec of `max`, as `launch.cuh` describes. A CTA owns a block. `docs/transform.md` defines its
// words, and the generated `tables.cuh` has the basis and so the shape.
#pragma once
#include "array/transform/decode.cuh"
#include "array/transform/encoder.cuh"

namespace warpfuse::transform {

template <class Grid>
struct Codec {
  using Bits = typename Grid::Bits;
  using Block = warpfuse::Block<Shape, Bits>;
  using Crew = CtaCrew<N_THREADS>;
  using Setup = transform::Setup<Grid>;
  using Encoder = transform::Encoder<Grid>;
  static constexpr u32 STAGE_WORDS = Encoder::STAGE_WORDS, WORKSPACE_BYTES = WORKSPACE_LEN;

  // A raw block that is larger than a stage comes straight from the array.
  static WF_DEVICE void place(const Frame& frame, u32 block_idx, const u32* stage, u32 n_words,
                              u32* to) {
    if (WF_LIKELY(n_words <= STAGE_WORDS)) copy_words<N_THREADS, 1>(stage, to, n_words, threadIdx.x);
    else Encoder::write_raw(Block::at(frame.params, frame.buffers.values, block_idx), to);
  }

  // One warp asks for the block that some CTA will start in a quarter of a round.
  static WF_DEVICE void prefetch(const Params& params, const Buffers& buffers, u32 tile_idx,
                                 Share share) {
#ifndef NO_PF
    constexpr u32 RUN = IS_CUBE ? 16 : 32;
    const u32 block_idx = tile_idx + share.n_ctas / 4;
    if (Team(tile_idx).warp != N_WARPS - 1 || block_idx >= params.n_blocks) return;
    const Block block = Block::at(params, buffers.values, block_idx);
    if (!Values<Bits>::is_regular(block)) return;
    const Bits* next = block.strided(Shape::Block::position(RUN * lane_idx()));
    WF_NO_UNROLL for (u32 i = 0; i < BLOCK_LEN / RUN / 32; i++) {
      warpfuse::prefetch(next);
      next += block.offset_of(Shape::Block::position(RUN * 32));
    }
#endif
  }

  static WF_DEVICE void load(const Block& block, const Buffers& buffers,
                             typename Grid::Word (&words)[32]) {
    Bits values[32];
    Loader<Bits, false>(block, buffers, threadIdx.x).take(values);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) words[slot] = values[slot];
  }

  static WF_DEVICE void decompress(const Frame& frame, u32 block_idx, Share) {
    auto target = [](const Block& block, Position at) { return &block[at]; };
    Decoder<Grid, true, decltype(target)>(frame, block_idx, target);
  }

  template <class Target>
  static WF_DEVICE void decode(const Frame& frame, u32 block_idx, Target target) {
    Decoder<Grid, false, Target>(frame, block_idx, target);
  }
};

}  // namespace warpfuse::transform
