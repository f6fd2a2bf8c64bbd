// How a warp holds a chunk that it encodes, and how it finds and loads one.
//
// Lane l has rows l, l + 32, l + 64 and so on. A vote then gives 32 rows in order, and a lane's own
// rows are just what the packed layout puts together. The whole warp calls every function of the
// encoder.
#pragma once
#include "column/launch.cuh"
#include "encode/wire.cuh"

namespace warpfuse::column {

// A lane's integers of one chunk, zero-extended.
template <class Int> struct Lanes {
  using Word = decltype(Int() + 0u);
  Word at[32];

  // `at[idx]`, for an index that is known only at run time. Indexing the array would move it out of
  // registers.
  WF_DEVICE Word pick(u32 idx) const {
    Word picked = at[0];
    WF_UNROLL for (u32 i = 1; i < 32; i++) picked = idx == i ? at[i] : picked;
    return picked;
  }
};

// A warp's copy of a chunk in shared memory, where any lane can read any row, and room to list
// rows.
template <class Word> struct Stash {
  Word rows[CHUNK_ROWS];
  u16 list[CHUNK_ROWS];

  static WF_DEVICE Stash& own() { return reinterpret_cast<Stash*>(cta_shared_memory())[threadIdx.x / 32]; }
};

template <class Int> WF_DEVICE auto& stashed(const Lanes<Int>& rows) {
  auto& stash = Stash<typename Lanes<Int>::Word>::own();
  __syncwarp();
  WF_UNROLL for (u32 i = 0; i < 32; i++) stash.rows[32 * i + lane_idx()] = rows.at[i];
  __syncwarp();
  return stash;
}

// A mask of a chunk's rows is either *by lane*, where bit i is the lane's own value i, or *in
// order*, where lane i has the bits of rows 32i to 32i + 31. This turns each into the other.
WF_DEVICE u32 transposed(u32 mask) {
  u32 low = 0xffff;
  WF_UNROLL for (u32 step = 16; step > 0; step /= 2, low ^= low << step) {
    const u32 other = __shfl_xor_sync(ALL_LANES, mask, step);
    mask = lane_idx() & step ? select_bits(low, other >> step, mask) : select_bits(low, mask, other << step);
  }
  return mask;
}

// Lists the rows of a mask that is in order, and gives their number.
WF_DEVICE u32 list_rows(u32 mask, u16* list) {
  u32 rank = count_ones(mask);
  WF_UNROLL for (u32 distance = 1; distance < 32; distance *= 2) rank = add_earlier_lane(rank, distance);
  const u32 count = __shfl_sync(ALL_LANES, rank, 31);
  for (u16* next = list + rank; mask;) {
    const u32 bit = 31 - leading_zeros(mask);
    *--next = 32 * lane_idx() + bit;
    mask ^= 1u << bit;
  }
  __syncwarp();
  return count;
}

// The chunk of a stream that a warp is encoding.
struct Piece {
  u32 idx, len;
  // The rows that are null or past the end, in order.
  u32 absent;
  // The rows that a step could not take, by lane. It may have absent rows too.
  u32 inexact;
  Record record;

  WF_DEVICE u64 first_row() const { return u64(idx) * CHUNK_ROWS; }

  // The rows before the end, by lane.
  WF_DEVICE u32 rows_by_lane() const { return low_bits((len + 31 - lane_idx()) / 32); }

