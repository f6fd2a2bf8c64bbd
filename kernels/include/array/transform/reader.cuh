// Reads the bits of an untrusted block from shared memory. The whole CTA calls every function.
//
// It may read past the block's end, by up to a round's quotients and 16 more words. Whenever a
// result depends on such bits, the reader's position passes the end too, which makes the block
// malformed.
#pragma once
#include "array/transform/list.cuh"

namespace warpfuse::transform {

class Reader {
 public:
  WF_DEVICE Reader(Team& team, const u32* words, u32 n_words, u32 at)
      : team(team), words(words), len(32 * n_words), at(at) {}

  // Whether the block is well formed so far. Once it is not, all fields read as 0.
  WF_DEVICE bool is_sound() const { return at <= len; }
  WF_DEVICE void fail() { at = len + 1; }
  // The bits taken so far. If the block is not sound, they are more than it has.
  WF_DEVICE u32 n_bits() const { return at; }

  // Takes a field of up to 32 bits.
  WF_DEVICE u32 take(u32 n_bits) {
    const u32 bits = is_sound() ? peek(at) & low_bits(n_bits) : 0;
    at += n_bits;
    return bits;
  }

  template <class Word>
  WF_DEVICE Word take_wide(u32 n_bits) {
    const u32 low = take(min(n_bits, 32u));
    if constexpr (sizeof(Word) == 8) return u64(take(max(n_bits, 32u) - 32)) << 32 | low;
    else return low;
  }

  // Takes a number as `Writer::append_head` writes the offset: its width, and then all its bits but
  // the highest.
  template <class Word>
  WF_DEVICE Word take_number(u32 width_bits) {
    const u32 width = take(width_bits);
    if (width > 8 * sizeof(Word)) fail();
    if (width - 1 >= 8 * sizeof(Word)) return 0;
    return Word(1) << (width - 1) | take_wide<Word>(width - 1);
  }

  // Calls `put(position, integer)` for each entry, with its position in a whole block. A barrier
  // comes before the first call, but none after the last.
  template <u32 ROUND_LEN, class Put>
  WF_DEVICE void take_list(const Positions& positions, Put put) {
    if (!is_sound()) return;
    u32 window = peek(at);
    const u32 n_dense_runs = take_count(window), n_dense = RUN_LEN * n_dense_runs;
    // The counts of a list that fits its block share one window.
    const u32 n_entries = n_dense + take_count(window);
    if (n_entries > positions.len) return fail();
    u32 next = 0;
    WF_NO_UNROLL for (u32 first = 0; first < n_entries && is_sound(); first += ROUND_LEN) {
      take_round<ROUND_LEN / N_THREADS>({first, n_entries, n_dense}, positions, next, put);
    }
  }

 private:
  WF_DEVICE u32 peek(u32 from) const {
    return __funnelshift_r(words[from / 32], words[from / 32 + 1], from);
  }

  WF_DEVICE u32 take_count(u32& window) {
    const u32 width = window % (1 << COUNT_WIDTH_BITS), n_rest = max(width, 1u) - 1;
    const u32 count = (1u << width) / 2 | (window >> COUNT_WIDTH_BITS & ~(~0u << n_rest));
    window >>= COUNT_WIDTH_BITS + n_rest;
    at += COUNT_WIDTH_BITS + n_rest;
    return count;
  }

  // Each thread takes `N` entries. `next` is the position after the latest entry.
  template <u32 N, class Put>
  WF_DEVICE void take_round(Round<N> round, const Positions& positions, u32& next, Put put) {
    const u32 first = N * team.thread, n_own = round.n_from(first, N);
    u32 offsets[N] = {}, codes[N], span = 0;
    if (32 * N * team.warp < round.len) {
      Cursor cursor;
      if (!warp_find(round, first, cursor)) {
        span = BLOCK_LEN + 1;
      } else if (n_own > 0) {
        const Run run = cursor.run;
        WF_UNROLL for (u32 i = 0; i < N; i++) {
          if (i >= n_own) break;
          const u32 low = peek(cursor.low_at + i * run.n_low_bits()) & ~(~0u << run.n_low_bits());
          if (run.is_sparse) {
            span += quotient(cursor) << run.gap_bits | (low & ~(~0u << run.gap_bits));
          }
          const u32 high = run.has_value_quotients() ? quotient(cursor) << run.mode : 0;
          codes[i] = (high | low >> run.gap_bits) + run.is_sparse;
          offsets[i] = span++;
        }
        if (first + n_own == round.len) team.send(cursor.unary_at);
      }
    }
    u32 total;
    const u32 start = next + team.scan(span, total);
    next += total;
    if (next > positions.len) return fail();
    at = team.receive();
    if (n_own == 0) return;
    WF_UNROLL for (u32& offset : offsets) offset += start;
    if (WF_UNLIKELY(!positions.is_whole)) {
      WF_UNROLL for (u32& offset : offsets) offset = positions.to_whole(offset);
    }
    WF_UNROLL for (u32 i = 0; i < N; i++) {
      if (i < n_own) put(offsets[i], i32(codes[i] >> 1 ^ -(codes[i] & 1)));
    }
  }

