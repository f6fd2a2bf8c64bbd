// A Rice code for each brick, with the functions of a coder policy. The low k bits of its values go
// in bit planes, and the rest in unary.
//
//   | planes of the modes | a byte for each sparse brick | planes of low bits | unary |
//
// A brick's unary is at most 96 bits, so a lane builds or takes it apart in three registers. No
// offsets are stored: a lane finds its start by counting the ones of the lanes before it.
#pragma once
#include "array/coder.cuh"

namespace warpfuse {

template <class Word, u32 BRICKS>
struct Rice {
  static constexpr u32 BITS = 8 * sizeof(Word), EMPTY = 0, SPARSE = 1, FULL = 2;
  static constexpr u32 ALL_GROUPS = 0xff, MAX_SPARSE_GROUPS = 5, MAX_UNARY_WORDS = 96;

  u32 mode;  // This lane's.
  u32 base_mode, n_mode_planes, n_unary_words;
  u32 n_words;
  u32 unary[3] = {}, n_unary_bits = 0, groups = 0;  // This lane's, when encoding.

  WF_DEVICE u32 head() const { return base_mode | n_mode_planes << 6 | n_unary_words << 9; }

  // As `coder.cuh` describes. It also sets `used` to the OR of the brick's zigzagged residuals.
  static WF_DEVICE Rice warp_measure(Word (&residuals)[32], Word& used, u32 lane) {
    used = 0;
    u32 groups = 0;
    WF_UNROLL for (u32 group = 0; group < 8; group++) {
      Word in_group = 0;
      WF_UNROLL for (u32 i = 4 * group; i < 4 * group + 4; i++) {
        in_group |= residuals[i] = zigzag(residuals[i]);
      }
      if (in_group != 0) groups |= 1 << group;
      used |= in_group;
    }
    // The least k that leaves quotients below 32 and their sum at most 64. Hardly any block needs
    // `spare` bits shifted out to keep that sum from wrapping, and the others skip the shifts.
    u32 width = bit_width(used), spare = max(width, 27u) - 27;
    u32 total = __any_sync(ALL_LANES, spare != 0) ? sum_shifted(residuals, spare)
                                                  : sum_shifted(residuals, 0);
    u32 shift = max(bit_width(total), 7u) - 7;
    u32 k = max(max(width, 5u) - 5, spare + shift + (total >> shift > 64));

    Rice rice;
    rice.mode = used == 0                                           ? EMPTY
                : k == 0 && count_ones(groups) <= MAX_SPARSE_GROUPS ? SPARSE
                                                                    : FULL + k;
    rice.groups = rice.mode >= FULL ? ALL_GROUPS : groups;
    rice.make_unary(residuals, k);
    rice.base_mode = min(~warp_max(lane < BRICKS ? ~rice.mode : 0), 63u);
    rice.n_mode_planes = bit_width(warp_max(rice.mode) - rice.base_mode);
    rice.n_unary_words = (warp_sum(rice.n_unary_bits) + 31) / 32;
    rice.n_words = rice.warp_planes_at() + warp_sum(k) + rice.n_unary_words;
    return rice;
  }

  WF_DEVICE void warp_write(const Word (&mapped)[32], u32* words, u32 lane) const {
    u32 next = warp_planes_at();
    u32* unary_words = words + (n_words - n_unary_words);
    if (n_mode_planes + lane < next) words[n_mode_planes + lane] = 0;
    WF_NO_UNROLL for (u32 i = lane; i < n_unary_words; i += 32) unary_words[i] = 0;
    __syncwarp();

    WF_NO_UNROLL for (u32 plane = 0; plane < n_mode_planes; plane++) {
      u32 mask = __ballot_sync(ALL_LANES, lane < BRICKS && ((mode - base_mode) >> plane & 1));
      if (lane == 0) words[plane] = mask;
    }
    u32 byte_idx = warp_group_byte_idx(lane);
    if (mode == SPARSE) reinterpret_cast<u8*>(words)[byte_idx] = u8(groups);
    const u32 most_planes = warp_max(k());
    to_planes(mapped, most_planes, [&](u32 first, const u32 (&planes)[8]) {
      WF_UNROLL for (u32 i = 0; i < 8; i++) {
        if (i % 2 == 0 && i != 0 && first + i >= most_planes) break;
        u32 stored = __ballot_sync(ALL_LANES, k() > first + i);
        if (k() > first + i) words[next + rank_in(stored, lane)] = planes[i];
        next += count_ones(stored);
      }
    });
    warp_write_unary(unary_words);
  }

