// Tests strings, and writes a *verdict* of 0 or 1 for each. A query's kernel then reads the
// verdicts as it does any other input.
#pragma once
#include "column/jobs.cuh"

namespace warpfuse::column {

struct String {
  const u8* bytes;
  u64 length;

  WF_DEVICE String(const Strings& all, u64 idx) {
    const u64* offsets = global<const u64>(all.offsets) + idx;
    bytes = global<const u8>(all.bytes + offsets[0]);
    length = offsets[1] - offsets[0];
  }

  // 0 if this is less, 1 if they are equal, and 2 if it is greater.
  WF_DEVICE u32 order(const String& other) const {
    const u64 common = min(length, other.length);
    for (u64 at = 0; at < common; at++) {
      if (bytes[at] != other.bytes[at]) return bytes[at] < other.bytes[at] ? 0 : 2;
    }
    return 1 + (length > other.length) - (length < other.length);
  }
};

// A string is in the set if an odd number of the sorted `edges` are at or below it.
WF_DEVICE bool is_in_set(const String& text, const Strings& edges) {
  u64 low = 0, high = edges.len;
  while (low < high) {
    const u64 middle = low + (high - low) / 2;
    if (text.order(String(edges, middle)) > 0) low = middle + 1;
    else high = middle;
  }
  return low % 2;
}

// The body of the kernel.
WF_DEVICE void test_text(const u8* work, u32 n_jobs) {
  const Job<TextTest> job(work, n_jobs);
  const TextTest& test = job.task;
  for (u64 idx = job.thread; idx < test.strings.len; idx += job.n_threads) {
    const String text(test.strings, idx);
    global<u8>(test.verdicts)[idx] =
        test.outcomes == 0 ? is_in_set(text, test.others)
                           : test.outcomes >> text.order(String(test.others, idx)) & 1;
  }
}

}  // namespace warpfuse::column
