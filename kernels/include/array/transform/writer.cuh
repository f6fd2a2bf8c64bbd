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
    append(u32(bits), sizeof(Word) == 8 ? min(n_bits, 32u) : n_bits);
    if constexpr (sizeof(Word) == 8) append(u32(bits >> 32), max(n_bits, 32u) - 32);
  }

  // Appends the head and then the offset: its width, and all its bits but the highest.
  template <class Word>
  WF_DEVICE void append_head(u32 head, Word offset) {
    const u32 n_rest = bit_width(Word(offset >> 1));
    append(head | bit_width(offset) << HEAD_BITS, HEAD_BITS + OFFSET_WIDTH_BITS);
    append_wide(Word(offset & ~(~Word(0) << n_rest)), n_rest);
  }

  // Appends a list. `non_zeros` marks those among the thread's own 32 positions of a whole block,
  // and it goes to the workspace's `marks`. Any thread may ask for the `integer` at any such
  // position, even one that is padding. None asks once this has returned.
  template <u32 ROUND_LEN, class Integer>
  WF_DEVICE void append_list(const Positions& positions, u32 non_zeros, Integer integer) {
    // The low half of `counts` is the thread's non-zeros. The high half is its number of positions,
    // if so many of them are non-zero that they count toward the dense entries.
    const u32 n_own = count_ones(non_zeros), n_present = count_ones(positions.present);
    const u32 counts = n_own | (n_own * RUN_LEN >= n_present * MIN_DENSE ? n_present << 16 : 0);
    const u32 in_warp = warp_sum_before(counts);
    team.shared.marks[team.thread] = non_zeros;
    team.shared.ranks[team.thread] = u16(in_warp);
    const auto sums = team.exchange(in_warp + counts);
    if (sums.sum() % HIGH_UNIT == 0) return append(0, 2 * COUNT_WIDTH_BITS);

    // The sparse entries are the non-zeros from `start` on.
    const u32 n_dense = sums.sum() / HIGH_UNIT / RUN_LEN * RUN_LEN;
    const u32 start = WF_LIKELY(positions.is_whole) ? n_dense : positions.to_whole(n_dense);
    const u32 owner = min(start / 32, N_THREADS - 1);
    const u32 n_skipped = sums.sum(owner / 32) + team.shared.ranks[owner] +
                          count_ones(team.shared.marks[owner] & low_bits(start - 32 * owner));
    const u32 n_sparse = u16(sums.sum() - n_skipped), n_entries = n_dense + n_sparse;
    Unlisted own;
    own.reversed =
        __brev(non_zeros) & __funnelshift_rc(~0u, 0, max(i32(start - 32 * team.thread), 0));
    own.entry = u16(n_dense + sums.sum(team.warp % N_WARPS) + in_warp + n_own - n_skipped -
                    count_ones(own.reversed));
    append_counts(n_dense / RUN_LEN, n_sparse);
    WF_NO_UNROLL for (u32 first = 0; first < n_entries && fits(); first += ROUND_LEN) {
      if (first % LISTED_LEN == 0) list_positions(own, first);
      append_round<ROUND_LEN / N_THREADS>({first, n_entries, n_dense}, n_dense, positions, integer);
    }
  }

 private:
  // A thread's sparse entries whose positions are yet to be listed.
  struct Unlisted {
    u32 reversed;  // A bit for each, from the highest down.
    u32 entry;     // The number of the first.
  };

  // For each of `LISTED_LEN` entries, its position in a whole block. Index −1 has that of the entry
  // before the first.
  WF_DEVICE u16* listed() const { return team.shared.spare + 8; }

  // Lists the positions of the sparse entries from entry `first` on. It ends with a barrier.
  WF_DEVICE void list_positions(Unlisted& own, u32 first) const {
    u16* next = listed() + (own.entry - first);
    const u32 end = max(min(own.entry + count_ones(own.reversed), first + LISTED_LEN), own.entry);
    WF_NO_UNROLL for (; own.entry < end; own.entry++) {
      const u32 slot = leading_zeros(own.reversed);
      *next++ = u16(32 * team.thread + slot);
      own.reversed ^= 1u << 31 >> slot;
    }
    __syncthreads();
  }

  // Each count is its width, and then all its bits but the highest. The two fit one word.
  WF_DEVICE void append_counts(u32 first, u32 second) {
    auto n_bits = [](u32 count) { return COUNT_WIDTH_BITS + bit_width(count / 2); };
    auto bits = [&](u32 count) {
      return (count << COUNT_WIDTH_BITS | bit_width(count)) & ~(~0u << n_bits(count));
    };
    append(bits(first) | bits(second) << n_bits(first), n_bits(first) + n_bits(second));
  }

  // A thread's `N` entries of a round, of which the first `len` exist. The others are all 0.
  template <u32 N>
  struct Entries {
    u32 len;
    Run run;
    u32 gaps[N], codes[N];
  };

  template <u32 N, class Integer>
  WF_DEVICE void append_round(Round<N> round, u32 n_dense, const Positions& positions,
                              Integer integer) {
    const u32 first = N * team.thread;
    Entries<N> own{};  // Left undefined, it would hold registers from the start of the kernel.
    u32 n_unary_bits = 0, sizes = 0, before = 0;
    if (32 * N * team.warp < round.len) {
      own.len = round.n_from(first, N);
      gather(own, round.first + first, n_dense, positions, integer);
      choose(own, max(round.n_from(first / RUN_LEN * RUN_LEN, RUN_LEN), 1u));
      n_unary_bits = own.len * own.run.n_quotients();
      WF_UNROLL for (u32 i = 0; i < N; i++) {
        n_unary_bits += (own.gaps[i] >> own.run.gap_bits) + (own.codes[i] >> own.run.value_bits());
      }
      sizes = own.len * own.run.n_low_bits() | n_unary_bits << 16;
      before = warp_sum_before(sizes);
    }
    const auto sums = team.exchange(before + sizes);
    const u32 start = len, low_at = start + round.parameter_bits();
    const u32 unary_at = low_at + sums.sum() % HIGH_UNIT, n_all_unary = sums.sum() / HIGH_UNIT;
    len = n_all_unary <= round.MAX_UNARY_BITS ? unary_at + n_all_unary : max_bits + 1;
    if (first >= round.len || !fits()) return;
    if (first % RUN_LEN == 0) {
      put(start + round.parameter_bits(first / RUN_LEN),
          own.run.mode | own.run.gap_bits << MODE_BITS);
    }
    before += sums.sum(team.warp % N_WARPS);
    put_entries(own, low_at + before % HIGH_UNIT, unary_at + before / HIGH_UNIT, n_unary_bits);
  }

  // Finds the gaps and the codes of the entries from number `entry` on.
  template <u32 N, class Integer>
  WF_DEVICE void gather(Entries<N>& own, u32 entry, u32 n_dense, const Positions& positions,
                        Integer integer) const {
    const bool is_sparse = own.run.is_sparse = entry >= n_dense;
    const u16* first = listed() + entry % LISTED_LEN;
    const Vector<u16, N> held = *reinterpret_cast<const Vector<u16, N>*>(first);
    u32 previous = entry > n_dense ? first[-1] % BLOCK_LEN : entry - 1, wholes[N], ats[N];
    if ((entry + N) % LISTED_LEN == 0) listed()[-1] = held.at[N - 1];
    WF_UNROLL for (u32 i = 0; i < N; i++) {
      ats[i] = wholes[i] = is_sparse ? held.at[i] % BLOCK_LEN : entry + i;
    }
    if (WF_UNLIKELY(!positions.is_whole)) {
      if (entry > n_dense) previous = positions.from_whole(previous);
      WF_UNROLL for (u32 i = 0; i < N; i++) {
        if (is_sparse) ats[i] = positions.from_whole(wholes[i]);
        else wholes[i] = positions.to_whole(ats[i]);
      }
    }
    WF_UNROLL for (u32 i = 0; i < N; i++) {
      const u32 code = zigzag(u32(integer(wholes[i]))) - is_sparse;
      own.gaps[i] = i < own.len ? ats[i] - previous - 1 : 0;
      own.codes[i] = i < own.len ? code : 0;
      previous = ats[i];
    }
  }

  // The lanes that share a run of `run_len` entries choose its parameters.
  template <u32 N>
  static WF_DEVICE void choose(Entries<N>& own, u32 run_len) {
    u32 gap_sum = 0, code_sum = 0, any_code = 0;
    WF_UNROLL for (u32 i = 0; i < N; i++) {
      gap_sum += own.gaps[i], code_sum += own.codes[i], any_code |= own.codes[i];
    }
    // The high half of this sum counts the threads that have a value other than ±1.
    gap_sum = warp_sum_over<RUN_LEN / N>(gap_sum | u32(any_code > 1) << 16);
    code_sum = warp_sum_over<RUN_LEN / N>(code_sum);
    Run& run = own.run;
    run.gap_bits =
        min(log2_of_ratio(gap_sum % HIGH_UNIT + run_len / 2, run_len), (1u << GAP_BITS) - 1);
    run.mode = min(log2_of_ratio(code_sum + run_len / 2, run_len), MAX_MODE);
    if (run.is_sparse) run.mode = gap_sum < HIGH_UNIT ? 0 : max(run.mode, 1u);
  }

  // Atomics on the same word run one after another. So if a thread's entries fit a word, it joins
  // them before it writes.
  template <u32 N>
  WF_DEVICE void put_entries(Entries<N> own, u32 low_at, u32 unary_at, u32 n_unary_bits) const {
    const Run run = own.run;
    const u32 width = run.n_low_bits(), has_gap = run.is_sparse;
    const u32 has_value = run.has_value_quotients();
    auto low_of = [&](u32 i) {
      const u32 gap = own.gaps[i] & ~(~0u << run.gap_bits);
      return gap | (own.codes[i] & ~(~0u << run.value_bits())) << run.gap_bits;
    };
    if (WF_LIKELY(N > 1 && N * width <= 32 && n_unary_bits <= 32)) {
      u32 lows = 0, ones = 0;
      WF_UNROLL for (i32 i = N - 1; i >= 0; i--) {
        lows = lows * (1u << width % 32) + low_of(i);
        ones = (ones * (has_value + 1) + has_value) << (own.codes[i] >> run.value_bits());
        ones = (ones * (has_gap + 1) + has_gap) << (own.gaps[i] >> run.gap_bits);
      }
      put(low_at, lows);
      return put(unary_at, ones & low_bits(n_unary_bits));
    }
    WF_NO_UNROLL for (; own.len > 0; own.len--, low_at += width) {
      put(low_at, low_of(0));
      put_one(unary_at, own.gaps[0] >> run.gap_bits, has_gap);
      put_one(unary_at, own.codes[0] >> run.value_bits(), has_value);
      WF_UNROLL for (u32 i = 1; i < N; i++) {
        own.gaps[i - 1] = own.gaps[i], own.codes[i - 1] = own.codes[i];
      }
    }
  }

  // Writes a quotient in unary at `at`, and moves `at` past it. If `exists` is 0, `quotient` must
  // be 0 too, and nothing is written.
  WF_DEVICE void put_one(u32& at, u32 quotient, u32 exists) const {
    at += quotient;
    if (exists) atomicOr(words + at / 32, 1u << at % 32);
    at += exists;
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
