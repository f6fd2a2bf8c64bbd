// Encodes one block: load, quantise, predict, code. The whole warp calls every function.
// `stage` is the warp's own shared memory, as large as a raw block.
#pragma once
#include "array/exceptions.cuh"
#include "array/mask.cuh"
#include "array/tile.cuh"

namespace warpfuse {

template <class Spec>
class BlockEncoder {
  using Bits = typename Spec::Bits;
  using Word = typename Spec::Word;
  using Shape = typename Spec::Shape;
  using Grid = typename Spec::Grid;
  using Coder = typename Spec::Coder;
  static constexpr u32 CODER_AT = 1 + sizeof(Word) / 4;

 public:
  WF_DEVICE BlockEncoder(const Params& params, const Buffers& buffers, const Grid& grid,
                         u32 block_idx, u32* stage, u32 lane)
      : block(BlockOf<Spec>::at(params, buffers.values, block_idx)),
        grid(grid),
        stage(stage),
        lane(lane) {
    Tile<Spec>::warp_load(block, buffers.is_aligned, stage, brick, lane);
    bool misses = quantise();
    if (head & HEAD_EXCEPTIONS) {
      warp_fill_masked<Shape>(brick, valid_slots() & ~exceptions.slots, lane);
    }
    head |= Spec::Predictor::warp_forward(brick, anchor, grid.is_exact_float(), lane);
    if (block.n_values() != 32 * 32) set_slots(brick, ~valid_slots(), Word(0));
    coder = Coder::warp_measure(brick, lane);
    head |= coder.head();

    size = CODER_AT + coder.n_words;
    if (head & HEAD_EXCEPTIONS) size += exceptions.warp_n_words(head & HEAD_SHARED_EXCEPTION);
    if (size == CODER_AT && anchor == 0) size = 0;
    if (misses || size > block.raw_words()) size = block.raw_words();
  }

  WF_DEVICE u32 n_words() const { return size; }

  // Leaves the block's `n_words` in `stage`, visible to the whole warp.
  WF_DEVICE void write() const {
    if (size == block.raw_words()) {
      write_raw();
    } else if (size != 0) {
      if (lane == 0) {
        stage[0] = head;
        write_words(stage + 1, anchor);
      }
      coder.warp_write(brick, stage + CODER_AT, lane);
      if (head & HEAD_EXCEPTIONS) {
        exceptions.warp_write(block, head & HEAD_SHARED_EXCEPTION, stage + CODER_AT + coder.n_words,
                              lane);
      }
    }
    __syncwarp();
  }

 private:
  WF_DEVICE u32 valid_slots() const { return Shape::slots_within(block.extents, lane); }

  // Turns values into codes. Returns whether any of the block's values failed its check. Padding
  // was loaded as 0, which is never far, an exception, outer or a miss.
  WF_DEVICE bool quantise() {
    bool is_plain = all_are_plain() || (set_aside_mask() && all_are_plain());
    return __any_sync(ALL_LANES, is_plain ? grid.encode_plain(brick) : quantise_any());
  }

  WF_DEVICE bool all_are_plain() const {
    bool is_plain = true;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) is_plain &= grid.is_plain(brick[slot]);
    return __all_sync(ALL_LANES, is_plain);
  }

  // If the block has far values and they are all the same, makes them exceptions and puts 0 there.
  WF_DEVICE bool set_aside_mask() {
    Exceptions<Shape, Word> far;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (grid.is_far(brick[slot])) far.add(slot, brick[slot]);
    }
    if (!far.warp_are_shared()) return false;
    exceptions = far;
    head = HEAD_EXCEPTIONS | HEAD_SHARED_EXCEPTION;
    set_slots(brick, far.slots, Word(0));
    return true;
  }

  WF_DEVICE bool quantise_any() {
    bool is_outer = false, misses = false;
    change_slots_compactly(brick, [&](Word bits, u32 slot) {
      auto point = grid.encode(bits);
      if (point.is_exception) exceptions.add(slot, bits);
      is_outer |= point.is_outer & !point.is_exception;
      misses |= point.misses & !point.is_exception;
      return point.code;
    });
    head = (__any_sync(ALL_LANES, is_outer) ? HEAD_OUTER : 0) |
           (__any_sync(ALL_LANES, exceptions.slots != 0) ? HEAD_EXCEPTIONS : 0) |
           (exceptions.warp_are_shared() ? HEAD_SHARED_EXCEPTION : 0);
    return misses;
  }

  WF_DEVICE void write_raw() const {
    if constexpr (sizeof(Bits) < 4) {
      if (lane == 0) stage[size - 1] = 0;
      __syncwarp();
    }
    block.warp_for_each(lane, [&](Position at, u32 idx) {
      Word bits = block[at];
      auto point = grid.encode(bits);
      reinterpret_cast<Bits*>(stage)[idx] =
          point.is_exception || point.misses ? bits : point.decoded;
    });
  }

  const BlockOf<Spec> block;
  const Grid& grid;
  u32* const stage;
  const u32 lane;

  Word brick[32];
  Word anchor;
  Exceptions<Shape, Word> exceptions;
  Coder coder;
  u32 head = 0;
  u32 size;
};

}  // namespace warpfuse
