// Encodes one block: load, quantise, predict, code. The whole warp calls every function.
// `stage` is the warp's own shared memory, as large as a raw block.
#pragma once
#include "array/exceptions.cuh"
#include "array/mask.cuh"
#include "array/quantiser.cuh"
#include "array/tile.cuh"

namespace warpfuse {

template <class Spec>
class BlockEncoder {
  using Bits = typename Spec::Bits;
  using Word = typename Spec::Word;
  using Shape = typename Spec::Shape;
  using Grid = typename Spec::Grid;
  using Coder = typename Spec::Coder;
  static constexpr bool IS_LOSSLESS = Spec::Predictor::IS_LOSSLESS;

 public:
  WF_DEVICE BlockEncoder(const Params& params, const Buffers& buffers,
                         const Quantiser<Grid>& quantiser, u32 block_idx, u32* stage)
      : BlockEncoder(BlockOf<Spec>::at(params, buffers.values, block_idx), quantiser, stage) {
    Tile<Spec>::warp_load(block, buffers.is_aligned, stage, brick, lane);
    const bool misses = quantise();
    lend_to_exceptions();
    measure(has_padding(), valid_slots(), lane < Shape::Bricks::SIZE);
    if (misses || size > block.raw_words()) size = block.raw_words();
  }

  WF_DEVICE u32 n_words() const { return size; }

  // Leaves the block's `n_words` in `stage`, or in other shared memory, visible to the whole warp.
  WF_DEVICE void write() const { write(stage); }
  WF_DEVICE void write(u32* words) const {
    if (size == block.raw_words()) {
      write_raw(words);
    } else if (size != 0) {
      if (lane == 0) {
        words[0] = head;
        write_words(words + 1, anchor);
        if (form != 0) words[coder_at() - 1] = form;
        if (gap != 0) write_words(words + 1 + sizeof(Word) / 4, gap);
      }
      coder.warp_write(brick, words + coder_at(), lane);
      if (head & HEAD_EXCEPTIONS) {
        exceptions.warp_write(block, head & HEAD_SHARED_EXCEPTION,
                              words + coder_at() + coder.n_words, lane);
      }
      if (IS_LOSSLESS && (head & HEAD_SECOND_MASK)) {
        second_mask.warp_write(block, true, words + size - second_mask.warp_n_words(true), lane);
      }
    }
    __syncwarp();
  }

 protected:
  // For a derived encoder, which loads and measures the block itself.
  WF_DEVICE BlockEncoder(const BlockOf<Spec>& block, const Quantiser<Grid>& quantiser, u32* stage)
      : block(block), quantiser(quantiser), stage(stage), lane(lane_idx()) {}

  // Without `afresh`, the compiler hoists this out of the branch, and whole blocks pay for it.
  WF_DEVICE u32 valid_slots() const {
    return has_padding() ? Shape::slots_within(block.extents, afresh(lane)) : ALL_SLOTS;
  }

  WF_DEVICE u32 coder_at() const { return 1 + (1 + (gap != 0)) * sizeof(Word) / 4 + (form != 0); }

  WF_DEVICE bool has_padding() const { return block.n_values() != 32 * 32; }

  // Gives exceptions the codes of their neighbours, so that they cost the predictor little.
  WF_DEVICE void lend_to_exceptions() {
    // All lanes have the same `head`. Unless it is told so, the compiler guards every later
    // shuffle against divergence.
    head = warp_uniform(head);
    if (head & HEAD_EXCEPTIONS) {
      warp_fill_masked<Shape>(brick, valid_slots() & ~exceptions.slots, lane);
    }
  }

  // Predicts the codes and works out the block's size. If the block `is_partial`, the residuals of
  // the slots that are not in `coded` become 0. `counts` says whether this lane's brick takes part
  // in the predictor's choices.
  WF_DEVICE void measure(bool is_partial, u32 coded, bool counts) {
    head |= Spec::Predictor::warp_forward(brick, anchor, counts, lane);
    if (is_partial) set_slots(brick, ~coded, Word(0));
    coder = Coder::warp_measure(brick, lane);
    head |= coder.head();

    size = coder_at() + coder.n_words;
    if (head & HEAD_EXCEPTIONS) size += exceptions.warp_n_words(head & HEAD_SHARED_EXCEPTION);
    if (IS_LOSSLESS && (head & HEAD_SECOND_MASK)) size += second_mask.warp_n_words(true);
    if (size == 1 + sizeof(Word) / 4 && anchor == 0) size = 0;
  }