  WF_DEVICE u32 holes_by_lane() const {
    return __any_sync(ALL_LANES, absent) ? transposed(absent) | inexact : inexact;
  }
};

// What a CTA is to work on, and its warp's place among those that share that.
template <class Target> struct Duty {
  const Target* target;
  u32 warp, n_warps;

  // The plan of a task is the address of the target, and its number of CTAs.
  WF_DEVICE Duty(const u8* work, u32 n_tasks) {
    const Task task(work, n_tasks);
    const u64* plan = reinterpret_cast<const u64*>(task.header);
    target = global<const Target>(plan[0]);
    warp = task.cta * cta_warps() + warp_idx();
    n_warps = plan[1] * cta_warps();
  }
};

// The ids of types count `u8` to `u64`, then `i8` to `i64`, then `f16` to `f64`.
constexpr u32 U16_ID = 1;
WF_DEVICE u32 size_of(u32 type) { return type < 8 ? 1 << type % 4 : 1 << (type - 7); }
WF_DEVICE bool is_signed(u32 type) { return type >= 4; }

// The buffers of a stream, in the order of `Summary::places`.
enum Buffer { ROWS, LINES, OFFSETS, REFERENCES, BASES, RIGHT_LINES };

WF_DEVICE Summary& summary_of(const Stream& stream) { return *global<Summary>(stream.summary); }

WF_DEVICE u32 n_rows_of(const Stream& stream) {
  if (stream.n_rows_at) return *global<const u64>(stream.n_rows_at);
  return stream.input.stride ? stream.input.n_rows : (u64(stream.input.n_rows) + 7) / 8;
}

// Whether it is a further stream with so few rows that they are stored as they are. A *further*
// stream holds the positions or values of another stream's patches, runs or dictionary.
WF_DEVICE bool is_short(const Stream& stream) {
  return stream.n_rows_at && n_rows_of(stream) <= SHORT_STREAM_ROWS;
}

WF_DEVICE u32 n_chunks_of(u32 n_rows) { return (u64(n_rows) + CHUNK_ROWS - 1) / CHUNK_ROWS; }

// N bits of a bitmap of `n_bits`, from `row` on, which is a multiple of 8. They are ones past its
// end, or if there is no bitmap. Its first bit may lie anywhere in its byte.
template <u32 N> WF_DEVICE u32 bits_at(u64 bitmap, u32 first_bit, u32 n_bits, u64 row) {
  if (bitmap == 0 || row >= n_bits) return low_bits(N);
  const u32 n_wanted = min(u64(N), n_bits - row);
  u64 bits = 0;
  WF_UNROLL for (u32 k = 0; k <= N / 8; k++) {
    if (8 * k < first_bit + n_wanted) bits |= u64(global<const u8>(bitmap)[row / 8 + k]) << 8 * k;
  }
  return (u32(bits >> first_bit) | ~low_bits(n_wanted)) & low_bits(N);
}

template <u32 N> WF_DEVICE u32 valid_at(const Input& input, u64 row) {
  return bits_at<N>(input.validity, input.first_valid_bit, input.n_rows, row);
}

// Booleans have zeros for their nulls.
template <u32 N> WF_DEVICE u32 booleans_at(const Input& input, u64 row) {
  return bits_at<N>(input.values, input.first_bit, input.n_rows, row) & valid_at<N>(input, row);
}

// Calls `visit` with each chunk of the warp's share of a stream. A share is consecutive chunks.
template <class Visit> WF_DEVICE void for_each_piece(const Duty<Stream>& duty, Visit visit) {
  const Stream& stream = *duty.target;
  const u32 n_rows = is_short(stream) ? 0 : n_rows_of(stream);
  const u32 n_chunks = n_chunks_of(n_rows), share = (n_chunks + duty.n_warps - 1) / duty.n_warps;
  const u32 end = min((duty.warp + 1) * share, n_chunks);
  WF_NO_UNROLL for (u32 idx = duty.warp * share; idx < end; idx++) {
    Piece piece{idx, min(n_rows - idx * CHUNK_ROWS, CHUNK_ROWS)};
    piece.absent = ~low_bits(min(max(i32(piece.len - 32 * lane_idx()), 0), 32));
    if (stream.input.stride) piece.absent |= ~valid_at<32>(stream.input, piece.first_row() + 32 * lane_idx());
    visit(piece);
  }
}

// What a warp finds out about a stream. Each lane keeps one word of its `Summary`.
struct Tally {
  enum Extreme { WIDTH = 0, REFERENCE = 2, ORIGIN = 4, KEY = 6 };
  enum Count { LINES = 8, MARKS, EXCEPTIONS, ODD };
  u64 mine = 0;
  // Counts that are yet to be added to a sum in `Stream::sums`. Lane 0 keeps those of the current
  // tile of `TILE_CHUNKS` chunks, and lane 1 those of the current tile of tiles.
  u64 pending = 0;
  u32 tile = 0;

