// Values that are stored bit for bit instead of as codes: NaN, the infinities and the fill.
//
//   | bricks with any | bricks with all | a slot mask for each mixed brick | the value, or values |
//
// The whole warp calls every function. `words` is in shared memory.
#pragma once
#include "array/block.cuh"

namespace warpfuse {

// Blocks are aligned to 4 bytes only, so wider values move a word at a time.
template <class Word>
WF_DEVICE Word read_words(const u32* words) {
  if constexpr (sizeof(Word) == 8) return u64(words[1]) << 32 | words[0];
  else return words[0];
}

template <class Word>
WF_DEVICE void write_words(u32* words, Word value) {
  words[0] = u32(value);
  if constexpr (sizeof(Word) == 8) words[1] = u32(value >> 32);
}

template <class Shape, class Word>
struct Exceptions {
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4;

  u32 slots;  // This lane's exceptions.
  bool is_shared;

  WF_DEVICE u32 warp_n_words() const {
    u32 n_values = is_shared ? 1 : warp_sum(count_ones(slots));
    return 2 + count_ones(warp_mixed()) + n_values * VALUE_WORDS;
  }

  // Gives each exception a nearby valid code, so that it costs the predictor little.
  WF_DEVICE void warp_patch_codes(Word (&codes)[32], u32 valid_slots) const {
    u32 usable = valid_slots & ~slots;
    Word nearest = 0;
    WF_UNROLL for (u32 slot = 32; slot-- != 0;) {
      if (usable >> slot & 1) nearest = codes[slot];
    }
    u32 usable_lanes = __ballot_sync(ALL_LANES, usable != 0);
    Word first_of_block = __shfl_sync(ALL_LANES, nearest, (__ffs(usable_lanes) - 1) & 31);
    if (usable == 0) nearest = first_of_block;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (usable >> slot & 1) nearest = codes[slot];
      codes[slot] = nearest;
    }
  }

  // The registers hold codes by now, so the values are read from `block` again.
  WF_DEVICE void warp_write(const Block<Shape, Word>& block, u32* words, u32 lane) const {
    u32 any = __ballot_sync(ALL_LANES, slots != 0), mixed = warp_mixed();
    if (lane < 2) words[lane] = lane == 0 ? any : any & ~mixed;
    if (mixed >> lane & 1) words[2 + rank_in(mixed, lane)] = slots;

    u32 to_write = !is_shared ? slots : rank_in(any, lane) == 0 ? slots & -slots : 0;
    u32* next = words + 2 + count_ones(mixed);
    next += warp_exclusive_sum(count_ones(to_write), lane) * VALUE_WORDS;
    WF_NO_UNROLL for (; to_write != 0; to_write &= to_write - 1, next += VALUE_WORDS) {
      write_words(next, block[Shape::position(lane, __ffs(to_write) - 1)]);
    }
  }

  // Puts the exceptions of an untrusted section into `values`. Returns false, with nothing read
  // past the section, unless it takes exactly `n_words`.
  static WF_DEVICE bool warp_apply(const u32* words, u32 n_words, bool is_shared,
                                   Word (&values)[32], u32 lane) {
    if (n_words < 2) return false;
    u32 any = words[0], all = words[1], mixed = any & ~all, values_at = 2 + count_ones(mixed);
    if ((all & ~any) != 0 || values_at > n_words) return false;
    u32 slots = mixed >> lane & 1 ? words[2 + rank_in(mixed, lane)] : all >> lane & 1 ? ~0u : 0;
    u32 n_values = is_shared ? 1 : warp_sum(count_ones(slots));
    if (values_at + n_values * VALUE_WORDS != n_words) return false;

    u32 stride = is_shared ? 0 : VALUE_WORDS;
    const u32* next = words + values_at + warp_exclusive_sum(count_ones(slots), lane) * stride;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (slots >> slot & 1) {
        values[slot] = read_words<Word>(next);
        next += stride;
      }
    }
    return true;
  }

 private:
  WF_DEVICE u32 warp_mixed() const { return __ballot_sync(ALL_LANES, slots != 0 && slots != ~0u); }
};

}  // namespace warpfuse
