// The grid of floats under a pointwise bound. `Uniform` is their grid under an absolute one.
//
// A float's bits are nearly its logarithm, so equal *high steps* in the bits give equal relative
// errors. Below a magnitude called the *knee*, *low steps* are equal in value instead. They are as
// long as the absolute bound allows. With no such bound, they are so short that subnormal numbers
// are exact.
//
// Between the code of zero and that of a block's least other magnitude lies a *gap* of unused
// codes. The block stores its size, and subtracts it from the magnitude of every code but zero's.
#pragma once
#include "array/float_grid.cuh"
#include "array/half_grid.cuh"
#include "array/odd_step.cuh"

namespace warpfuse {

template <class Uniform>
struct PointwiseGrid {
  using Bits = typename Uniform::Bits;
  using Word = typename Uniform::Word;
  using Key = typename Uniform::Key;
  using Surveyed = Uniform;
  static constexpr bool IS_FLOAT = true, HAS_MAGNITUDES = true;
  static constexpr bool TAKES_BOUND = true, IS_POINTWISE = true;
  static constexpr i32 MANTISSA_BITS = Uniform::MANTISSA_BITS;
  static constexpr Word SIGN = Uniform::SIGN;

  OddStep<Word> high_step, low_step;
  Word knee, knee_code;
  Word negative_zero_code;  // A negative value's code is this less its magnitude's.
  Word last_point;          // The greatest magnitude on the grid. Greater ones are exceptions.

  static WF_DEVICE PointwiseGrid of(f64 absolute_bound, f64 fraction) {
    const Word reach = Word(multiply(fraction, power_of_two<f64>(M)));
    const Word high = 2 * min(reach, (Word(1) << (M - 1)) - 1) + 1;
    PointwiseGrid grid{OddStep<Word>::of(high), OddStep<Word>::of(1), BINADE, BINADE, ~Word(0)};
    if (absolute_bound >= power_of_two<f64>(1 - F64_BIAS)) grid.add_floor(absolute_bound);
    grid.last_point = GREATEST - (GREATEST - grid.knee) % high;
    return grid;
  }

  static WF_DEVICE Key key_of(Word bits) { return Uniform::key_of(bits); }
  static WF_DEVICE Key infinite_key() { return Uniform::infinite_key(); }
  static WF_DEVICE Word bits_of(Key key) { return Uniform::bits_of(key); }

  WF_DEVICE bool is_exact() const { return false; }
  WF_DEVICE bool is_far(Word bits) const { return !is_plain(bits); }
  WF_DEVICE bool is_plain(Word bits) const { return magnitude(key_of(bits)) <= key_of(last_point); }
  WF_DEVICE Interval<Key> plain_keys() const { return {-key_of(last_point), key_of(last_point)}; }

  // The whole warp turns a block's plain values into codes, closes their gap, and returns it.
  WF_DEVICE Word warp_encode(Word (&brick)[32]) const {
    // The grid is in shared memory, whereas a copy of it can stay in registers.
    const PointwiseGrid grid = *this;
    // Most blocks of f32 have no zeros or no negative values, and are spared the work for those.
    const Signs signs = sizeof(Bits) == 4 ? warp_signs(brick) : Signs{0, true};
    const bool has_zeros = signs.least == 0;
    const Word least = has_zeros ? warp_least<8 * sizeof(Bits) - 1>(brick) : signs.least;
    if (least < knee) return grid.warp_encode_any(brick);
    if (signs.has_negatives) {
      return has_zeros ? grid.template encode_high<true, true>(brick, least)
                       : grid.template encode_high<false, true>(brick, least);
    }
    return has_zeros ? grid.template encode_high<true, false>(brick, least)
                     : grid.template encode_high<false, false>(brick, least);
  }

  WF_DEVICE Point<Word> encode(Word bits) const {
    const Word code = mirrored(steps_to(bits & ~SIGN), bits & SIGN);
    return {code, decode_any(code), is_far(bits), false, false};
  }

  // `gap` must not have its top bit set.
  WF_DEVICE Word decode_any(Word code, Word gap = 0) const {
    const Word n_stored = steps_in(code), n_steps = n_stored != 0 ? n_stored + gap : 0;
    const Key low = add(to_float(Word(to_bits(rounder()) + n_steps * low_step.size)), -rounder());
    const Word high = knee + (n_steps - knee_code) * high_step.size;
    return with_sign_of(code, n_steps < knee_code ? to_bits(low) >> N_EXTRA_BITS : high);
  }

  WF_DEVICE void decode(Word (&brick)[32], Word gap) const {
    if (gap + 1 >= knee_code) {
      const Word start = knee + (gap - knee_code) * high_step.size;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        const Word n_stored = steps_in(brick[slot]);
        brick[slot] =
            with_sign_of(brick[slot], n_stored != 0 ? start + n_stored * high_step.size : 0);
      }
    } else {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = decode_any(brick[slot], gap);
    }
  }

 private:
  static constexpr i32 M = MANTISSA_BITS, X = (1 << (8 * sizeof(Bits) - 2 - M)) - 1;
  // The bits of mantissa that a key has more than a value.
  static constexpr i32 N_EXTRA_BITS = Float<Key>::MANTISSA_BITS - M;
  static constexpr Word TOP = Word(1) << (8 * sizeof(Word) - 1);
  static constexpr Word BINADE = Word(1) << M, GREATEST = (2 * X + 1) * BINADE - 1;

