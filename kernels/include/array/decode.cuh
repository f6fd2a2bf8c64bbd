// Decodes one block of an untrusted frame: coder, predictor, grid, exceptions.
#pragma once
#include "array/exceptions.cuh"
#include "array/extremes.cuh"
#include "array/frame.cuh"
#include "array/lossless/form.cuh"
#include "array/lossless/holes.cuh"

namespace warpfuse {

// Turns a brick's codes into values. It reads the bound and the extremes from the frame's header
// only now. Read earlier, they would occupy registers that the coder and the predictor need.
template <class Grid, bool IS_LOSSLESS>
WF_DEVICE void decode_codes(const Params& params, const Buffers& buffers, u32 head,
                            const u32* gap, typename Grid::Word (&brick)[32]) {
  using Word = typename Grid::Word;
  if constexpr (Grid::IS_FLOAT && IS_LOSSLESS) {
    Grid::decode(brick, 0, false);
  } else if constexpr (Grid::TAKES_BOUND) {
    const Frame frame = Frame::to_read(params, buffers);
    const f64 bound = frame.stated_bound();
    auto extremes = [&] { return Extremes<Grid>::read(frame.extremes()); };
    bool needs_clamp = frame.has_extremes() && frame.has_room_for_extremes();
    if constexpr (Grid::IS_POINTWISE) {
      const Grid grid = Grid::of(bound, frame.stated_fraction());
      grid.decode(brick, head & HEAD_GAP ? read_words<Word>(gap) : 0);
      needs_clamp = needs_clamp && extremes().are_passed_by(brick);
    } else if constexpr (Grid::IS_FLOAT) {
      needs_clamp = needs_clamp && Grid::may_leave(extremes(), brick, bound, head & HEAD_OUTER);
      Grid::decode(brick, bound, head & HEAD_OUTER);
    } else {
      const Grid grid = Grid::of(bound);
      if (grid.is_exact()) return;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = grid.decode_any(brick[slot]);
    }
    if (needs_clamp) extremes().clamp(brick);
  } else {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = Grid().decode_any(brick[slot]);
  }
}

// The whole warp turns the `n_words` of a coded or empty block, at the start of `stage`, into
// values. Returns whether they are well formed, and reads nothing past them either way. It may
// overwrite as much of the stage as a raw block takes.
template <class Spec>
WF_DEVICE bool warp_decode(const Params& params, const Buffers& buffers, u32* stage, u32 n_words,
                           typename Spec::Bits (&values)[32], u32 lane) {
  using Word = typename Spec::Word;
  using Grid = typename Spec::Grid;
  using Coder = typename Spec::Coder;
  constexpr bool IS_LOSSLESS = Spec::Predictor::IS_LOSSLESS;
  constexpr u32 KNOWN = HEAD_COMMON | Coder::HEAD_BITS | (IS_LOSSLESS ? HEAD_LOSSLESS : 0) |
                        (Grid::IS_POINTWISE ? HEAD_GAP : 0);
  const u32 head = n_words != 0 ? warp_uniform(stage[0]) : 0;
  const bool has_form = IS_LOSSLESS && (head & HEAD_FORM) != 0;
  const bool has_gap = Grid::IS_POINTWISE && (head & HEAD_GAP) != 0;
  const u32 coder_at = 1 + (1 + has_gap) * sizeof(Word) / 4 + has_form;
  if (n_words != 0 && n_words < coder_at) return false;
  if (has_gap && to_signed(stage[coder_at - 1]) < 0) return false;
  const Word anchor = n_words != 0 ? read_words<Word>(stage + 1) : 0;
  const u32 form = has_form ? warp_uniform(stage[coder_at - 1]) : 0;
  const u32 available = max(n_words, coder_at) - coder_at;

  Word brick[32];
  auto coder = Coder::warp_parse(head & Coder::HEAD_BITS, stage + coder_at, available, lane);
  if ((head & ~KNOWN) != 0 || coder.n_words > available || !Form<Grid>::is_valid(form)) {
    return false;
  }
  if (!coder.warp_read(stage + coder_at, brick, lane)) return false;
  if (!Spec::Predictor::warp_inverse(brick, anchor, head, lane)) return false;
  if (has_form) Form<Grid>::undo(brick, form);
  decode_codes<Grid, IS_LOSSLESS>(params, buffers, head, stage + 1 + sizeof(Word) / 4, brick);
  if (IS_LOSSLESS) Form<Grid>::open_gap(brick, form);

  const u32* rest = stage + coder_at + coder.n_words;
  const u32 n_left = available - coder.n_words;
  bool are_shared = head & HEAD_SHARED_EXCEPTION, is_valid = n_left == 0 && !are_shared;
  if (IS_LOSSLESS && (head & (HEAD_PACKED | HEAD_SECOND_MASK)) != 0) {
    is_valid = (~head & (HEAD_PACKED | HEAD_EXCEPTIONS | HEAD_SHARED_EXCEPTION)) == 0 &&
               Holes<Spec>::warp_unpack(rest, n_left, head & HEAD_SECOND_MASK, brick, stage, lane);
  } else if (head & HEAD_EXCEPTIONS) {
    using Section = Exceptions<typename Spec::Shape, Word>;
    is_valid = Section::warp_apply(rest, n_left, are_shared, brick, lane);
  }
  WF_UNROLL for (u32 slot = 0; slot < 32; slot++) values[slot] = typename Spec::Bits(brick[slot]);
  return is_valid;
}

}  // namespace warpfuse