  // Where an entry's bits are.
  struct Cursor {
    Run run;
    u32 low_at, unary_at;
    u32 window;  // The bits from `unary_at` on, from the highest down, or some and then zeros.
  };

  // The whole warp finds entry `first` of the round for each lane, with no help from the other
  // warps. Returns whether the round is well formed.
  template <u32 N>
  WF_DEVICE bool warp_find(Round<N> round, u32 first, Cursor& cursor) const {
    constexpr u32 N_RUNS = Round<N>::MAX_LEN / RUN_LEN;
    constexpr u32 LANE_WORDS = Round<N>::MAX_UNARY_BITS / (32 * 32);
    auto run_of = [&](u32 run_idx, u32 bits) {
      const bool is_sparse = run_idx * RUN_LEN >= round.n_dense;
      return Run{is_sparse, is_sparse ? bits >> MODE_BITS & low_bits(GAP_BITS) : 0,
                 bits & low_bits(MODE_BITS)};
    };
    // Each of the first lanes reads the parameters of one run.
    const u32 lane = team.lane, run_len = round.n_from(lane * RUN_LEN, RUN_LEN);
    const u32 bits = run_len > 0 ? peek(at + round.parameter_bits(lane)) : 0;
    const Run read = run_of(lane, bits);
    const u32 sizes = run_len * (read.n_low_bits() | read.n_quotients() << 16);
    const u32 totals = warp_sum(sizes), runs_before = warp_sum_before<N_RUNS>(sizes);
    const u32 low_at = at + round.parameter_bits(), unary_at = low_at + totals % HIGH_UNIT;
    if (__any_sync(ALL_LANES, read.mode > MAX_MODE) || unary_at > len) return false;

    const Run run = run_of(first / RUN_LEN, __shfl_sync(ALL_LANES, bits, first / RUN_LEN));
    const u32 before = __shfl_sync(ALL_LANES, runs_before, first / RUN_LEN) +
                       first % RUN_LEN * (run.n_low_bits() | run.n_quotients() << 16);
    const u32* own = words + unary_at / 32 + LANE_WORDS * lane;
    u32 n_ones = 0;
    WF_UNROLL for (u32 i = 0; i < LANE_WORDS; i++) {
      n_ones += count_ones(__funnelshift_r(own[i], own[i + 1], unary_at));
    }
    if (warp_sum(n_ones) < totals / HIGH_UNIT) return false;
    const u32 n_skipped = first < round.len ? before / HIGH_UNIT : 0;
    const u32 start =
        warp_skip_ones<LANE_WORDS>(unary_at, warp_sum_before(n_ones), n_skipped);
    cursor = {run, low_at + before % HIGH_UNIT, start, __brev(peek(start))};
    return true;
  }

  // The place after the first `n` ones from `from` on, given how many come before each lane's
  // words.
  template <u32 LANE_WORDS>
  WF_DEVICE u32 warp_skip_ones(u32 from, u32 ones_before, u32 n) const {
    u32 owner = 0, n_passed = 0;
    WF_UNROLL for (u32 half = 16; half > 0; half /= 2) {
      const u32 n_before = __shfl_sync(ALL_LANES, ones_before, owner + half);
      if (n_before < n) owner += half, n_passed = n_before;
    }
    if (n == 0) return from;
    from += 32 * LANE_WORDS * owner;
    u32 word = peek(from);
    while (LANE_WORDS > 1 && n_passed + count_ones(word) < n) {
      n_passed += count_ones(word);
      word = peek(from += 32);
    }
    return from + nth_bit(word, n - n_passed - 1) + 1;
  }

  // Takes a quotient in unary, which is some zeros and then a one. `warp_find` has checked that the
  // one is there, so the loop ends.
  WF_DEVICE u32 quotient(Cursor& cursor) const {
    const u32 start = cursor.unary_at;
    while (WF_UNLIKELY(cursor.window == 0)) {
      cursor.window = __brev(peek(cursor.unary_at));
      if (cursor.window == 0) cursor.unary_at += 32;
    }
    const u32 n_taken = leading_zeros(cursor.window) + 1;
    cursor.window = __funnelshift_lc(0, cursor.window, n_taken);
    cursor.unary_at += n_taken;
    return cursor.unary_at - start - 1;
  }

  Team& team;
  const u32* const words;
  const u32 len;
  u32 at;
};

}  // namespace warpfuse::transform
