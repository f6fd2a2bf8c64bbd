// Decodes one block of an untrusted frame: code, predictor, grid, store. The whole warp calls every
// function. `stage` is the warp's own shared memory, as large as a raw block.
#pragma once
#include "array/exceptions.cuh"
#include "array/grid.cuh"
#include "array/tile.cuh"

namespace warpfuse {

// Turns the `n_words` of a coded or empty block in `stage` into values. Returns whether they are
// well formed, and reads nothing past them either way.
template <class Spec, class Word = typename Spec::Word>
WF_DEVICE bool warp_decode_words(const u32* stage, u32 n_words, f64 bound, Word (&brick)[32],
                                 u32 lane) {
  constexpr u32 PLANES_AT = 1 + sizeof(Word) / 4;
  if (n_words != 0 && n_words < PLANES_AT) return false;
  u32 head = n_words != 0 ? stage[0] : 0;
  Word anchor = n_words != 0 ? read_words<Word>(stage + 1) : 0;
  u32 available = max(n_words, PLANES_AT) - PLANES_AT;

  auto coder = Spec::Coder::warp_parse(head & HEAD_CODER, stage + PLANES_AT, available, lane);
  if ((head & HEAD_RESERVED) != 0 || coder.n_words > available) return false;
  coder.warp_read(stage + PLANES_AT, brick, lane);
  if (lane == 0) brick[0] = anchor;
  Spec::Predictor::inverse(brick, lane);

  // Each branch builds its own grid, so that the usual one computes the step and nothing else.
  if (head & HEAD_OUTER) {
    auto grid = Grid<typename Spec::Value>::of(bound, 0);
    change_slots_compactly(brick, [&](Word code, u32) { return grid.decode(code); });
  } else {
    auto grid = Grid<typename Spec::Value>::of(bound, 0);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = grid.decode_inner(brick[slot]);
  }

  u32 n_left = available - coder.n_words;
  bool is_shared = head & HEAD_SHARED_EXCEPTION;
  if (!(head & HEAD_EXCEPTIONS)) return n_left == 0 && !is_shared;
  return Exceptions<typename Spec::Shape, Word>::warp_apply(stage + PLANES_AT + coder.n_words,
                                                            n_left, is_shared, brick, lane);
}

// Decodes the `n_words` at `words` into the array. Returns whether they are well formed.
template <class Spec>
WF_DEVICE bool warp_decode_block(const Params& params, const Buffers& buffers, u32 block_idx,
                                 const u32* words, u32 n_words, f64 bound, u32* stage, u32 lane) {
  using Word = typename Spec::Word;
  auto block = Block<typename Spec::Shape, Word>::at(params, buffers.values, block_idx);
  if (n_words > block.raw_words()) return false;
  // What is checked in shared memory can no longer change.
  warp_copy_words(words, stage, n_words, lane);
  __syncwarp();

  if (n_words == block.raw_words()) {
    block.warp_for_each(lane, [&](Word& value, Position, u32 idx) {
      value = reinterpret_cast<const Word*>(stage)[idx];
    });
    return true;
  }
  Word brick[32];
  if (!warp_decode_words<Spec>(stage, n_words, bound, brick, lane)) return false;
  __syncwarp();  // The store may reuse `stage`.
  Tile<Spec>::warp_store(block, buffers.is_aligned, stage, brick, lane);
  return true;
}

}  // namespace warpfuse
