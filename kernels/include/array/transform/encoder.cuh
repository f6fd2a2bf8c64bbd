// The encoder that the kernel bodies see. The whole CTA calls every function.
#pragma once
#include "array/transform/encode.cuh"

namespace warpfuse::transform {

template <class Grid>
class Encoder {
  using Bits = typename Grid::Bits;
  using Block = warpfuse::Block<Shape, Bits>;

 public:
  static constexpr u32 STAGE_WORDS = Attempt<Grid, true>::STAGE_WORDS;

  // It writes `stage` only after a barrier. A raw block that does not fit a stage is left in the
  // array, from where `Codec::place` copies it.
  WF_DEVICE Encoder(const Params& params, const Buffers& buffers, const Setup<Grid>& setup,
                    u32 block_idx, u32* stage) {
    Team team(block_idx);
    const Block block = Block::at(params, buffers.values, block_idx);
    size = NOT_PLAIN;
    if (Values<Bits>::is_regular(block)) {
      using Whole = Shape::Block;
      const Block whole{params, opaque(block.origin), {}, {Whole::Z, Whole::Y, Whole::X}};
      size = Attempt<Grid, true>(whole, buffers, setup, team).encode(stage);
    }
    if (WF_LIKELY(size < BLOCK_LEN * sizeof(Bits) / 4)) return;

    // Finding the block again keeps it out of the plain attempt's registers.
    const Block again = Block::at(params, buffers.values, afresh(block_idx));
    if (size == NOT_PLAIN) size = Attempt<Grid, false>(again, buffers, setup, team).encode(stage);
    size = min(size, again.raw_words());
    if (size == again.raw_words() && size <= STAGE_WORDS) {
      __syncthreads();
      write_raw(again, stage);
    }
  }

  WF_DEVICE u32 n_words() const { return size; }

  // The words are written already. This makes them visible to the whole CTA.
  WF_DEVICE void write() const { __syncthreads(); }

  static WF_DEVICE void write_raw(const Block& block, u32* to) {
    Bits* values = reinterpret_cast<Bits*>(to);
    Values<Bits>::for_each(block, [&](Position at, u32, u32 idx) {
      if constexpr (sizeof(Bits) == 8) write_words(to + 2 * idx, block[at]);
      else values[idx] = block[at];
    });
    if constexpr (sizeof(Bits) == 2) {
      if (threadIdx.x == 0 && block.n_values() % 2 == 1) values[block.n_values()] = 0;
    }
  }

 private:
  u32 size;
};

}  // namespace warpfuse::transform
