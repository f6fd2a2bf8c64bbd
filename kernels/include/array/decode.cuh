// Decodes one block of an untrusted frame: coder, predictor, grid, exceptions.
#pragma once
#include "array/exceptions.cuh"
#include "array/extremes.cuh"
#include "array/frame.cuh"

namespace warpfuse {

// The whole warp turns the `n_words` of a coded or empty block, in shared memory, into values.
// Returns whether they are well formed, and reads nothing past them either way.
template <class Spec>
WF_DEVICE bool warp_decode(const Frame& frame, const u32* words, u32 n_words, f64 bound,
                           typename Spec::Bits (&values)[32], u32 lane) {
  using Grid = typename Spec::Grid;
  using Word = typename Spec::Word;
  constexpr u32 CODER_AT = 1 + sizeof(Word) / 4;
  if (n_words != 0 && n_words < CODER_AT) return false;
  u32 head = n_words != 0 ? warp_uniform(words[0]) : 0;
  Word anchor = n_words != 0 ? read_words<Word>(words + 1) : 0;
  u32 available = max(n_words, CODER_AT) - CODER_AT;

  Word brick[32];
  auto coder = Spec::Coder::warp_parse(head & HEAD_CODER, words + CODER_AT, available, lane);
  if ((head & HEAD_RESERVED) != 0 || coder.n_words > available) return false;
  if (!coder.warp_read(words + CODER_AT, brick, lane)) return false;
  bool is_valid = Spec::Predictor::warp_inverse(brick, anchor, head, lane);
  bool needs_clamp = false;
  if constexpr (Grid::IS_FLOAT) {
    needs_clamp = frame.has_extremes() && Grid::may_leave(Extremes<Grid>::read(frame.extremes()),
                                                          brick, bound, head & HEAD_OUTER);
  }
  Grid::decode(brick, bound, head & HEAD_OUTER);
  if constexpr (Grid::IS_FLOAT) {
    if (needs_clamp) {
      const auto ends = Extremes<Grid>::read(frame.extremes());
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = ends.clamp(brick[slot]);
    }
  }

  u32 n_left = available - coder.n_words;
  bool are_shared = head & HEAD_SHARED_EXCEPTION;
  if (head & HEAD_EXCEPTIONS) {
    is_valid &= Exceptions<typename Spec::Shape, Word>::warp_apply(words + CODER_AT + coder.n_words,
                                                                   n_left, are_shared, brick, lane);
  } else {
    is_valid &= n_left == 0 && !are_shared;
  }
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) values[slot] = typename Spec::Bits(brick[slot]);
  return is_valid;
}

}  // namespace warpfuse
