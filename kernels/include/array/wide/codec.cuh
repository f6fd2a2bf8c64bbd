// The codec of lossless bytes and 16-bit floats, as `launch.cuh` describes. A warp owns a *wide*
// block of 8 KiB, and keeps the smaller of its entropy code and its parts. `docs/lossless.md`
// defines the words.
#pragma once
#include "array/checks.cuh"
#include "array/wide/decode.cuh"
#include "array/wide/encode.cuh"
#include "array/wide/parts.cuh"

namespace warpfuse::wide {

template <class Part, class Shape, class Keys>
class Codec {
  using Bits = typename Part::Bits;
  using Whole = typename Shape::Block;
  using Block = warpfuse::Block<Shape, Bits>;
  using Values = Vectors<Shape, Bits>;
  // A stage: | a raw block | a decoder's table | one step's vectors |
  static constexpr u32 TABLE_AT = WIDE_BLOCK_WORDS, STEP_AT = TABLE_AT + PrefixCode::N_PATTERNS / 4;

 public:
  using Crew = WarpCrew;
  using Setup = Quantiser<typename Part::Grid>;
  static constexpr u32 STAGE_WORDS = WIDE_STAGE_WORDS, WORKSPACE_BYTES = 0;
  static_assert(STAGE_WORDS == STEP_AT + 32 * 4 &&
                STAGE_WORDS >= TABLE_AT + SymbolReader::MAX_WORDS);

  // It writes the block as it measures it.
  class Encoder {
   public:
    WF_DEVICE Encoder(const Params& params, const Buffers& buffers, const Setup& setup,
                      u32 block_idx, u32* stage) {
      // Trying the parts overwrites the stage. So if they prove larger than the entropy code, a
      // second round makes that code again.
      WF_NO_UNROLL for (bool has_tried_parts = false;; has_tried_parts = true) {
        const u32 lane = afresh(lane_idx());
        const Block block = Block::at(params, buffers.values, afresh(block_idx));
        size = block.raw_words();
        if (block.is_whole()) {
          const EntropyEncoder<Shape, Bits, Keys> entropy(block, buffers.is_aligned, stage, lane);
          size = min(size, entropy.n_words);
          if (entropy.is_sure || has_tried_parts) {
            if (size < WIDE_BLOCK_WORDS) entropy.write();
            break;
          }
        }
        __syncwarp();
        const u32 to_beat = size;
        size = Parts<Part, Shape>::warp_encode(block, buffers.is_aligned, setup, stage, lane);
        size = min(size, block.raw_words());
        if (size <= to_beat) break;
        __syncwarp();
      }
      __syncwarp();
      const Block block = Block::at(params, buffers.values, afresh(block_idx));
      if (size == block.raw_words()) {
        Values::warp_stage(block, buffers.is_aligned, stage, lane_idx());
      }
    }

    WF_DEVICE u32 n_words() const { return size; }
    WF_DEVICE void write() const {}

   private:
    u32 size;
  };

  static WF_DEVICE void place(const Frame&, u32, const u32* stage, u32 n_words, u32* to) {
    copy_words<32>(stage, to, n_words, lane_idx());
  }

  // Prefetches the block that this warp would have, half as many tiles ahead as there are CTAs.
  // `BrickCodec::prefetch` explains the distance.
  static WF_DEVICE void prefetch(const Params& params, const Buffers& buffers, u32 tile_idx,
                                 Share share) {
    constexpr u32 RUN = (Whole::X * sizeof(Bits) < 128 ? 64 : 128) / sizeof(Bits);
    const u32 block_idx = (tile_idx + max(share.n_ctas / 2, 1u)) * cta_warps() + warp_idx();
    if (block_idx >= params.n_blocks || params.n_unfolded != 0) return;
    const Block block = Block::at(params, buffers.values, block_idx);
    if (!block.is_whole()) return;
    WF_UNROLL for (u32 first = 0; first < Whole::SIZE; first += 32 * RUN) {
      warpfuse::prefetch(block.strided(Whole::position(first + lane_idx() * RUN)));
    }
  }