  // Many warps add to the same sums, so each does that as seldom as it can.
  WF_DEVICE void count(const Stream& stream, const Piece& piece) {
    const u32 now = piece.idx / (lane_idx() == 0 ? TILE_CHUNKS : TILE_CHUNKS * TILE_CHUNKS);
    if (now != tile) flush(stream);
    tile = now;
    pending += piece.record.counts;
  }

  WF_DEVICE void flush(const Stream& stream) {
    if (lane_idx() < 2 && pending) atomicAdd(global<u64>(stream.sums[lane_idx()]) + tile, pending);
    pending = 0;
  }

  WF_DEVICE void meet(Extreme which, u64 least, u64 greatest) {
    if (lane_idx() / 2 == which / 2) mine = max(mine, lane_idx() % 2 ? ~least : greatest);
  }

  WF_DEVICE void add(Count which, u32 count) {
    if (lane_idx() == which) mine += count;
  }

  WF_DEVICE void finish(const Stream& stream) {
    flush(stream);
    u64* word = global<u64>(stream.summary) + lane_idx();
    if (mine == 0) return;
    if (lane_idx() >= LINES) atomicAdd(word, mine);
    else if (mine > load_relaxed(word)) atomicMax(word, mine);
  }
};

template <class Int> WF_DEVICE Lanes<Int> load_plain(const Stream& stream, const Piece& piece, Tally&) {
  const Int* mine = global<const Int>(stream.input.values) + piece.first_row() + lane_idx();
  Lanes<Int> rows;
  if (piece.len == CHUNK_ROWS) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = mine[32 * i];
  } else {
    WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = 32 * i + lane_idx() < piece.len ? mine[32 * i] : 0;
  }
  return rows;
}

// Loads the low 64 bits of wider integers. It counts the rows that do not fit in them, because
// their other words are not just the sign.
template <class Int> WF_DEVICE Lanes<Int> load_strided(const Stream& stream, const Piece& piece, Tally& tally) {
  const u32 n_words = stream.input.stride / 8, present = ~piece.holes_by_lane();
  const u64* mine = global<const u64>(stream.input.values) + (piece.first_row() + lane_idx()) * n_words;
  Lanes<Int> rows;
  u32 odd = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = present >> i & 1 ? mine[32 * i * n_words] : 0;
  WF_NO_UNROLL for (u32 k = 1; k < n_words; k++) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      if (present >> i & 1 && mine[32 * i * n_words + k] != u64(i64(rows.at[i]) >> 63)) odd |= 1u << i;
    }
  }
  tally.add(Tally::ODD, warp_sum(count_ones(odd)));
  return rows;
}

// Loads the bytes of a bitmap as rows, and counts their zero bits.
template <class Int> WF_DEVICE Lanes<Int> load_bitmap(const Stream& stream, const Piece& piece, Tally& tally) {
  const Input input = stream.input;
  Lanes<Int> rows;
  u32 n_zeros = 0;
  if (input.validity == 0 && input.first_bit == 0 && 8 * (piece.first_row() + CHUNK_ROWS) <= input.n_rows) {
    rows = load_plain<Int>(stream, piece, tally);
  } else {
    WF_UNROLL for (u32 i = 0; i < 32; i++) rows.at[i] = booleans_at<8>(input, 8 * (piece.first_row() + 32 * i + lane_idx()));
  }
  WF_UNROLL for (u32 i = 0; i < 32; i++) n_zeros += 8 - count_ones(rows.at[i]);
  tally.add(Tally::ODD, warp_sum(n_zeros));
  return rows;
}

}  // namespace warpfuse::column