  // Turns values into codes. Returns whether any of the block's values failed its check. Padding
  // was loaded as 0, which gets the code 0 either way.
  WF_DEVICE bool quantise() {
    bool is_plain = all_are_plain() || set_aside_mask() || stand_in_for_extremes();
    if constexpr (Grid::IS_POINTWISE) {
      if (!is_plain) quantise_any();
      gap = quantiser.grid.warp_encode(brick);
      if (gap != 0) head |= HEAD_GAP;
      return false;
    } else {
      return __any_sync(ALL_LANES, is_plain ? quantiser.grid.encode_plain(brick) : quantise_any());
    }
  }

  WF_DEVICE bool all_are_plain() const {
    bool is_plain = true;
    if (quantiser.is_narrowed) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        is_plain &= quantiser.plain.contains(Grid::key_of(brick[slot]));
      }
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        is_plain &= quantiser.grid.is_plain(brick[slot]);
      }
    }
    return __all_sync(ALL_LANES, is_plain);
  }

  // Returns whether the values that are not plain are only padding, or all have the same bits and
  // stand for missing data, as NaN or a fill does. In the second case it makes them exceptions, and
  // puts 0 in their slots.
  WF_DEVICE bool set_aside_mask() {
    auto is_special = [&](Word bits) { return !quantiser.plain.contains(Grid::key_of(bits)); };
    const u32 slots = afresh(valid_slots() & slots_where(brick, is_special));
    if (!__any_sync(ALL_LANES, slots != 0)) return true;
    const Word marker = warp_first_of(brick, slots, lane);
    const u32 others = slots_where(brick, [&](Word bits) { return bits != marker; });
    if (__any_sync(ALL_LANES, (slots & others) != 0)) return false;
    if (!quantiser.grid.is_far(marker) && !quantiser.is_missing(block.params, marker)) return false;
    exceptions = {slots, marker, marker};
    head = HEAD_EXCEPTIONS | HEAD_SHARED_EXCEPTION;
    set_slots(brick, slots, Word(0));
    return true;
  }

  // Returns whether the only values that are not plain are the array's extremes, and if so replaces
  // those with their stand-ins. That keeps the block out of the slow `quantise_any`, where it would
  // delay every block that waits for its size.
  WF_DEVICE bool stand_in_for_extremes() {
    if constexpr (!Grid::TAKES_BOUND) return false;
    bool is_enough = true;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      is_enough &= quantiser.plain_or_extreme.contains(Grid::key_of(brick[slot]));
    }
    if (!__all_sync(ALL_LANES, is_enough)) return false;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = quantiser.stand_in(brick[slot]);
    return true;
  }

  // The slow way to codes, which takes any values. Returns whether one of this lane's failed its
  // check. A pointwise grid needs the whole block to make codes, so under one this only finds the
  // exceptions, and leaves plain values in the slots.
  WF_DEVICE bool quantise_any() {
    Exceptions<Shape, Word> far;
    const u32 valid = valid_slots();
    u32 outer = 0;
    bool misses = false;
    change_slots_compactly(brick, [&](Word bits, u32 slot) {
      auto point = quantiser.encode(block.params, bits);
      if (point.is_exception) {
        if (valid >> slot & 1) exceptions.add(slot, bits);
      } else {
        if (quantiser.grid.is_far(bits)) far.add(slot, bits);
        outer |= u32(point.is_outer) << slot;
        misses |= point.misses;
      }
      if (Grid::IS_POINTWISE) return point.is_exception ? 0 : quantiser.grid.decode_any(point.code);
      return point.code;
    });
    // Far values that are all the same are taken for an undeclared fill.
    if (!exceptions.warp_has_any() && far.warp_are_shared()) exceptions = far;
    head = (__any_sync(ALL_LANES, (outer & ~exceptions.slots) != 0) ? HEAD_OUTER : 0) |
           (exceptions.warp_has_any() ? HEAD_EXCEPTIONS : 0) |
           (exceptions.warp_are_shared() ? HEAD_SHARED_EXCEPTION : 0);
    return misses;
  }

  WF_DEVICE void write_raw(u32* words) const {
    if constexpr (sizeof(Bits) < 4) {
      if (lane == 0) words[size - 1] = 0;
      __syncwarp();
    }
    block.warp_for_each(lane, [&](Position at, u32 idx) {
      Word bits = block[at];
      auto point = quantiser.encode(block.params, bits);
      reinterpret_cast<Bits*>(words)[idx] =
          point.is_exception || point.misses ? bits : point.decoded;
    });
  }

  const BlockOf<Spec> block;
  const Quantiser<Grid>& quantiser;
  u32* const stage;
  u32 lane;

  Word brick[32];
  Word anchor;
  Exceptions<Shape, Word> exceptions;
  Coder coder;
  u32 head = 0;
  u32 size;
  // Only a lossless block has these.
  Exceptions<Shape, Word> second_mask;
  u32 form = 0;
  Word gap = 0;  // Only a pointwise block has one.
};

}  // namespace warpfuse