  static WF_DEVICE Rice warp_parse(u32 head, const u32* words, u32 available, u32 lane) {
    Rice rice{head % 64, head % 64, head >> 6 & 7, head >> 9, ~0u};
    if (rice.n_mode_planes > available || rice.n_unary_words > MAX_UNARY_WORDS) return rice;
    WF_NO_UNROLL for (u32 plane = 0; plane < rice.n_mode_planes; plane++) {
      rice.mode += (words[plane] >> lane & 1) << plane;
    }
    if (lane >= BRICKS) rice.mode = EMPTY;
    if (warp_max(rice.mode) > BITS + 1) return rice;
    rice.n_words = rice.warp_planes_at() + warp_sum(rice.k()) + rice.n_unary_words;
    return rice;
  }

  WF_DEVICE bool warp_read(const u32* words, Word (&residuals)[32], u32 lane) const {
    // One plane more than any brick has, so that what is repeated above them is zero.
    u32 next = warp_planes_at(), most_planes = warp_max(k());
    from_planes(residuals, most_planes + (most_planes != 0), [&](u32 first, u32 (&planes)[8]) {
      WF_UNROLL for (u32 i = 0; i < 8; i++) planes[i] = 0;
      WF_UNROLL for (u32 i = 0; i < 8; i++) {
        if (i % 2 == 0 && i != 0 && first + i >= most_planes) break;
        u32 stored = __ballot_sync(ALL_LANES, k() > first + i);
        if (k() > first + i) planes[i] = words[next + rank_in(stored, lane)];
        next += count_ones(stored);
      }
    });

    u32 byte_idx = warp_group_byte_idx(lane), start;
    u32 coded = mode == SPARSE  ? reinterpret_cast<const u8*>(words)[byte_idx]
                : mode == EMPTY ? 0
                                : ALL_GROUPS;
    const Unary stored{words + next, n_unary_words};
    if (!stored.warp_find(4 * count_ones(coded), start, lane)) return false;
    u32 high = stored.at_bit(start), middle = stored.at_bit(start + 32);
    u32 low = stored.at_bit(start + 64), seen = 0;
    WF_UNROLL for (u32 group = 0; group < 8; group++) {
      // Shifts and selections share one of the two integer pipes, so this multiplies where it can.
      const u32 is_coded = select_bits(1, coded >> group, 0);
      const Word unit = Word(is_coded) << k();
      WF_UNROLL for (u32 slot = 4 * group; slot < 4 * group + 4; slot++) {
        const u32 quotient = leading_zeros(high);
        const u32 n_bits = multiply_add(quotient, is_coded, is_coded);
        high = __funnelshift_lc(middle, high, n_bits);
        middle = __funnelshift_lc(low, middle, n_bits);
        low = __funnelshift_lc(0, low, n_bits);
        residuals[slot] = unmap(Word(residuals[slot] + quotient * unit));
        if (slot % 4 == 3) seen |= quotient * is_coded;
      }
    }
    // A quotient over 31, or a brick that runs past its 96 bits, meets a word of zeros. Its
    // quotient is then ~0, which shifts by 0 bits, so the group's last slot has that quotient too.
    return __all_sync(ALL_LANES, seen < 32);
  }

 private:
  // The unary words of an untrusted block, followed by zeros.
  struct Unary {
    const u32* words;
    u32 n_words;

    WF_DEVICE u32 word(u32 idx) const { return idx < n_words ? words[idx] : 0; }
    WF_DEVICE u32 at_bit(u32 bit) const {
      return __funnelshift_l(word(bit / 32 + 1), word(bit / 32), bit);
    }

