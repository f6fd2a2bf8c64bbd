// The codec of `max`, as `launch.cuh` describes. A CTA owns a block. `docs/transform.md` defines its
// words, and the generated `tables.cuh` has the basis and so the shape.
#pragma once
#include "array/transform/decode.cuh"
#include "array/transform/encode.cuh"

namespace warpfuse::transform {

template <class Grid>
struct Codec {
  using Bits = typename Grid::Bits;
  using Block = warpfuse::Block<Shape, Bits>;
  using Crew = CtaCrew;
  using Setup = transform::Setup<Grid>;
  using Encoder = transform::Encoder<Grid>;
  static constexpr u32 STAGE_WORDS = Encoder::STAGE_WORDS, WORKSPACE_BYTES = WORKSPACE_LEN;

  // A raw block is larger than a stage, and comes straight from the array.
  static WF_DEVICE void place(const Frame& frame, u32 block_idx, const u32* stage, u32 n_words,
                              u32* to) {
    const Block block = Block::at(frame.params, frame.buffers.values, block_idx);
    if (n_words < block.raw_words()) return copy_words<N_THREADS, 4>(stage, to, n_words, threadIdx.x);
    Bits* values = reinterpret_cast<Bits*>(to);
    Values<Bits>::for_each(block, [&](Position at, u32, u32 idx) {
      if constexpr (sizeof(Bits) == 8) write_words(to + 2 * idx, block[at]);
      else values[idx] = block[at];
    });
    if constexpr (sizeof(Bits) == 2) {
      if (threadIdx.x == 0 && block.n_values() % 2 == 1) values[block.n_values()] = 0;
    }
  }

  // Other CTAs have work to do while one waits for its values.
  static WF_DEVICE void prefetch(const Params&, const Buffers&, u32, Share) {}

  static WF_DEVICE void load(const Block& block, const Buffers& buffers,
                             typename Grid::Word (&words)[32]) {
    Bits values[32];
    Values<Bits>::load(block, buffers, threadIdx.x, values);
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
