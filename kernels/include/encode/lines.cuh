// Packed lines: as a warp leaves them in scratch, and as they lie in a frame.
//
// In scratch, each lane's 32 fields follow each other, and line k has word k of each lane. For
// integers of 32 bits that is already the layout of a frame. That layout has 1,024 / T lanes for
// integers of T bits. So for narrower ones a lane here holds two or four of its lanes, and for 64
// bits two lanes here hold one of them.
#pragma once
#include "encode/lanes.cuh"

namespace warpfuse::column {

// The order 0, 2, 1, 3 in which the packed layout interleaves rows, with a nibble for each.
constexpr i32 INTERLEAVING = 0x3120;

// Writes the low `width` bits of each value's distance from `first`.
template <class Int, class Word>
WF_DEVICE void pack_lines(const Lanes<Int>& rows, Word first, u32 width, u32* lines) {
  if (width == 0) return;
  u32 *next = lines + lane_idx(), word = 0, shift = 0;
  const auto push = [&](u32 field, u32 n_bits) {
    word |= field << shift;
    if (shift + n_bits >= 32) {
      *next = word;
      next += 32;
      word = __funnelshift_l(field, 0, shift);
    }
    shift = (shift + n_bits) % 32;
  };
  const u32 mask = low_bits((width - 1) % 32 + 1);
  const auto value = [&](u32 field) {
    return rows.at[4 * (field % 8) + (INTERLEAVING >> field / 8 * 4 & 3)] - first;
  };
  const auto single = [&](u32 field) { return u32(value(field)) & mask; };
  // Narrow fields are joined before they are pushed, which takes one instruction each.
  const auto pair = [&](u32 field) {
    return multiply_add(single(field + 1), mask + 1, single(field));
  };
  // The lines may overwrite the rows that other lanes loaded.
  __syncwarp();
  if (sizeof(Int) == 1 || width <= 8) {
    WF_UNROLL for (u32 field = 0; field < 32; field += 4) {
      push(multiply_add(pair(field + 2), 1u << 2 * width, pair(field)), 4 * width);
    }
  } else if (sizeof(Int) == 2 || width <= 16) {
    WF_UNROLL for (u32 field = 0; field < 32; field += 2) push(pair(field), 2 * width);
  } else if (sizeof(Int) == 4 || width <= 32) {
    WF_UNROLL for (u32 field = 0; field < 32; field++) push(single(field), width);
  } else {
    WF_UNROLL for (u32 field = 0; field < 32; field++) {
      push(u32(value(field)), 32);
      push(u32(u64(value(field)) >> 32) & mask, width - 32);
    }
  }
}

using Quad = Vector<u32, 4>;
constexpr u32 LINE_QUADS = LINE_BYTES / sizeof(Quad);

// Vector `idx` of the lines in a frame, for a chunk of `width` whose lines in scratch are at
// `words`.
template <class Int> WF_DEVICE Quad laid_out(const u32* words, u32 width, u32 idx) {
  const u32 line = idx / LINE_QUADS, place = idx % LINE_QUADS;
  if constexpr (sizeof(Int) == 4) {
    return reinterpret_cast<const Quad*>(words)[idx];
  } else if constexpr (sizeof(Int) == 8) {
    // The upper half of the warp has the second half of each lane.
    Vector<u32, 2> halves[2];
    WF_UNROLL for (u32 k = 0; k < 2; k++) {
      const u32 word = 2 * line + k, at = word < width ? 32 * word : 32 * (word - width) + 16;
      halves[k] = *reinterpret_cast<const Vector<u32, 2>*>(words + at + 2 * place);
    }
    return {{halves[0].at[0], halves[1].at[0], halves[0].at[1], halves[1].at[1]}};
  } else {
    // A lane of the warp has this many lanes of the layout, one after another.
    constexpr u32 PARTS = 4 / sizeof(Int);
    const u32 part = PARTS == 2 ? place / 4 : INTERLEAVING >> place / 2 * 4 & 3;
    const u32 piece = part * width + line;
    const Quad* from =
        reinterpret_cast<const Quad*>(words + piece / PARTS * 32) + place * PARTS % LINE_QUADS;
    Quad quad{};
    WF_UNROLL for (u32 k = 0; k < PARTS; k++) {
      const Quad four = from[k];
      WF_UNROLL for (u32 j = 0; j < 4; j++) {
        const u32 value = Int(four.at[j] >> piece % PARTS * BITS<Int>);
        quad.at[(4 * k + j) / PARTS] |= value << j % PARTS * BITS<Int>;
      }
    }
    return quad;
  }
}

}  // namespace warpfuse::column
