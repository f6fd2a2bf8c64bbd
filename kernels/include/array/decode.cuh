// Decodes one block of an untrusted frame: coder, predictor, grid, exceptions.
#pragma once
#include "array/exceptions.cuh"
#include "array/extremes.cuh"
#include "array/frame.cuh"

namespace warpfuse {

// Turns a brick's codes into values. It reads the header afresh, because what it needs from there
// would otherwise hold registers while the coder and the predictor are short of them.
template <class Grid>
WF_DEVICE void decode_codes(const Params& params, const Buffers& buffers, u32 head,
                            typename Grid::Word (&brick)[32]) {
  if constexpr (Grid::IS_FLOAT) {
    const Frame frame = Frame::to_read(params, buffers);
    const f64 bound = frame.stated_bound();
    auto extremes = [&] { return Extremes<Grid>::read(frame.extremes()); };
    const bool needs_clamp = frame.has_extremes() && frame.has_room_for_extremes() &&
                             Grid::may_leave(extremes(), brick, bound, head & HEAD_OUTER);
    Grid::decode(brick, bound, head & HEAD_OUTER);
    if (needs_clamp) {
      const Extremes<Grid> ends = extremes();
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = ends.clamp(brick[slot]);
    }
  } else {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = Grid().decode_any(brick[slot]);
  }
}

// The whole warp turns the `n_words` of a coded or empty block, in shared memory, into values.
// Returns whether they are well formed, and reads nothing past them either way.
template <class Spec>
WF_DEVICE bool warp_decode(const Params& params, const Buffers& buffers, const u32* words,
                           u32 n_words, typename Spec::Bits (&values)[32], u32 lane) {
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
  if (!Spec::Predictor::warp_inverse(brick, anchor, head, lane)) return false;
  decode_codes<typename Spec::Grid>(params, buffers, head, brick);

  u32 n_left = available - coder.n_words;
  bool are_shared = head & HEAD_SHARED_EXCEPTION, is_valid = n_left == 0 && !are_shared;
  if (head & HEAD_EXCEPTIONS) {
    is_valid = Exceptions<typename Spec::Shape, Word>::warp_apply(words + CODER_AT + coder.n_words,
                                                                  n_left, are_shared, brick, lane);
  }
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) values[slot] = typename Spec::Bits(brick[slot]);
  return is_valid;
}

}  // namespace warpfuse
