// The ops that make rows. The whole warp calls each, and `Code` says what their operands are.
#pragma once
#include "column/marks.cuh"

namespace warpfuse::column {

// It loads one word at a time, because a slice of a column need not be aligned for vectors. That
// costs little, since a lane's four words are neighbours in the cache.
template <class Word, u32 N> WF_DEVICE void load(const Op& op, const Chunk& chunk, Rows<N>& rows) {
  const Word* mine = global<const Word>(op.a) + chunk.first_row() + rows.row(0);
  const u32 from = chunk.idx == 0 ? op.n : 0;
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
    const bool is_there = rows.row(i) - from < chunk.to - from;
    rows.values[i] = is_there ? mine[i / 4 * STRIP_ROWS + i % 4] : Word(0);
  }
}

template <class Word, u32 N> WF_DEVICE void constant(const Op& op, Rows<N>& rows) {
  rows.template map<Word>([&](u64) { return op.a; });
}

template <class Word, u32 N>
WF_DEVICE void sequence(const Op& op, const Chunk& chunk, Rows<N>& rows) {
  const u64 first = op.a + (chunk.first_row() + rows.row(0)) * op.b;
  WF_UNROLL for (u32 i = 0; i < rows.COUNT; i++) {
    rows.values[i] = Word(first + (i / 4 * STRIP_ROWS + i % 4) * op.b);
  }
}

// A bit-packed chunk: the address of its lines, and their number.
struct Packed {
  u64 lines;
  u32 width;
};

WF_DEVICE Packed fixed_width_chunk(const Op& op, const Chunk& chunk) {
  return {op.a + u64(chunk.idx) * (op.n * LINE_BYTES), op.n};
}

// Offsets that make no sense give a chunk of zeros.
template <class Word> WF_DEVICE Packed own_width_chunk(const Op& op, const Chunk& chunk) {
  const u32* offsets = global<const u32>(op.b) + chunk.idx;
  const u32 first = offsets[0], end = offsets[1];
  const bool is_sound = first <= end && end <= op.n && end - first <= BITS<Word>;
  return {op.a + u64(first) * LINE_BYTES, is_sound ? end - first : 0};
}

// Cuts fields of `width` bits out of four lanes of the layout. They start at bit `shift` of the
// words at `low`, and those that do not end there go on in the words at `high`.
template <class Word>
WF_DEVICE void cut_fields(const u8* low, const u8* high, u32 shift, u32 width, u64* fields) {
  constexpr u32 T = BITS<Word>;
  if constexpr (T == 64) {
    using Words = Vector<u64, 4>;
    const Words a = *reinterpret_cast<const Words*>(low), b = *reinterpret_cast<const Words*>(high);
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      // With no shift, `high` is `low`, and the second term repeats the first.
      fields[j] = (a.at[j] >> shift | b.at[j] << (-shift % 64)) & ~u64(0) >> (64 - width);
    }
  } else {
    // Narrow words are shifted several to a register.
    using Words = Vector<u32, sizeof(Word)>;
    constexpr u32 ONES = ~0u / Word(~0u), PER_REGISTER = 32 / T;
    const Words a = *reinterpret_cast<const Words*>(low), b = *reinterpret_cast<const Words*>(high);
    WF_UNROLL for (u32 k = 0; k < sizeof(Word); k++) {
      u32 moved;
      if constexpr (T == 32) {
        moved = __funnelshift_r(a.at[k], b.at[k], shift);
      } else {
        moved = select_bits(ONES * (Word(~0u) >> shift), a.at[k] >> shift, b.at[k] << (T - shift));
      }
      moved &= ONES * (~0u >> (32 - width));
      WF_UNROLL for (u32 j = 0; j < PER_REGISTER; j++) {
        fields[k * PER_REGISTER + j] = Word(moved >> j * T);
      }
    }
  }
}

// The packed layout's order of groups, with a nibble for each.
constexpr u32 GROUP_ORDER = 0x73516240;

