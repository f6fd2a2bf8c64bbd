// A wide block that is not entropy coded holds the ordinary blocks that it can be cut into. `Part`
// is their spec. The whole warp calls each `warp_` function.
//
//   | part 0 | part 1 | … | the size of each, in 16 bits |
#pragma once
#include "array/decode.cuh"
#include "array/lossless/encode.cuh"

namespace warpfuse::wide {

template <class Part, class Shape>
struct Parts {
  using Bits = typename Part::Bits;
  using Block = warpfuse::Block<Shape, Bits>;
  using Wide = typename Shape::Block;
  using Each = typename Part::Shape::Block;
  // The parts along each axis.
  using Counts = Extents<Wide::Z / Each::Z, Wide::Y / Each::Y, Wide::X / Each::X>;
  static constexpr u32 SIZES_WORDS = Counts::SIZE / 2;

  // Leaves the block in `stage`, and returns its size, which may be that of a raw block or a little
  // more.
  static WF_DEVICE u32 warp_encode(const Block& block, bool is_aligned,
                                   const Quantiser<typename Part::Grid>& quantiser, u32* stage,
                                   u32 lane) {
    u32 end = 0, own_size = 0;
    WF_NO_UNROLL for (u32 idx = 0; idx < Counts::SIZE; idx++) {
      if (!block.contains(corner(idx))) continue;
      // A part's tile needs 16-byte alignment, and is done with before its words are written.
      const LosslessEncoder<Part> encoder(part(block, idx), is_aligned, quantiser,
                                          stage + (end + 3) / 4 * 4);
      encoder.write(stage + end);
      if (lane == idx) own_size = encoder.n_words();
      end += encoder.n_words();
    }
    if (lane < Counts::SIZE) reinterpret_cast<u16*>(stage + end)[lane] = u16(own_size);
    return end == 0 ? 0 : end + SIZES_WORDS;
  }

  // Decodes the untrusted `n_words` that are at `words` in the frame, and also in `stage`. For each
  // part it calls `put_bricks(block, part, corner, brick, lane)`, or `put(block, position, bits)`
  // for each value. Returns whether the block is well formed.
  //
  // A part needs all the registers, so each works out afresh where it lies, with `find_block()`.
  template <class FindBlock, class PutBricks, class Put>
  static WF_DEVICE bool warp_decode(const Frame& frame, FindBlock find_block, const u32* words,
                                    u32 n_words, u32* stage, PutBricks put_bricks, Put put) {
    if (n_words != 0 && n_words < SIZES_WORDS) return false;
    const bool has_size = n_words != 0 && lane_idx() < Counts::SIZE;
    const u32 own_size =
        has_size ? reinterpret_cast<u16*>(stage + n_words - SIZES_WORDS)[lane_idx()] : 0;
    if (n_words != 0 && warp_sum(own_size) != n_words - SIZES_WORDS) return false;

    WF_NO_UNROLL for (u32 idx = 0; idx < Counts::SIZE; idx++) {
      const u32 lane = afresh(lane_idx()), size = __shfl_sync(ALL_LANES, own_size, idx);
      const Block block = find_block();
      const u32 raw_words = block.contains(corner(idx)) ? part(block, idx).raw_words() : 0;
      if (size > raw_words) return false;
      if (raw_words == 0) continue;
      // Each part comes to the start of the stage again, because decoding it overwrites what is
      // there.
      __syncwarp();
      copy_words<32>(words, stage, size, lane);
      words += size;
      __syncwarp();
      if (size == raw_words) {
        part(block, idx).warp_for_each(lane, [&](Position at, u32 i) {
          put(block, corner(idx) + at, reinterpret_cast<Bits*>(stage)[i]);
        });
        continue;
      }
      Bits brick[32];
      if (!warpfuse::warp_decode<Part>(frame.params, frame.buffers, stage, size, brick, lane)) {
        return false;
      }
      __syncwarp();
      const Block same = find_block();
      put_bricks(same, part(same, idx), corner(idx), brick, afresh(lane));
    }
    return true;
  }

 private:
  static WF_DEVICE Position corner(u32 idx) {
    const Position at = Counts::position(idx);
    return {at.z * Each::Z, at.y * Each::Y, at.x * Each::X};
  }

  // It means nothing unless the block contains its corner.
  static WF_DEVICE BlockOf<Part> part(const Block& block, u32 idx) {
    const Position first = corner(idx), place = block.place, extents = block.extents;
    return {block.params,
            block.strided(first),
            Position{place.z * Counts::Z, place.y * Counts::Y, place.x * Counts::X} +
                Counts::position(idx),
            {min(extents.z - first.z, Each::Z), min(extents.y - first.y, Each::Y),
             min(extents.x - first.x, Each::X)}};
  }
};

}  // namespace warpfuse::wide