  static WF_DEVICE void decompress(const Frame& frame, u32 block_idx, Share) {
    if (block_idx >= frame.params.n_blocks) return;
    const bool is_aligned = frame.buffers.is_aligned;
    auto put = [](const Block& block, Position at, Bits bits) { block[at] = bits; };
    auto put_bricks = [&](const Block&, const BlockOf<Part>& part, Position,
                          const Bits (&brick)[32], u32 lane) {
      Tile<Part>::warp_store(part, is_aligned, own_stage(), brick, lane);
    };
    read(frame, frame.buffers.values, block_idx, is_aligned, put_bricks, put);
  }

  template <class Target>
  static WF_DEVICE void decode(const Frame& frame, u32 block_idx, Target target) {
    auto put = [&](const Block& block, Position at, Bits bits) {
      if (Bits* value = target(block, at)) *value = bits;
    };
    auto put_bricks = [&](const Block& block, const BlockOf<Part>& part, Position corner,
                          const Bits (&brick)[32], u32 lane) {
      Tile<Part>::warp_scatter(part, own_stage(), brick, lane,
                               [&](Position at, Bits bits) { put(block, corner + at, bits); });
    };
    read(frame, 0, block_idx, false, put_bricks, put);
  }

 private:
  struct Spec {
    using Codec = wide::Codec<Part, Shape, Keys>;
  };
  static WF_DEVICE u32* own_stage() { return stage_at<Spec>(warp_idx()); }

  // Finds a block, checks it and decodes it. With `stores_vectors`, a whole block's vectors are
  // stored straight to the array, and do not go through `put`.
  template <class PutBricks, class Put>
  static WF_DEVICE void read(const Frame& frame, u64 array, u32 block_idx, bool stores_vectors,
                             PutBricks put_bricks, Put put) {
    const u32 lane = lane_idx();
    u32* stage = own_stage();
    Span span;
    bool is_raw;
    if (!warp_find_block<Block>(frame, block_idx, span, is_raw, lane)) return;
    frame.warp_fetch_large(span, stage, lane);

    const Block block = Block::at(frame.params, array, block_idx);
    auto put_at = [&](u32 idx, Bits bits) { put(block, Whole::position(idx), bits); };
    auto put_step = [&](u32 step, Vector vector) {
      if (WF_LIKELY(stores_vectors)) return Values::store(block, step, lane, vector);
      // Neighbouring lanes then put neighbouring values.
      Vector::in(stage + STEP_AT, 0, lane) = vector;
      __syncwarp();
      WF_NO_UNROLL for (u32 i = lane; i < Values::STEP_LEN; i += 32) {
        put_at(step * Values::STEP_LEN + i, reinterpret_cast<Bits*>(stage + STEP_AT)[i]);
      }
      __syncwarp();
    };

    bool is_valid = true;
    if (block.is_whole() && (is_raw || span.n_words == 0)) {
      WF_NO_UNROLL for (u32 step = 0; step < N_STEPS; step++) {
        put_step(step, is_raw ? Vector::in(stage, step, lane) : Vector{});
      }
    } else if (is_raw) {
      block.warp_for_each(lane, [&](Position at, u32 idx) {
        put(block, at, reinterpret_cast<Bits*>(stage)[idx]);
      });
    } else if (span.n_words != 0 && (stage[span.n_words - 1] & TAIL_CODED) != 0) {
      u8* table = reinterpret_cast<u8*>(stage + TABLE_AT);
      is_valid = block.is_whole() &&
                 warp_decode_entropy<Bits, Keys>(stage, span.n_words, table, lane,
                                                 put_step, put_at);
    } else {
      auto find_block = [&] { return Block::at(frame.params, array, afresh(block_idx)); };
      is_valid = Parts<Part, Shape>::warp_decode(frame, find_block, frame.payload() + span.offset,
                                                 span.n_words, stage, put_bricks, put);
    }
    if (!is_valid && lane_idx() == 0) frame.report(FAULT_BLOCK, block_idx);
  }
};

}  // namespace warpfuse::wide