// `docs/column-format.md` defines the packed layout, which has *lanes* of its own. A thread's rows
// in strip s are field 8g + s of four neighbouring lanes of that layout. Its `group` g is the same
// for every strip, and is looked up in `GROUP_ORDER`.
template <class Word, u32 N> WF_DEVICE void unpack_chunk(Packed packed, Rows<N>& rows) {
  constexpr u32 T = BITS<Word>, LAYOUT_LANES = CHUNK_ROWS / T;
  if (packed.width == 0) return rows.template map<Word>([](u64) { return 0; });
  const u32 column = 4 * lane_idx(), layout_lane = column % LAYOUT_LANES;
  const u32 group = GROUP_ORDER >> (column - layout_lane) / 16 * 4 & 7;
  const u8* mine = global<const u8>(packed.lines + layout_lane * sizeof(Word));
  WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
    const u32 first_bit = (8 * group + rows.first_strip + strip) * packed.width;
    const u32 last_bit = first_bit + packed.width - 1;
    cut_fields<Word>(mine + first_bit / T * LINE_BYTES, mine + last_bit / T * LINE_BYTES,
                     first_bit % T, packed.width, &rows.values[4 * strip]);
  }
}

// Starts every line on its way from memory, so that only the first strips wait for it.
WF_DEVICE void prefetch_chunk(Packed packed) {
  WF_NO_UNROLL for (u32 at = 64 * lane_idx(); at < packed.width * LINE_BYTES; at += 64 * 32) {
    prefetch(global<const u8>(packed.lines) + at);
  }
}

template <class Word> WF_DEVICE void begin_unpack(const Op& op, const Chunk& chunk) {
  prefetch_chunk(fixed_width_chunk(op, chunk));
}

template <class Word, u32 N>
WF_DEVICE void unpack(const Op& op, const Chunk& chunk, Rows<N>& rows) {
  unpack_chunk<Word>(fixed_width_chunk(op, chunk), rows);
}

template <class Word> WF_DEVICE void begin_unpack_per_chunk(const Op& op, const Chunk& chunk) {
  prefetch_chunk(own_width_chunk<Word>(op, chunk));
}

template <class Word, u32 N>
WF_DEVICE void unpack_per_chunk(const Op& op, const Chunk& chunk, Rows<N>& rows) {
  unpack_chunk<Word>(own_width_chunk<Word>(op, chunk), rows);
}

// Marks the rows of the chunk at which a run ends. Only a warp's first chunk needs a search.
template <class End>
WF_DEVICE void begin_runs(const Op& op, const End* ends, Slot& slot, const Chunk& chunk) {
  const i64 first_row = op.b + chunk.first_row();
  const u32 first_run =
      chunk.follows ? end_rank(slot) : warp_count_below(ends, op.n, max(first_row, i64(0)));
  // Sorted ends are distinct, so a chunk has no more of them than rows.
  const u32 n_left = min(op.n - first_run, CHUNK_ROWS);
  const u64 end_row = first_row + CHUNK_ROWS;

  clear_marks(slot);
  const auto end_at = [&](u32 i) { return i < n_left ? ends[first_run + i] : end_row; };
  WF_NO_UNROLL for (u32 i = lane_idx();; i += 64) {
    const u64 near = end_at(i), far = end_at(i + 32);
    if (near < end_row) mark(slot, near - first_row);
    if (far < end_row) mark(slot, far - first_row);
    if (__any_sync(ALL_LANES, far >= end_row)) break;
  }
  count_marks(slot, first_run);
}

template <class End, u32 N> WF_DEVICE void runs(const Slot& slot, Rows<N>& rows) {
  WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
    Marks marks(slot, rows.first_strip + strip);
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      marks.rank += marks.bits >> j & 1;
      rows.values[4 * strip + j] = marks.rank;
    }
  }
}

}  // namespace warpfuse::column
