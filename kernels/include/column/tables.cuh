// The tables that text needs before it is decoded: the starts of its spans, and its padded tokens.
#pragma once
#include "column/jobs.cuh"

namespace warpfuse::column {

// Entry `idx` of a table of unsigned integers of `size` bytes.
WF_DEVICE u64 entry_of(u64 table, u32 size, u64 idx) {
  WF_WITH_WORD(size, return global<const Word>(table)[idx])
}

// Where a token lies.
struct Place {
  u64 address;
  u32 length;
};

// The code `n_tokens` stands for an empty token. Any other token is clamped to the table's bytes
// and its greatest length, because the offsets are not trusted.
WF_DEVICE Place place_of(const TokenTable& table, u32 code) {
  if (code == table.n_tokens) return {table.bytes, 0};
  const u64 start = min(entry_of(table.offsets, table.offset_size, code), table.n_bytes);
  const u64 end = min(entry_of(table.offsets, table.offset_size, code + 1), table.n_bytes);
  return {table.bytes + start, u32(min(max(end, start) - start, u64(table.longest)))};
}

// Kernel body: copies each token into `padded_len` bytes, with zeros after it. The tokens' lengths
// follow, a byte each.
WF_DEVICE void pad_tokens(const u8* work, u32 n_jobs) {
  const Job<TokenTable> job(work, n_jobs);
  const TokenTable& table = job.task;
  const u32 n_words = table.padded_len / 4;
  u8* lengths = global<u8>(table.padded) + (u64(table.n_tokens) + 1) * table.padded_len;
  for (u64 idx = job.thread; idx / n_words <= table.n_tokens; idx += job.n_threads) {
    const auto [address, length] = place_of(table, idx / n_words);
    const u32 first = idx % n_words * 4;
    u32 word = 0;
    WF_UNROLL for (u32 k = 0; k < 4; k++) {
      if (first + k < length) word |= u32(*global<const u8>(address + first + k)) << 8 * k;
    }
    global<u32>(table.padded)[idx] = word;
    if (first == 0) lengths[idx / n_words] = length;
  }
}

// Kernel body: adds up the sizes of the spans into their starts. There is only one span for each
// chunk, so one warp is enough for each job.
WF_DEVICE void sum_spans(const u8* work, u32 n_jobs) {
  const Job<Spans> job(work, n_jobs);
  const Spans& spans = job.task;
  if (job.thread >= 32) return;
  u64 *starts = global<u64>(spans.starts), carry = 0;
  for (u64 first = 0; first < spans.n_chunks; first += 4 * 32) {
    // A total is at most 2^56, so 129 of them do not overflow.
    u64 sizes[4], mine = 0;
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      const u64 idx = first + 4 * lane_idx() + j;
      sizes[j] = idx < spans.n_chunks ? entry_of(spans.sizes, spans.size_size, idx) : 0;
      mine += sizes[j] = min(sizes[j], spans.total);
    }
    u64 next = carry + warp_exclusive_sum(mine, lane_idx());
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      const u64 idx = first + 4 * lane_idx() + j;
      if (idx < spans.n_chunks) starts[idx] = min(next, spans.total);
      next += sizes[j];
    }
    carry = min(__shfl_sync(ALL_LANES, next, 31), spans.total);
  }
  if (job.thread == 0) starts[spans.n_chunks] = spans.total;
}

}  // namespace warpfuse::column
