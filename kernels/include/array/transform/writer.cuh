// Writes the bits of a coded block into zeroed shared memory. The whole CTA calls every function.
#pragma once
#include "array/transform/list.cuh"

namespace warpfuse::transform {

class Writer {
 public:
  WF_DEVICE Writer(Team& team, u32* words, u32 capacity)
      : team(team), words(words), max_bits(32 * capacity) {}

  // Whether all has fitted so far. Once it has not, nothing more is written.
  WF_DEVICE bool fits() const { return len <= max_bits; }
  WF_DEVICE u32 n_words() const { return (len + 31) / 32; }

  // Appends a field of up to 32 bits, which `bits` must fit.
  WF_DEVICE void append(u32 bits, u32 n_bits) {
    len += n_bits;
    if (team.thread == N_THREADS - 1 && fits() && bits != 0) put(len - n_bits, bits);
  }

  template <class Word>
  WF_DEVICE void append_wide(Word bits, u32 n_bits) {
    append(u32(bits), min(n_bits, 32u));
    if constexpr (sizeof(Word) == 8) append(u32(bits >> 32), max(n_bits, 32u) - 32);
  }

  // Appends a number's width in `width_bits`, and then all its bits but the highest.
  template <class Word>
  WF_DEVICE void append_number(Word number, u32 width_bits) {
    const u32 width = bit_width(number), n_rest = max(width, 1u) - 1;
    append(width, width_bits);
    append_wide(Word(number & ~(~Word(0) << n_rest)), n_rest);
  }

  // Appends a list. `non_zeros` marks those among the thread's own 32 positions, and any thread may ask
  // for the `integer` at any position of a whole block. It does not ask once this has returned.
  template <u32 ROUND_LEN, class Integer>
  WF_DEVICE void append_list(const Positions& positions, u32 non_zeros, Integer integer) {
    const u32 n_own = count_ones(non_zeros), n_present = count_ones(positions.present);
    const u32 dense_weight = n_own * RUN_LEN >= n_present * MIN_DENSE ? n_present : 0;
    u32 totals;
    const u32 n_before = team.scan(n_own | dense_weight << 16, totals) % 65536;
    const u32 n_non_zeros = totals % 65536, n_dense = totals / 65536 / RUN_LEN * RUN_LEN;
    if (n_non_zeros == 0) return append(0, 2 * COUNT_WIDTH_BITS);

    const u32 first_sparse = find_sparse(positions, non_zeros, n_before, n_dense, n_non_zeros);
    const u32 n_entries = n_dense + n_non_zeros - first_sparse;
    append_number(n_dense / RUN_LEN, COUNT_WIDTH_BITS);
    append_number(n_entries - n_dense, COUNT_WIDTH_BITS);
    auto integer_at = [&](u32 position) { return integer(positions.in_whole(position)); };
    const List list{team.shared.spare + first_sparse, n_dense};
    WF_NO_UNROLL for (u32 first = 0; first < n_entries && fits(); first += ROUND_LEN) {
      append_round<ROUND_LEN / N_THREADS>(list, {first, n_entries, n_dense}, integer_at);
    }
  }

 private:
  struct List {
    const u16* sparse;  // The positions of the sparse entries.
    u32 n_dense;
  };

  // Lists the positions of the non-zeros in order, but for those of threads that have only dense ones.
  // Returns how many come before the first sparse one.
  WF_DEVICE u32 find_sparse(const Positions& positions, u32 non_zeros, u32 n_before, u32 n_dense,
                            u32 n_non_zeros) {
    const u32 end = positions.before + count_ones(positions.present);
    u32 n_skipped = 0, idx = n_before + count_ones(non_zeros);
    WF_NO_UNROLL for (u32 left = end > n_dense ? non_zeros : 0; left != 0;) {
      const u32 slot = bit_width(left) - 1;
      team.shared.spare[--idx] = u16(positions.of_own(slot));
      left ^= 1u << slot;
    }
    if (positions.before <= n_dense && n_dense < end) {
      if (n_dense > positions.before) {
        n_skipped = rank_in(non_zeros, nth_bit(positions.present, n_dense - positions.before));
      }
      team.send(n_before + n_skipped);
    }
    team.exchange(0u);
    return n_dense == positions.len ? n_non_zeros : team.receive();
  }

