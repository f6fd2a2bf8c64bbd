// Encodes one block: load, quantise, predict, code. The whole warp calls every function.
// `stage` is the warp's own shared memory, as large as a raw block.
#pragma once
#include "array/exceptions.cuh"
#include "array/grid.cuh"
#include "array/tile.cuh"

namespace warpfuse {

template <class Spec>
class BlockEncoder {
  using Word = typename Spec::Word;
  using Shape = typename Spec::Shape;
  using Coder = typename Spec::Coder;
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4, PLANES_AT = 1 + VALUE_WORDS;

 public:
  WF_DEVICE BlockEncoder(const Params& params, const Buffers& buffers,
                         const Grid<typename Spec::Value>& grid, u32 block_idx, u32* stage, u32 lane)
      : block(Block<Shape, Word>::at(params, buffers.values, block_idx)),
        grid(grid), stage(stage), lane(lane) {
    Tile<Spec>::warp_load(block, buffers.is_aligned, stage, brick, lane);
    bool misses = quantise();
    predict();
    coder = Coder::warp_measure(brick, lane);
    head |= coder.head();

    size = PLANES_AT + coder.n_words;
    if (head & HEAD_EXCEPTIONS) size += exceptions.warp_n_words();
    if (head == 0 && anchor == 0) size = 0;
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
      coder.warp_write(brick, stage + PLANES_AT, lane);
      if (head & HEAD_EXCEPTIONS) {
        exceptions.warp_write(block, stage + PLANES_AT + coder.n_words, lane);
      }
    }
    __syncwarp();
  }

 private:
  // Turns values into codes. Returns whether any of the block's values failed its check.
  WF_DEVICE bool quantise() {
    bool is_plain = true, misses = false;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) is_plain &= grid.is_plain(brick[slot]);
    if (__all_sync(ALL_LANES, is_plain)) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = grid.encode_plain(brick[slot], misses);
    } else {
      misses = quantise_any();
    }
    return __any_sync(ALL_LANES, misses);
  }

  // Padding was loaded as +0.0, which is never an exception, outer or a miss.
  WF_DEVICE bool quantise_any() {
    bool is_outer = false, misses = false;
    Word bits_in_any = 0, bits_in_all = ~Word(0);
    change_slots_compactly(brick, [&](Word bits, u32 slot) {
      auto point = grid.encode(bits);
      if (point.is_exception) {
        exceptions.slots |= 1u << slot;
        bits_in_any |= bits;
        bits_in_all &= bits;
      }
      is_outer |= point.is_outer & !point.is_exception;
      misses |= point.misses & !point.is_exception;
      return point.code;
    });
    if (__any_sync(ALL_LANES, is_outer)) head |= HEAD_OUTER;
    if (__any_sync(ALL_LANES, exceptions.slots != 0)) {
      exceptions.is_shared = warp_or(bits_in_any) == warp_and(bits_in_all);
      exceptions.warp_patch_codes(brick, block.valid_slots(lane));
      head |= HEAD_EXCEPTIONS | (exceptions.is_shared ? HEAD_SHARED_EXCEPTION : 0);
    }
    return misses;
  }

  WF_DEVICE void predict() {
    Spec::Predictor::forward(brick, lane);
    if (block.n_values() != 32 * 32) {
      u32 valid = block.valid_slots(lane);
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = valid >> slot & 1 ? brick[slot] : 0;
    }
    anchor = __shfl_sync(ALL_LANES, brick[0], 0);
    if (lane == 0) brick[0] = 0;
  }

  WF_DEVICE void write_raw() const {
    block.warp_for_each(lane, [&](Word bits, Position, u32 idx) {
      auto point = grid.encode(bits);
      reinterpret_cast<Word*>(stage)[idx] = point.is_exception || point.misses ? bits : point.decoded;
    });
  }

  const Block<Shape, Word> block;
  const Grid<typename Spec::Value>& grid;
  u32* const stage;
  const u32 lane;

  Word brick[32];
  Word anchor;
  Exceptions<Shape, Word> exceptions{0, false};
  Coder coder;
  u32 head = 0;
  u32 size;
};

}  // namespace warpfuse
