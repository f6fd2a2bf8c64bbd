// Values that are stored bit for bit instead of as codes: NaN, the infinities and fills.
//
//   | bricks with any | bricks with all | a slot mask for each mixed brick | the value, or values |
//
// The whole warp calls every function. `words` is in shared memory.
#pragma once
#include "array/block.cuh"
#include "array/words.cuh"

namespace warpfuse {

template <class Shape, class Word>
struct Exceptions {
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4;

  u32 slots = 0;  // This lane's exceptions.
  Word bits_in_any = 0, bits_in_all = ~Word(0);

  WF_DEVICE void add(u32 slot, Word bits) {
    slots |= 1u << slot;
    bits_in_any |= bits;
    bits_in_all &= bits;
  }

  WF_DEVICE bool warp_has_any() const { return __any_sync(ALL_LANES, slots != 0); }

  // Whether the warp has exceptions and they all have the same bits. If so, it leaves those bits in
  // every lane's `bits_in_any`. The functions below take the answer as `are_shared`.
  WF_DEVICE bool warp_are_shared() {
    bits_in_any = warp_or(bits_in_any);
    return bits_in_any == warp_and(bits_in_all);
  }

  WF_DEVICE u32 warp_n_words(bool are_shared) const {
    // The sum is taken in either case, because a branch around it would occupy a register
    // throughout the kernel.
    u32 n_values = warp_sum(are_shared ? 0 : count_ones(slots)) + are_shared;
    return 2 + count_ones(warp_mixed()) + n_values * VALUE_WORDS;
  }

  // The registers hold codes by now, so values that differ are read from `block` again.
  template <class Block>
  WF_DEVICE void warp_write(const Block& block, bool are_shared, u32* words, u32 lane) const {
    u32 any = __ballot_sync(ALL_LANES, slots != 0), mixed = warp_mixed();
    if (lane < 2) words[lane] = lane == 0 ? any : any & ~mixed;
    if (mixed >> lane & 1) words[2 + rank_in(mixed, lane)] = slots;
    u32* next = words + 2 + count_ones(mixed);
    if (are_shared) {
      if (lane == 0) write_words(next, bits_in_any);
      return;
    }
    next += warp_exclusive_sum(count_ones(slots), lane) * VALUE_WORDS;
    WF_NO_UNROLL for (u32 left = slots; left != 0; left &= left - 1, next += VALUE_WORDS) {
      write_words<Word>(next, block[Shape::position(lane, __ffs(left) - 1)]);
    }
  }

  // Puts the exceptions of an untrusted section into `values`. Returns false, with nothing read
  // past the section, unless it takes exactly `n_words`.
  static WF_DEVICE bool warp_apply(const u32* words, u32 n_words, bool are_shared,
                                   Word (&values)[32], u32 lane) {
    u32 slots;
    const u32 values_at = read_masks(words, n_words, slots, lane);
    if (values_at > n_words) return false;
    u32 n_values = are_shared ? 1 : warp_sum(count_ones(slots));
    if (values_at + n_values * VALUE_WORDS != n_words) return false;

    if (are_shared) {
      set_slots(values, slots, read_words<Word>(words + values_at));
    } else {
      const u32* own =
          words + values_at + warp_exclusive_sum(count_ones(slots), lane) * VALUE_WORDS;
      change_slots_compactly(values, [&](Word value, u32 slot) {
        return slots >> slot & 1 ? read_words<Word>(own + rank_in(slots, slot) * VALUE_WORDS)
                                 : value;
      });
    }
    return true;
  }

  // Reads an untrusted section of exceptions that all have the same bits. Returns its size, and
  // reads nothing past the `available` words if that is more.
  WF_DEVICE u32 warp_read_shared(const u32* words, u32 available, u32 lane) {
    const u32 value_at = read_masks(words, available, slots, lane);
    if (value_at > available || available - value_at < VALUE_WORDS) return ~0u;
    bits_in_any = read_words<Word>(words + value_at);
    return value_at + VALUE_WORDS;
  }

 private:
  // Returns the words that the masks take, or more than are `available` if they are not well
  // formed.
  static WF_DEVICE u32 read_masks(const u32* words, u32 available, u32& slots, u32 lane) {
    if (available < 2) return ~0u;
    u32 any = words[0], all = words[1], mixed = any & ~all, n_words = 2 + count_ones(mixed);
    if ((all & ~any) != 0 || any > low_bits(Shape::Bricks::SIZE) || n_words > available) return ~0u;
    slots = mixed >> lane & 1 ? words[2 + rank_in(mixed, lane)] : all >> lane & 1 ? ~0u : 0;
    return n_words;
  }

  WF_DEVICE u32 warp_mixed() const { return __ballot_sync(ALL_LANES, slots != 0 && slots != ~0u); }
};

}  // namespace warpfuse
