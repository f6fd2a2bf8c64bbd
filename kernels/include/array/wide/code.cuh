// A canonical prefix code for 16 symbols. Lanes s and 16 + s both hold what concerns symbol s, so a
// shuffle can look a symbol up whatever bit lies above it. The whole warp calls every function.
#pragma once
#include "array/abi.cuh"
#include "warp.cuh"

namespace warpfuse::wide {

constexpr u32 N_SYMBOLS = 16, LAST_SYMBOL = N_SYMBOLS - 1;

struct PrefixCode {
  // The patterns of as many bits as the longest code word has. A shorter word starts several.
  static constexpr u32 N_PATTERNS = 1 << MAX_CODE_BITS;

  u32 n_bits;  // In the code word of this lane's symbol, or 0 if it has none.

  // Builds a code from the `count` of each lane's symbol. The counts add up to N_VALUES, and at
  // least two symbols must occur. Each symbol starts with no more patterns than its share. While
  // patterns are left, the symbol that saves the most bits for each further pattern has its word
  // shortened by a bit, which doubles its patterns.
  template <u32 N_VALUES>
  static WF_DEVICE PrefixCode warp_for_counts(u32 count, u32 lane) {
    const u32 share = max(count * (N_PATTERNS - N_SYMBOLS) / N_VALUES, 1u);
    PrefixCode code{count == 0 ? 0 : MAX_CODE_BITS + 1 - bit_width(share)};
    WF_NO_UNROLL for (u32 n_left = N_PATTERNS - code.warp_n_patterns(); n_left != 0;) {
      // A bid is ordered by the saving, and then favours the lower symbol. Its low 7 bits are the
      // patterns that it would take.
      constexpr u32 SYMBOL_SHIFT = MAX_CODE_BITS, SAVING_SHIFT = SYMBOL_SHIFT + 4;
      const bool can_grow = code.n_bits > 1 && code.n_patterns() <= n_left;
      const u32 bid = (count << code.n_bits) << SAVING_SHIFT | (~lane % N_SYMBOLS) << SYMBOL_SHIFT |
                      code.n_patterns();
      const u32 best = warp_max(can_grow ? bid : 0);
      code.n_bits -= bid == best;
      n_left -= best % N_PATTERNS;
    }
    return code;
  }

  static WF_DEVICE PrefixCode of_lengths(const u32* nibbles, u32 lane) {
    return {nibbles[lane / 8 % 2] >> 4 * (lane % 8) & 15};
  }

  // One of the two words that hold every symbol's `n_bits`.
  WF_DEVICE u32 warp_lengths(u32 word_idx, u32 lane) const {
    return warp_or(lane / 8 == word_idx ? n_bits << 4 * (lane % 8) : 0);
  }

  // Whether each pattern starts with exactly one code word.
  WF_DEVICE bool warp_is_complete() const {
    return __all_sync(ALL_LANES, n_bits <= MAX_CODE_BITS) && warp_n_patterns() == N_PATTERNS;
  }

  WF_DEVICE u32 n_patterns() const { return n_bits == 0 ? 0 : N_PATTERNS >> n_bits; }

  // The first of this lane's patterns. Shorter words come first, and then lower symbols.
  WF_DEVICE u32 warp_first_pattern(u32 lane) const {
    u32 first = 0;
    WF_UNROLL for (u32 length = 1; length <= MAX_CODE_BITS; length++) {
      const u32 earlier = length < n_bits    ? 0xffff
                          : length == n_bits ? low_bits(lane % N_SYMBOLS)
                                             : 0;
      const u32 symbols = __ballot_sync(ALL_LANES, n_bits == length);
      first += count_ones(symbols & earlier) * (N_PATTERNS >> length);
    }
    return first;
  }

 private:
  WF_DEVICE u32 warp_n_patterns() const { return warp_sum(n_patterns()) / 2; }
};

}  // namespace warpfuse::wide
