// The codec of `max`, as `launch.cuh` describes. A CTA owns a block. `docs/transform.md` defines
// its words, and the generated `tables.cuh` has the basis and so the shape.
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
    if (WF_LIKELY(n_words <= STAGE_WORDS)) {
      copy_words<N_THREADS, 1>(stage, to, n_words, threadIdx.x);
    } else {
      Encoder::write_raw(Block::at(frame.params, frame.buffers.values, block_idx), to);
    }
  }

  // Asking for a later block's values gains nothing: other CTAs have work to do while one waits.
  static WF_DEVICE void prefetch(const Params&, const Buffers&, u32, Share) {}

  static WF_DEVICE void load(const Block& block, const Buffers& buffers,
                             typename Grid::Word (&words)[32]) {
    Bits values[32];
    Values<Bits>::load(block, threadIdx.x, values);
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
