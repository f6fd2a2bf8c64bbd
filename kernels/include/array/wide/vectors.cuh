// How a warp holds a wide block: in each of 16 *steps*, every lane takes the next 16 bytes of its
// values, in row-major order. The whole warp calls each `warp_` function.
#pragma once
#include "array/block.cuh"

namespace warpfuse::wide {

constexpr u32 N_STEPS = WIDE_BLOCK_WORDS / (32 * 4);

// Words that move in one instruction.
template <u32 N>
struct alignas(4 * N) Words {
  u32 words[N];

  WF_DEVICE u32& operator[](u32 idx) { return words[idx]; }
  WF_DEVICE u32 operator[](u32 idx) const { return words[idx]; }

  // A lane's words in a row of shared memory that has them for all 32.
  static WF_DEVICE Words& in(u32* rows, u32 row, u32 lane) {
    return reinterpret_cast<Words*>(rows)[32 * row + lane];
  }
};

using Vector = Words<4>;

template <class Whole>
struct Shape {
  using Block = Whole;
};

template <class Shape, class Bits>
struct Vectors {
  using Whole = typename Shape::Block;
  using Block = warpfuse::Block<Shape, Bits>;
  static constexpr u32 LEN = 16 / sizeof(Bits), STEP_LEN = 32 * LEN;

  // Where a lane's vector lies, if the block is whole and the view is aligned.
  static WF_DEVICE uint4* address(const Block& block, u32 step, u32 lane) {
    auto offset_of = [&](u32 idx) {
      const Position at = Whole::position(idx);
      return at.z * block.params.strides[0] + at.y * block.params.strides[1] + at.x;
    };
    return reinterpret_cast<uint4*>(block.origin + offset_of(lane * LEN) +
                                    offset_of(step * STEP_LEN));
  }

  // This is not a streaming load. A row of 64 bytes is half a cache line, and a streaming load
  // would evict the other half, which the next block needs.
  static WF_DEVICE Vector load(const Block& block, u32 step, u32 lane) {
    const uint4 words = __ldcg(address(block, step, lane));
    return {words.x, words.y, words.z, words.w};
  }

  static WF_DEVICE void store(const Block& block, u32 step, u32 lane, Vector vector) {
    __stcs(address(block, step, lane), make_uint4(vector[0], vector[1], vector[2], vector[3]));
  }

  // Leaves the words of the raw block in `stage`, visible to the whole warp.
  static WF_DEVICE void warp_stage(const Block& block, bool is_aligned, u32* stage, u32 lane) {
    if (is_aligned && block.is_whole()) {
      WF_UNROLL for (u32 step = 0; step < N_STEPS; step++) {
        Vector::in(stage, step, lane) = load(block, step, lane);
      }
    } else {
      if (lane == 0) stage[block.raw_words() - 1] = 0;
      __syncwarp();
      warp_gather(block, reinterpret_cast<Bits*>(stage), lane);
    }
    __syncwarp();
  }

 private:
  // A batch's loads are all in flight at once.
  static WF_DEVICE void warp_gather(const Block& block, Bits* values, u32 lane) {
    constexpr u32 BATCH = 16;
    if (!block.is_whole() || block.params.n_unfolded != 0) {
      return block.warp_for_each(lane, [&](Position at, u32 idx) { values[idx] = block[at]; });
    }
    WF_NO_UNROLL for (u32 first = 0; first < Whole::SIZE; first += 32 * BATCH) {
      const Bits* from = block.strided(Whole::position(first + lane));
      Bits batch[BATCH];
      WF_UNROLL for (u32 i = 0; i < BATCH; i++) {
        batch[i] = from[block.offset_of(Whole::position(32 * i))];
      }
      WF_UNROLL for (u32 i = 0; i < BATCH; i++) values[first + lane + 32 * i] = batch[i];
    }
  }
};

}  // namespace warpfuse::wide