    // Each code ends in a set bit. This finds the `start` of the lane's codes, by skipping the
    // `n_ones` set bits of each earlier lane. Returns whether the words have exactly as many as all
    // the lanes expect.
    WF_DEVICE bool warp_find(u32 n_ones, u32& start, u32 lane) const {
      u32 in_triple = 0;
      WF_UNROLL for (u32 i = 0; i < 3; i++) in_triple += count_ones(word(3 * lane + i));
      if (warp_sum(in_triple - n_ones) != 0) return false;
      // Both sums fit 16 bits, so one scan makes them.
      const u32 before = warp_sum_before(in_triple << 16 | n_ones);
      u32 before_triple = before >> 16, to_pass = before & 0xffff;
      bool is_first = to_pass == 0;

      // Narrows the last one to pass down to three words, then to a word, then to a bit.
      u32 triple = 0;
      WF_UNROLL for (u32 step = 16; step != 0; step /= 2) {
        if (__shfl_sync(ALL_LANES, before_triple, triple + step) < to_pass) triple += step;
      }
      to_pass -= __shfl_sync(ALL_LANES, before_triple, triple);
      u32 bit = 96 * triple;
      WF_UNROLL for (u32 i = 0; i < 2; i++) {
        if (u32 n = count_ones(word(bit / 32)); n < to_pass) to_pass -= n, bit += 32;
      }
      u32 rest = word(bit / 32);
      WF_UNROLL for (u32 step = 16; step != 0; step /= 2) {
        if (u32 n = count_ones(rest >> (32 - step)); n < to_pass) {
          to_pass -= n, bit += step, rest <<= step;
        }
      }
      start = is_first ? 0 : bit + 1;
      return true;
    }
  };

  WF_DEVICE u32 k() const { return max(mode, FULL) - FULL; }
  WF_DEVICE u32 warp_sparse() const { return __ballot_sync(ALL_LANES, mode == SPARSE); }
  WF_DEVICE u32 warp_planes_at() const {
    return n_mode_planes + (count_ones(warp_sparse()) + 3) / 4;
  }
  WF_DEVICE u32 warp_group_byte_idx(u32 lane) const {
    return 4 * n_mode_planes + rank_in(warp_sparse(), lane);
  }

  static WF_DEVICE u32 sum_shifted(const Word (&mapped)[32], u32 shift) {
    u32 sum = 0;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) sum += u32(mapped[slot] >> shift);
    return sum;
  }

  // `unzigzag`, by multiplying: it is half the value, less the whole if that is odd.
  static WF_DEVICE u32 unmap(u32 mapped) {
    const u32 half = mapped >> 1, minus_odd = multiply_add(half, 2, -mapped);
    return multiply_add(minus_odd, mapped, half);
  }
  static WF_DEVICE u64 unmap(u64 mapped) { return unzigzag(mapped); }

  // Sets `unary` and its length. Codes are shifted in from the top, last slot first, so that the
  // set bit which ends each comes with its zeros.
  WF_DEVICE void make_unary(const Word (&mapped)[32], u32 k) {
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      const u32 slot = 31 - i, n_bits = u32(mapped[slot] >> k) + (groups >> slot / 4 & 1);
      unary[2] = __funnelshift_rc(unary[2], unary[1], n_bits);
      unary[1] = __funnelshift_rc(unary[1], unary[0], n_bits);
      unary[0] = __funnelshift_rc(unary[0], 1, n_bits);
    }
    WF_UNROLL for (u32 i = 0; i < 3; i++) {
      if (unary[i] != 0) n_unary_bits = 32 * i + 33 - __ffs(unary[i]);
    }
  }

  // `words` must be zeroed.
  WF_DEVICE void warp_write_unary(u32* words) const {
    const u32 start = warp_sum_before(n_unary_bits);
    WF_UNROLL for (u32 i = 0; i < 4; i++) {
      const u32 part = __funnelshift_r(i < 3 ? unary[i] : 0, i > 0 ? unary[i - 1] : 0, start);
      if (part != 0) atomicOr(words + (start / 32 + i), part);
    }
  }
};

}  // namespace warpfuse
