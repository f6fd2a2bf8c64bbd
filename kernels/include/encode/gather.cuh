// Each chunk of a stream leaves its results in its own part of scratch. These kernels join them up:
// first its marks and exceptions into further streams, and in the end its buffers into the frame. A
// *run* here is the `RUN_CHUNKS` consecutive chunks that a warp moves at a time. The last kernel
// copies samples of the input.
#pragma once
#include "encode/dictionary.cuh"

namespace warpfuse::column {

struct Counts {
  u32 lines = 0, marks = 0, exceptions = 0;

  WF_DEVICE void add(u64 counts) {
    constexpr u32 MASK = (1 << COUNT_BITS) - 1;
    lines += counts & MASK;
    marks += counts >> MARKS_SHIFT & MASK;
    exceptions += counts >> EXCEPTIONS_SHIFT;
  }
};

// The counts of all the chunks before one.
WF_DEVICE Counts counts_before(const Stream& stream, u32 chunk) {
  const u32 lane = lane_idx(), tile = chunk / TILE_CHUNKS;
  Counts mine;
  if (lane < chunk % TILE_CHUNKS) {
    mine.add(global<const Record>(stream.records)[tile * TILE_CHUNKS + lane].counts);
  }
  if (lane < tile % TILE_CHUNKS) {
    mine.add(global<const u64>(stream.sums[0])[tile / TILE_CHUNKS * TILE_CHUNKS + lane]);
  }
  for (u32 idx = lane; idx < tile / TILE_CHUNKS; idx += 32) {
    mine.add(global<const u64>(stream.sums[1])[idx]);
  }
  return {warp_sum(mine.lines), warp_sum(mine.marks), warp_sum(mine.exceptions)};
}

// Calls `visit` for each run of chunks in the warp's share. It gets the first chunk, the counts
// before that, and in lane k the counts of the run's chunk k.
template <class Visit> WF_DEVICE void for_each_run(const Duty<Stream>& duty, Visit visit) {
  const Stream& stream = *duty.target;
  const u32 n_chunks = n_chunks_of(n_rows_of(stream));
  WF_NO_UNROLL for (u32 first = RUN_CHUNKS * duty.warp; first < n_chunks;
                    first += RUN_CHUNKS * duty.n_warps) {
    Counts own;
    if (lane_idx() < min(n_chunks - first, RUN_CHUNKS)) {
      own.add(global<const Record>(stream.records)[first + lane_idx()].counts);
    }
    visit(first, counts_before(stream, first), own);
  }
}

// Moves the items of a run of chunks. Lane k's `n_mine` is the number of items in chunk k.
// `load(chunk, idx, n)` reads item `idx` of the `n` in that chunk of the run. `store(idx, item)`
// writes item `idx` of the whole run.
template <class Load, class Store> WF_DEVICE void move_items(u32 n_mine, Load load, Store store) {
  const u32 start = warp_exclusive_sum<RUN_CHUNKS>(n_mine, lane_idx()), n_items = warp_sum(n_mine);
  // All the loads of a step come before its stores, so that their latencies overlap.
  WF_NO_UNROLL for (u32 first = 0; first < n_items; first += 4 * 32) {
    decltype(load(0, 0, 0)) items[4];
    WF_UNROLL for (u32 k = 0; k < 4; k++) {
      const u32 idx = min(first + 32 * k + lane_idx(), n_items - 1);
      u32 chunk = 0;
      WF_UNROLL for (u32 step = RUN_CHUNKS / 2; step > 0; step /= 2) {
        if (__shfl_sync(ALL_LANES, start, chunk + step) <= idx) chunk += step;
      }
      const u32 place = idx - __shfl_sync(ALL_LANES, start, chunk);
      items[k] = load(chunk, place, __shfl_sync(ALL_LANES, n_mine, chunk));
    }
    WF_UNROLL for (u32 k = 0; k < 4; k++) {
      if (first + 32 * k + lane_idx() < n_items) store(first + 32 * k + lane_idx(), items[k]);
    }
    __syncwarp();
  }
}

// Appends the rows that a run of chunks has listed to two further streams. Each chunk has `room`
// places in `list`. The first stream gets each row's number plus `past`, and the second gets
// `value_of(place, row)`.
template <class Word, class ValueOf>
WF_DEVICE void collect(u64 list, u32 room, u32 past, const u64 (&further)[2], u32 first,
                       u32 n_before, u32 n_mine, ValueOf value_of) {
  struct Item { u32 row; Word value; };
  u32* rows = global<u32>(global<const Stream>(further[0])->input.values) + n_before;
  Word* values = global<Word>(global<const Stream>(further[1])->input.values) + n_before;
  const auto load = [&](u32 chunk, u32 idx, u32) {
    const u64 place = u64(first + chunk) * room + idx;
    const u32 row = (first + chunk) * CHUNK_ROWS + global<const u16>(list)[place];
    return Item{row + past, Word(value_of(place, row))};
  };
  move_items(n_mine, load,
             [&](u32 idx, const Item& item) { rows[idx] = item.row, values[idx] = item.value; });
}

// Kernel body: appends the marks and the exceptions of each chunk to their further streams.
WF_DEVICE void collect_marks(const u8* work, u32 n_tasks) {
  const Duty<Stream> duty(work, n_tasks);
  const Stream& stream = *duty.target;
  const bool has_marks = summary_of(stream).n_marks;
  const bool has_exceptions = summary_of(stream).n_exceptions;
  if (!has_marks && !has_exceptions) return;
  for_each_run(duty, [&](u32 first, const Counts& before, const Counts& own) {
    if (has_marks) {
      // A run ends after its marked row.
      const u32 has_runs = stream.has_runs, room = has_runs ? CHUNK_ROWS : MAX_PATCHES;
      const u64 slots = has_runs ? stream.lines : stream.patches;
      WF_WITH_WORD(size_of(stream.types[CODE_TYPE]),
        collect<Word>(stream.lists[0], room, has_runs, stream.marks, first,
                      before.marks, own.marks, [&](u64 place, u32) {
          return global<const Word>(slots)[place];
        }))
    }
    if (has_exceptions) {
      const Input input = stream.input;
      WF_WITH_WORD(size_of(stream.types[ROW_TYPE]),
        collect<Word>(stream.lists[1], CHUNK_ROWS, 0, stream.exceptions, first,
                      before.exceptions, own.exceptions, [&](u64, u64 row) {
          return *global<const Word>(input.values + row * input.stride);
        }))
    }
  });
}

// Copies the rows as they are, with zeros for nulls.
template <class Int> WF_DEVICE void copy_rows(const Duty<Stream>& duty, Int* to) {
  const Input input = duty.target->input;
  const u32 n_rows = n_rows_of(*duty.target);
  constexpr u32 LANE_ROWS = 8;
  constexpr u64 WARP_ROWS = 32 * LANE_ROWS;
  WF_NO_UNROLL for (u64 first = WARP_ROWS * duty.warp + lane_idx(); first < n_rows;
                    first += WARP_ROWS * duty.n_warps) {
    Int values[LANE_ROWS];
    WF_UNROLL for (u32 k = 0; k < LANE_ROWS; k++) {
      const u64 row = first + 32 * k;
      if (input.stride == 0) values[k] = booleans_at<8>(input, 8 * row);
      else if (row >= n_rows || !(valid_at<8>(input, row / 8 * 8) >> row % 8 & 1)) values[k] = 0;
      else values[k] = *global<const Int>(input.values + row * input.stride);
    }
    WF_UNROLL for (u32 k = 0; k < LANE_ROWS; k++) {
      if (first + 32 * k < n_rows) to[first + 32 * k] = values[k];
    }
  }
}

// Kernel body: copies into the frame each buffer that `write_heads` has given a place.
WF_DEVICE void gather_buffers(const u8* work, u32 n_tasks) {
  const Duty<Stream> duty(work, n_tasks);
  const Stream& stream = *duty.target;
  u64 places[RIGHT_LINES], any_place = 0;
  WF_UNROLL for (u32 k = 0; k < RIGHT_LINES; k++) {
    any_place |= places[k] = summary_of(stream).places[k];
  }
  if (places[ROWS]) {
    WF_WITH_WORD(summary_of(stream).plain_size, copy_rows(duty, global<Word>(places[ROWS])))
    return;
  }
  if (any_place == 0) return;
  const u32 size = size_of(stream.types[CODE_TYPE]), n_chunks = n_chunks_of(n_rows_of(stream));
  for_each_run(duty, [&](u32 first, const Counts& before, const Counts& own) {
    const u32 chunk = first + lane_idx();
    const u32 start = before.lines + warp_exclusive_sum<RUN_CHUNKS>(own.lines, lane_idx());
    if (lane_idx() < RUN_CHUNKS && chunk < n_chunks) {
      const Record* record = global<const Record>(stream.records) + chunk;
      if (places[REFERENCES]) store_entry(places[REFERENCES], size, chunk, record->reference);
      if (places[BASES]) store_entry(places[BASES], size, chunk, record->base);
      if (places[OFFSETS]) global<u32>(places[OFFSETS])[chunk + 1] = start + own.lines;
      if (places[OFFSETS] && chunk == 0) *global<u32>(places[OFFSETS]) = 0;
    }
    __syncwarp();
    const u32* from = global<const u32>(stream.lines + u64(first) * CHUNK_ROWS * size);
    Quad* to = global<Quad>(places[LINES] + u64(before.lines) * LINE_BYTES);
    WF_WITH_WORD(size, move_items(LINE_QUADS * own.lines,
      [&](u32 k, u32 idx, u32 n_quads) {
        return laid_out<Word>(from + k * CHUNK_ROWS / 4 * sizeof(Word), n_quads / LINE_QUADS, idx);
      },
      [&](u32 idx, const Quad& quad) { to[idx] = quad; }))
  });
}

// Kernel body: copies a chunk of a column and its validity, as `Sampled` describes.
WF_DEVICE void take_sample(const u8* work, u32 n_jobs) {
  const Job<Sampled> job(work, n_jobs);
  const auto [input, output, chunk, size] = job.task;
  const u64 first = u64(chunk) * CHUNK_ROWS;
  u32* bitmaps = global<u32>(output + CHUNK_ROWS * size);
  for (u32 row = job.thread; size && row < CHUNK_ROWS && first + row < input.n_rows;
       row += job.n_threads) {
    store_entry(output, size, row, entry_of(input.values + (first + row) * input.stride, size, 0));
  }
  if (job.thread >= 32) return;
  if (size == 0) {
    *(bitmaps + job.thread) = booleans_at<32>(input, first + 32 * job.thread);
    bitmaps += 32;
  }
  bitmaps[job.thread] = valid_at<32>(input, first + 32 * job.thread);
}

}  // namespace warpfuse::column
