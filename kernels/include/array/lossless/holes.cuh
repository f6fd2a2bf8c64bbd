// A *packed* block does not code its *holes*: its zeros, or else its one missing value. Masks say
// where they are, and the other codes move up, by brick and then by slot, to fill the first slots.
//
// The whole warp calls every function. `stage` is as large as a raw block, and free for it to
// write.
#pragma once
#include "array/exceptions.cuh"
#include "array/lossless/profile.cuh"

namespace warpfuse {

template <class Spec>
struct Holes {
  using Bits = typename Spec::Bits;
  using Word = typename Spec::Word;
  using Grid = typename Spec::Grid;
  using Mask = Exceptions<typename Spec::Shape, Word>;
  static constexpr Word NEGATIVE_ZERO = Word(1) << (8 * sizeof(Bits) - 1);

  // `first` has the holes and the padding. If the block has both 0 and −0, then `second` has the
  // −0s.
  Mask first, second;

  // The zeros among the `valid` slots' codes.
  static WF_DEVICE Holes warp_of_zeros(const Word (&brick)[32], u32 valid) {
    u32 positive = 0, negative = 0;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (brick[slot] == 0) positive |= 1u << slot;
      if (Grid::HAS_MAGNITUDES && brick[slot] == ~Word(0)) negative |= 1u << slot;
    }
    const Mask zeros{positive & valid, 0}, negative_zeros{negative & valid, NEGATIVE_ZERO};
    return zeros.warp_has_any() ? Holes{zeros, negative_zeros} : Holes{negative_zeros, {}};
  }

  // Padding joins any holes that there are.
  WF_DEVICE Holes warp_with_padding(u32 valid, u32 lane) const {
    Holes holes = *this;
    if (first.warp_has_any()) holes.first.slots |= kept_of(valid, lane);
    return holes;
  }

  WF_DEVICE u32 slots() const { return first.slots | second.slots; }

  // Whether the zeros cost so much that the block should be packed without comparing sizes. Their
  // estimated bits must exceed twice those of their masks, plus an allowance for each brick without
  // zeros, whose prediction suffers when its codes move.
  WF_DEVICE bool warp_are_costly(const Word (&brick)[32], Profile<Grid> profile, u32 lane) const {
    u32 n_bits;
    if constexpr (Grid::IS_FLOAT) {
      n_bits = Grid::MANTISSA_BITS + 3;
    } else {
      Word used = 0;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) used |= brick[slot] ^ sign_mask(brick[slot]);
      n_bits = max(bit_width(warp_or(used)), profile.shift);
    }
    const auto [n_holes, n_mixed, n_bricks] = warp_count(lane);
    return n_holes * (n_bits - profile.shift) >
           MIXED_BRICK_COST * n_mixed + FULL_BRICK_COST * (n_bricks - n_mixed);
  }

  // Whether packing is worth a try for a block that takes `n_words` without it. The holes must be
  // many, and seem to cost twice as much as their masks would.
  WF_DEVICE bool warp_may_pay(u32 n_words, u32 lane) const {
    const auto [n_holes, n_mixed, n_bricks] = warp_count(lane);
    return n_holes >= MIN_HOLES * n_bricks &&
           n_holes * n_words > MIXED_BRICK_COST * n_mixed * n_bricks;
  }

  // Moves the codes up, and returns the slots that they then fill.
  WF_DEVICE u32 warp_pack(Word (&brick)[32], u32* stage, u32 lane) const {
    const u32 kept = kept_of(slots(), lane), n_kept = warp_sum(count_ones(kept));
    u32 next = warp_exclusive_sum(count_ones(kept), lane);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (kept >> slot & 1) staged(stage, next++) = Bits(brick[slot]);
    }
    __syncwarp();
    const u32 filled = low_bits(min(max(n_kept, 32 * lane) - 32 * lane, 32u));
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (filled >> slot & 1) brick[slot] = widen(staged(stage, 32 * lane + slot));
    }
    __syncwarp();
    return filled;
  }

  // Moves values back down, and fills the holes from the masks in the untrusted `words`, which may
  // lie in `stage`. Returns false, with nothing read past them, unless they take exactly `n_words`.
  static WF_DEVICE bool warp_unpack(const u32* words, u32 n_words, bool has_second,
                                    Word (&values)[32], u32* stage, u32 lane) {
    Holes holes;
    const u32 n_first = holes.first.warp_read_shared(words, n_words, lane);
    if (n_first > n_words) return false;
    const u32 n_left = n_words - n_first;
    if ((has_second ? holes.second.warp_read_shared(words + n_first, n_left, lane) : 0) != n_left) {
      return false;
    }
    __syncwarp();
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      if (lane < Spec::Shape::Bricks::SIZE) staged(stage, 32 * lane + slot) = Bits(values[slot]);
    }
    __syncwarp();
    const u32 kept = kept_of(holes.slots(), lane);
    u32 next = warp_exclusive_sum(count_ones(kept), lane);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      values[slot] =
          holes.second.slots >> slot & 1 ? holes.second.bits_in_any : holes.first.bits_in_any;
      if (kept >> slot & 1) values[slot] = staged(stage, next++);
    }
    return true;
  }

 private:
  // Counts over the bricks that are not all holes: the holes in them, how many of them have a hole,
  // and how many they are.
  struct Counts {
    u32 n_holes, n_mixed, n_bricks;
  };

  WF_DEVICE Counts warp_count(u32 lane) const {
    const bool has_values = kept_of(slots(), lane) != 0;
    return {warp_sum(has_values ? count_ones(slots()) : 0),
            count_ones(__ballot_sync(ALL_LANES, has_values && slots() != 0)),
            count_ones(__ballot_sync(ALL_LANES, has_values))};
  }

  static WF_DEVICE u32 kept_of(u32 holes, u32 lane) {
    return lane < Spec::Shape::Bricks::SIZE ? ~holes : 0;
  }

  // Each brick's slots are permuted, so that lanes at the same slot are in different banks.
  static WF_DEVICE Bits& staged(u32* stage, u32 idx) {
    return reinterpret_cast<Bits*>(stage)[idx ^ idx / 32];
  }

  // Extends a staged code to a `Word` again. Staging lost nothing, because an exact code has no
  // more bits than its value.
  static WF_DEVICE Word widen(Bits code) {
    constexpr bool IS_SIGNED = typename Grid::Key(-1) < typename Grid::Key(1);
    constexpr u32 N_SPARE = IS_SIGNED ? 8 * (sizeof(Word) - sizeof(Bits)) : 0;
    return to_signed(Word(Word(code) << N_SPARE)) >> N_SPARE;
  }
};

}  // namespace warpfuse