  // Moves the knee up to where a high step is over twice the bound, and takes the longest low step
  // that keeps the bound.
  WF_DEVICE void add_floor(f64 bound) {
    // The least positive f64 is 2 to the power of minus this.
    constexpr i32 SUBNORMAL_SHIFT = F64_BIAS - 1 + F64_MANTISSA_BITS;
    constexpr u64 LEADING_ONE = u64(1) << F64_MANTISSA_BITS;
    const i64 bits = to_signed(to_bits(bound));
    // The difference of two floats' bits starts with the exponent of their quotient.
    const i32 of_quotient =
        i32((bits - to_signed(to_bits(f64(high_step.size)))) >> F64_MANTISSA_BITS);
    const i32 greatest = min(2 * X - 1, 2 * i32(Float<Key>::MAX_EXPONENT) - 1 - N_EXTRA_BITS);
    const i32 exponent = min(max(of_quotient + 2 + X + M, 1), greatest);
    const i32 shift =
        min(max(SUBNORMAL_SHIFT + exponent - X - M - i32(bits >> F64_MANTISSA_BITS), 0), 63);
    const u64 twice_the_bound = (u64(bits) % LEADING_ONE + LEADING_ONE) >> shift;
    low_step =
        OddStep<Word>::of(Word(min(max(twice_the_bound, u64(1)), u64(high_step.size)) - 1) | 1);
    knee = exponent * BINADE;
    knee_code = steps_reaching(BINADE, low_step.size);
    negative_zero_code = 0;
  }

  struct Signs {
    Word least;  // The least magnitude, which may be 0.
    bool has_negatives;
  };

  // Compared as signed integers, the least bits are those of the negative float nearest zero, if
  // there is one. Compared as unsigned integers, they are those of the positive float nearest zero,
  // if there is one. So two minima give the least magnitude, with no need to clear each sign.
  static WF_DEVICE Signs warp_signs(const Word (&brick)[32]) {
    Word as_unsigned = brick[0];
    auto as_signed = to_signed(brick[0]);
    WF_UNROLL for (u32 slot = 1; slot < 32; slot++) {
      as_unsigned = min(as_unsigned, brick[slot]);
      as_signed = min(as_signed, to_signed(brick[slot]));
    }
    const Word least = min(as_unsigned & ~SIGN, Word(as_signed) & ~SIGN);
    return {Word(~warp_max(Word(~least))), bool(__any_sync(ALL_LANES, as_signed < 0))};
  }

  // Encodes a block whose least non-zero magnitude, `least`, is at or above the knee, and returns
  // its gap. The flags say what the block may hold, and only f32 may have either of them false.
  template <bool HAS_ZEROS, bool HAS_NEGATIVES>
  WF_DEVICE Word encode_high(Word (&brick)[32], Word least) const {
    // Steps are counted from the grid point just before that of `least`, which closes the gap.
    // Zeros are raised to that point, and so get the code 0.
    const Word n_past_knee = high_step.nearest(least, knee) - 1;
    const Word start = knee + n_past_knee * high_step.size;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      const Word size = HAS_NEGATIVES ? brick[slot] & ~SIGN : brick[slot];
      const Word n_steps = high_step.nearest(HAS_ZEROS ? max(size, start) : brick[slot], start);
      brick[slot] = mirrored(n_steps, HAS_NEGATIVES && (brick[slot] & SIGN));
    }
    return knee_code + n_past_knee;
  }

  WF_DEVICE Word warp_encode_any(Word (&brick)[32]) const {
    // The sign waits in the top bit, which no number of steps has.
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      brick[slot] = steps_to(brick[slot] & ~SIGN) | (brick[slot] & SIGN ? TOP : 0);
    }
    const Word gap = max(warp_least<8 * sizeof(Word) - 1>(brick), Word(1)) - 1;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      brick[slot] = mirrored(max(brick[slot] & ~TOP, gap) - gap, brick[slot] & TOP);
    }
    return gap;
  }

  // Adding this to a magnitude below the knee rounds it to a multiple of the knee's last place, and
  // leaves that multiple in the sum's low bits.
  WF_DEVICE Key rounder() const {
    return to_float(Word((knee + N_EXTRA_BITS * BINADE) << N_EXTRA_BITS));
  }

  WF_DEVICE Word steps_to(Word size) const {
    const Word units =
        to_bits(add(to_float(Word(size << N_EXTRA_BITS)), rounder())) - to_bits(rounder());
    const Word low = low_step.nearest(units), high = knee_code + high_step.nearest(size, knee);
    return size < knee ? low : high;
  }

  // The number of steps from zero that a code stands for, whatever its sign.
  WF_DEVICE Word steps_in(Word code) const {
    return (code ^ sign_mask(code)) + sign_mask(code) * ~negative_zero_code;
  }

  // The inverse of `steps_in`: the code for a number of steps and a sign.
  WF_DEVICE Word mirrored(Word code, bool is_negative) const {
    return is_negative ? negative_zero_code - code : code;
  }

  static WF_DEVICE Word with_sign_of(Word code, Word size) {
    if constexpr (sizeof(Bits) == 8) return (size & ~SIGN) | (code & SIGN);
    else return select_bits(SIGN - 1, size, code >> (32 - 8 * sizeof(Bits)));
  }

  // The least non-zero number in the low N bits of a block's slots, or 0 if they are all zero.
  template <u32 N>
  static WF_DEVICE Word warp_least(const Word (&brick)[32]) {
    constexpr u32 N_ABOVE = 8 * sizeof(Word) - N;
    // Zeros wrap around, and so never count.
    Word before_least = ~Word(0);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      before_least = min(before_least, Word((brick[slot] << N_ABOVE) - 1));
    }
    return -warp_max(Word(~before_least)) >> N_ABOVE;
  }
};

}  // namespace warpfuse