  // Each thread takes `N` entries.
  template <u32 N, class Integer>
  WF_DEVICE void append_round(List list, Round<N> round, Integer integer_at) {
    const u32 first = N * team.thread, n_own = round.n_from(first, N);
    Run run{first >= round.n_dense, 0, 0};
    u32 gaps[N] = {}, codes[N] = {}, sizes = 0;
    if (32 * N * team.warp < round.len) {
      const u32 entry = round.first + first, in_sparse = entry - list.n_dense;
      u32 next = entry > list.n_dense && n_own > 0 ? list.sparse[in_sparse - 1] + 1 : entry;
      WF_UNROLL for (u32 i = 0; i < N; i++) {
        if (i >= n_own) break;
        const u32 position = run.is_sparse ? list.sparse[in_sparse + i] : next;
        gaps[i] = position - next;
        next = position + 1;
        codes[i] = max(zigzag(u32(integer_at(position))), u32(run.is_sparse)) - run.is_sparse;
      }
      choose(run, gaps, codes, max(round.n_from(first / RUN_LEN * RUN_LEN, RUN_LEN), 1u));
      u32 n_unary_bits = n_own * run.n_quotients();
      WF_UNROLL for (u32 i = 0; i < N; i++) {
        n_unary_bits += (gaps[i] >> run.gap_bits) + (codes[i] >> run.value_bits());
      }
      sizes = n_own * run.n_low_bits() | n_unary_bits << 16;
    }

    u32 totals;
    const u32 before = team.scan(sizes, totals), start = len;
    const u32 low_at = start + round.parameter_bits(), unary_at = low_at + totals % 65536;
    len = totals / 65536 <= round.MAX_UNARY_BITS ? unary_at + totals / 65536 : max_bits + 1;
    if (n_own == 0 || !fits()) return;
    if (first % RUN_LEN == 0) {
      put(start + round.parameter_bits(first / RUN_LEN), run.mode | run.gap_bits << MODE_BITS);
    }
    put_entries(run, gaps, codes, n_own, low_at + before % 65536, unary_at + before / 65536);
  }

  // The lanes that share a run of `run_len` entries choose its parameters.
  template <u32 N>
  static WF_DEVICE void choose(Run& run, const u32 (&gaps)[N], const u32 (&codes)[N], u32 run_len) {
    u32 gap_sum = 0, code_sum = 0, any_code = 0;
    WF_UNROLL for (u32 i = 0; i < N; i++) gap_sum += gaps[i], code_sum += codes[i], any_code |= codes[i];
    // Above the gaps, it counts the threads that have a value other than ±1.
    gap_sum = warp_sum_over<RUN_LEN / N>(gap_sum | u32(any_code > 1) << 16);
    code_sum = warp_sum_over<RUN_LEN / N>(code_sum);
    run.gap_bits = min(log2_of_ratio(gap_sum % 65536 + run_len / 2, run_len), (1u << GAP_BITS) - 1);
    run.mode = min(log2_of_ratio(code_sum + run_len / 2, run_len), MAX_MODE);
    if (run.is_sparse) run.mode = gap_sum < 65536 ? 0 : max(run.mode, 1u);
  }

  // Atomics on one word take turns, so a thread's entries are joined first if they fit a word.
  template <u32 N>
  WF_DEVICE void put_entries(Run run, const u32 (&gaps)[N], const u32 (&codes)[N], u32 n_own,
                             u32 low_at, u32 unary_at) const {
    const u32 width = run.n_low_bits(), value_bits = run.value_bits();
    u32 lows[N], joined = 0;
    WF_UNROLL for (u32 i = 0; i < N; i++) {
      lows[i] = (gaps[i] & ~(~0u << run.gap_bits)) | (codes[i] & ~(~0u << value_bits)) << run.gap_bits;
      joined |= lows[i] << (i * width % 32);
    }
    if (N * width <= 32) {
      put(low_at, joined);
    } else {
      WF_UNROLL for (u32 i = 0; i < N; i++) {
        if (i < n_own) put(low_at + i * width, lows[i]);
      }
    }

    joined = 0;
    const u32 n_bits = for_each_one(run, gaps, codes, n_own, [&](u32 at) { joined |= 1u << at % 32; });
    if (n_bits <= 32) return put(unary_at, joined);
    for_each_one(run, gaps, codes, n_own, [&](u32 at) { put(unary_at + at, 1); });
  }

  // Calls `mark` with the place of the one that ends each quotient. Returns the bits of them all.
  template <u32 N, class Mark>
  static WF_DEVICE u32 for_each_one(Run run, const u32 (&gaps)[N], const u32 (&codes)[N], u32 n_own,
                                    Mark mark) {
    u32 at = 0;
    WF_UNROLL for (u32 i = 0; i < N; i++) {
      if (i < n_own && run.is_sparse) at += gaps[i] >> run.gap_bits, mark(at++);
      if (i < n_own && run.has_value_quotients()) at += codes[i] >> run.mode, mark(at++);
    }
    return at;
  }

  WF_DEVICE void put(u32 at, u32 bits) const {
    atomicOr(words + at / 32, bits << at % 32);
    if (u32 rest = __funnelshift_l(bits, 0, at)) atomicOr(words + at / 32 + 1, rest);
  }

  Team& team;
  u32* const words;
  const u32 max_bits;
  u32 len = 0;
};

}  // namespace warpfuse::transform
