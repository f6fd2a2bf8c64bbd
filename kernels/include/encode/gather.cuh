// The kernels that bring together what the chunks of a stream left apart: its marks and exceptions into
// further streams, and in the end its buffers into the frame.
#pragma once
#include "encode/dictionary.cuh"

namespace warpfuse::column {

enum Buffer { ROWS, LINES, OFFSETS, REFERENCES, BASES, RIGHT_LINES };

struct Counts {
  u32 lines = 0, marks = 0, exceptions = 0;

  WF_DEVICE void add(u64 counts) {
    constexpr u32 MASK = (1 << 21) - 1;
    lines += counts & MASK, marks += counts >> 21 & MASK, exceptions += counts >> 42;
  }
};

// The counts of all the chunks before one.
WF_DEVICE Counts counts_before(const Stream& stream, u32 chunk) {
  const u32 lane = lane_idx(), tile = chunk / TILE_CHUNKS;
  Counts mine;
  if (lane < chunk % TILE_CHUNKS) mine.add(global<const Record>(stream.records)[tile * TILE_CHUNKS + lane].counts);
  if (lane < tile % TILE_CHUNKS) mine.add(global<const u64>(stream.sums[0])[tile / TILE_CHUNKS * TILE_CHUNKS + lane]);
  for (u32 idx = lane; idx < tile / TILE_CHUNKS; idx += 32) mine.add(global<const u64>(stream.sums[1])[idx]);
  return {warp_sum(mine.lines), warp_sum(mine.marks), warp_sum(mine.exceptions)};
}

// Calls `visit` with the number of each chunk of the warp's share, the counts before it, and its own.
template <class Visit> WF_DEVICE void for_each_record(const Duty<Stream>& duty, Visit visit) {
  const Stream& stream = *duty.target;
  const u32 n_chunks = n_chunks_of(n_rows_of(stream));
  WF_NO_UNROLL for (u32 first = RUN_CHUNKS * duty.warp; first < n_chunks; first += RUN_CHUNKS * duty.n_warps) {
    const u32 n_here = min(n_chunks - first, RUN_CHUNKS);
    const u64 mine = lane_idx() < n_here ? global<const Record>(stream.records)[first + lane_idx()].counts : 0;
    Counts before = counts_before(stream, first);
    WF_NO_UNROLL for (u32 k = 0; k < n_here; k++) {
      const u64 counts = __shfl_sync(ALL_LANES, mine, k);
      Counts own;
      own.add(counts);
      visit(first + k, before, own);
      before.add(counts);
    }
  }
}

// The lane's 32 rows of a chunk's bitmap.
WF_DEVICE u32 marked_in(u64 bitmap, u32 chunk) { return global<const u32>(bitmap)[32 * chunk + lane_idx()]; }

// Calls `visit` with each of those that is set, and with its rank in the chunk.
template <class Visit> WF_DEVICE void for_each_marked(u32 bits, u32 chunk, Visit visit) {
  u32 rank = warp_exclusive_sum(count_ones(bits), lane_idx());
  if (warp_max(count_ones(bits)) <= 8) {
    for (; bits; bits &= bits - 1) visit(chunk * CHUNK_ROWS + 32 * lane_idx() + __ffs(bits) - 1, rank++);
  } else {
    // Among many, the warp takes one lane's rows at a time, so that it writes neighbours together.
    WF_NO_UNROLL for (u32 lanes = __ballot_sync(ALL_LANES, bits); lanes; lanes &= lanes - 1) {
      const u32 owner = __ffs(lanes) - 1, theirs = __shfl_sync(ALL_LANES, bits, owner);
      const u32 mine = __shfl_sync(ALL_LANES, rank, owner) + rank_in(theirs, lane_idx());
      if (theirs >> lane_idx() & 1) visit(chunk * CHUNK_ROWS + 32 * owner + lane_idx(), mine);
    }
  }
  __syncwarp();
}

// All the loads of a step come before its stores, so that they wait together.
template <class Word> WF_DEVICE void copy_words(const Word* from, u32 len, Word* to) {
  WF_NO_UNROLL for (u32 first = lane_idx(); first < len; first += 4 * 32) {
    Word words[4];
    WF_UNROLL for (u32 k = 0; k < 4; k++) words[k] = from[min(first + 32 * k, len - 1)];
    WF_UNROLL for (u32 k = 0; k < 4; k++) {
      if (first + 32 * k < len) to[first + 32 * k] = words[k];
    }
  }
}

// The body of a kernel.
WF_DEVICE void collect_marks(const u8* work, u32 n_tasks) {
  const Duty<Stream> duty(work, n_tasks);
  const Stream& stream = *duty.target;
  if (summary_of(stream).n_marks + summary_of(stream).n_exceptions == 0) return;
  const auto rows_of = [](u64 further) { return further ? global<const Stream>(further)->input.values : 0; };
  u32 *mark_rows = global<u32>(rows_of(stream.marks[0])), *exception_rows = global<u32>(rows_of(stream.exceptions[0]));
  const u64 marks = rows_of(stream.marks[1]), exceptions = rows_of(stream.exceptions[1]);
  const u32 has_runs = stream.has_runs, size = size_of(stream.types[0]), code_size = size_of(stream.types[3]);
  const u64 slots = has_runs ? stream.lines : stream.patches;
  const Input input = stream.input;
  for_each_record(duty, [&](u32 chunk, const Counts& before, const Counts& own) {
    if (own.marks) {
      const u64 first = u64(chunk) * (has_runs ? CHUNK_ROWS : MAX_PATCHES);
      const u32 marked = marked_in(stream.bitmaps[0], chunk);
      WF_WITH_WORD(code_size, copy_words(global<const Word>(slots) + first, own.marks, global<Word>(marks) + before.marks))
      // A run ends after its marked row.
      for_each_marked(marked, chunk, [&](u32 row, u32 rank) { mark_rows[before.marks + rank] = row + has_runs; });
    }
    if (own.exceptions) {
      for_each_marked(marked_in(stream.bitmaps[1], chunk), chunk, [&](u32 row, u32 rank) {
        exception_rows[before.exceptions + rank] = row;
        const u64 value = input.stride ? entry_of(input.values + u64(row) * input.stride, size, 0) : booleans_at<8>(input, 8 * u64(row));
        store_entry(exceptions, size, before.exceptions + rank, value);
      });
    }
  });
}

// Copies the rows as they are, with zeros for nulls.
template <class Int> WF_DEVICE void copy_rows(const Duty<Stream>& duty, Int* to) {
  const Input input = duty.target->input;
  const u32 n_rows = n_rows_of(*duty.target);
  WF_NO_UNROLL for (u64 first = 256 * u64(duty.warp) + lane_idx(); first < n_rows; first += 256 * u64(duty.n_warps)) {
    Int values[8];
    WF_UNROLL for (u32 k = 0; k < 8; k++) {
      const u64 row = first + 32 * k;
      if (input.stride == 0) values[k] = booleans_at<8>(input, 8 * row);
      else if (row >= n_rows || !(valid_at<8>(input, row / 8 * 8) >> row % 8 & 1)) values[k] = 0;
      else values[k] = *global<const Int>(input.values + row * input.stride);
    }
    WF_UNROLL for (u32 k = 0; k < 8; k++) {
      if (first + 32 * k < n_rows) to[first + 32 * k] = values[k];
    }
  }
}

// The body of a kernel. It writes each buffer that the head has given a place.
WF_DEVICE void gather_buffers(const u8* work, u32 n_tasks) {
  const Duty<Stream> duty(work, n_tasks);
  const Stream& stream = *duty.target;
  u64 places[6], any_place = 0;
  WF_UNROLL for (u32 k = 0; k < 6; k++) any_place |= places[k] = summary_of(stream).places[k];
  if (places[ROWS]) {
    WF_WITH_WORD(size_of(stream.types[0]), copy_rows(duty, global<Word>(places[ROWS])))
    return;
  }
  if (any_place == 0) return;
  const u32 size = size_of(stream.types[3]), float_size = size_of(stream.types[1]), right_bits = stream.scalars[0];
  const u64 lines = stream.lines, right_lines = stream.right_lines;
  const u32 n_chunks = n_chunks_of(n_rows_of(stream));
  for (u32 chunk = 32 * duty.warp + lane_idx(); chunk < n_chunks; chunk += 32 * duty.n_warps) {
    const Record* record = global<const Record>(stream.records) + chunk;
    if (places[REFERENCES]) store_entry(places[REFERENCES], size, chunk, record->reference);
    if (places[BASES]) store_entry(places[BASES], size, chunk, record->base);
  }
  __syncwarp();
  for_each_record(duty, [&](u32 chunk, const Counts& before, const Counts& own) {
    const u64 first_row = u64(chunk) * CHUNK_ROWS;
    if (places[OFFSETS] && (lane_idx() == 0 || (lane_idx() == 1 && chunk == 0))) {
      global<u32>(places[OFFSETS])[chunk + 1 - lane_idx()] = lane_idx() ? 0 : before.lines + own.lines;
    }
    WF_WITH_WORD(size, copy_lines<Word>(lines + first_row * size, own.lines, places[LINES] + u64(before.lines) * LINE_BYTES))
    if (places[RIGHT_LINES]) {
      const u64 to = places[RIGHT_LINES] + u64(chunk) * right_bits * LINE_BYTES;
      if (float_size == 8) copy_lines<u64>(right_lines + first_row * 8, right_bits, to);
      else copy_lines<u32>(right_lines + first_row * 4, right_bits, to);
    }
  });
}

// The body of a kernel.
WF_DEVICE void take_sample(const u8* work, u32 n_jobs) {
  const Job<Sampled> job(work, n_jobs);
  const auto [input, output, chunk, size] = job.task;
  const u64 first = u64(chunk) * CHUNK_ROWS;
  u32* bitmaps = global<u32>(output + CHUNK_ROWS * size);
  for (u32 row = job.thread; size && row < CHUNK_ROWS && first + row < input.n_rows; row += job.n_threads) {
    store_entry(output, size, row, entry_of(input.values + (first + row) * input.stride, size, 0));
  }
  if (job.thread >= 32) return;
  if (size == 0) *(bitmaps + job.thread) = booleans_at<32>(input, first + 32 * job.thread), bitmaps += 32;
  bitmaps[job.thread] = valid_at<32>(input, first + 32 * job.thread);
}

}  // namespace warpfuse::column
