// The last steps of a chunk that has no holes: its runs, or its deltas, its window and its lines.
#pragma once
#include "encode/lines.cuh"
#include "encode/tally.cuh"
#include "encode/window.cuh"

namespace warpfuse::column {

// Lists the rows of a stashed chunk that the mask `by_lane` has, and stores each one's value less
// `first` at `slots`. Such *marks* are the ends of runs, or patches. Both lists have `room` items
// for each chunk.
template <class Int, class Word>
WF_DEVICE void store_marked(const Stream& stream, Piece& piece, u32 by_lane, Word first, u64 slots,
                            u32 room, Tally& tally) {
  auto& stash = Stash<Word>::own();
  const u32 count = list_rows(transposed(by_lane), stash.list);
  u16* rows = global<u16>(stream.lists[0]) + u64(piece.idx) * room;
  Int* values = global<Int>(slots) + u64(piece.idx) * room;
  WF_NO_UNROLL for (u32 idx = lane_idx(); idx < count; idx += 32) {
    const u32 row = rows[idx] = stash.list[idx];
    values[idx] = stash.rows[row] - first;
  }
  __syncwarp();
  piece.record.counts += u64(count) << MARKS_SHIFT;
  tally.add(Tally::MARKS, count);
}

WF_DEVICE void store_record(const Stream& stream, const Piece& piece, Tally& tally) {
  if (lane_idx() == 0) global<Record>(stream.records)[piece.idx] = piece.record;
  tally.count(stream, piece);
}

// Marks the last row of each run.
template <class Int>
WF_DEVICE void cut_into_runs(const Stream& stream, Piece& piece, const Lanes<Int>& rows,
                             Tally& tally) {
  const u32 lane = lane_idx();
  u32 ends = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    const auto next =
        __shfl_sync(ALL_LANES, lane == 0 ? rows.at[(i + 1) % 32] : rows.at[i], (lane + 1) % 32);
    if (next != rows.at[i]) ends |= 1u << i;
  }
  ends = (ends & piece.rows_by_lane()) | u32(lane == (piece.len - 1) % 32) << (piece.len - 1) / 32;
  stashed(rows);
  store_marked<Int>(stream, piece, ends, typename Lanes<Int>::Word(), stream.lines, CHUNK_ROWS,
                    tally);
  store_record(stream, piece, tally);
}

// Turns the rows into the *keys* that are packed: the values or their differences, in a form that
// sorts as unsigned integers do. The rows past the end take the first key.
template <class Int>
WF_DEVICE void make_keys(const Stream& stream, Piece& piece, Lanes<Int>& rows) {
  using Word = typename Lanes<Int>::Word;
  const u32 lane = lane_idx();
  const Word sign = stream.sign;
  if (stream.delta) {
    const Word base =
        2 * __shfl_sync(ALL_LANES, rows.at[0], 0) - __shfl_sync(ALL_LANES, rows.at[0], 1);
    piece.record.base = Int(base);
    // Adding the sign bit flips it, and takes no instruction of its own.
    const Word added = stream.delta == SIGNED_DELTAS ? sign : 0;
    WF_UNROLL for (u32 i = 32; i-- > 0;) {
      const Word offered = lane < 31 ? rows.at[i] : i == 0 ? base : rows.at[(i + 31) % 32];
      rows.at[i] = Int(rows.at[i] - __shfl_sync(ALL_LANES, offered, (lane + 31) % 32) + added);
    }
  }
  if (stream.delta == ZIGZAG_DELTAS) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      rows.at[i] = Int(rows.at[i] << 1 ^ -(rows.at[i] >> (BITS<Int> - 1)));
    }
  }
  if (sign && stream.delta != SIGNED_DELTAS) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] ^= sign;
  }
  if (piece.len < CHUNK_ROWS) {
    const Word first = __shfl_sync(ALL_LANES, rows.at[0], 0);
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      rows.at[i] = 32 * i + lane < piece.len ? rows.at[i] : first;
    }
  }
}

template <bool HAS_PATCHES, class Int>
WF_DEVICE void pack(const Stream& stream, Piece& piece, Lanes<Int>& rows, Tally& tally) {
  make_keys(stream, piece, rows);
  const auto window = fit<HAS_PATCHES>(stream, rows);
  if (stream.n_rows_at && n_rows_of(stream) * u64(BITS<Int>) <= CHUNK_ROWS * window.width) {
    if (lane_idx() == 0) summary_of(stream).stays_plain = 1;
    return;
  }
  pack_lines(rows, window.first, window.width,
             global<u32>(stream.lines + piece.first_row() * sizeof(Int)));
  if (HAS_PATCHES && window.n_outside > 0) {
    store_marked<Int>(stream, piece, window.outside & piece.rows_by_lane(), window.first,
                      stream.patches, MAX_PATCHES, tally);
  }
  const u64 reference = piece.record.reference = window.first ^ stream.sign;
  const u64 origin = Int(piece.record.base - reference * piece.first_row());
  piece.record.counts += window.width;
  tally.add(Tally::LINES, window.width);
  tally.meet(Tally::WIDTH, window.width, window.width);
  tally.meet(Tally::REFERENCE, reference, reference);
  tally.meet(Tally::ORIGIN, origin, origin);
  store_record(stream, piece, tally);
}

}  // namespace warpfuse::column
