// A lossless block's *form* takes out of its codes what they all have in common, such as the low
// bits that are zero in widened or rounded floats. Floats that are all whole numbers may be coded
// as those numbers. For other floats, the form closes the *gap* of unused exponents around zero,
// which a smooth field would have to jump wherever it changes sign.
#pragma once
#include "array/abi.cuh"
#include "array/lossless/profile.cuh"
#include "array/shape.cuh"

namespace warpfuse {

// Converts between the bits of a float's magnitude and the whole number that it equals. Adding 2^P
// to a smaller number rounds it to a whole number, which is then in the sum's low bits.
template <class Grid>
struct WholeNumbers {
  using Word = typename Grid::Word;
  using Real = typename Grid::Key;
  static constexpr i32 M = Grid::MANTISSA_BITS, P = Float<Real>::MANTISSA_BITS;
  static constexpr i32 X = (1 << (8 * sizeof(typename Grid::Bits) - 2 - M)) - 1;
  // The numbers are below 2 to this power.
  static constexpr i32 N_BITS = M < P ? M + 1 : P;

  static WF_DEVICE i32 exponent_of(Word magnitude) { return i32(magnitude >> M) - X; }

  static WF_DEVICE bool holds(Word magnitude) {
    const Real value = Grid::value_of(magnitude);
    return (value < power_of_two<Real>(N_BITS)) & (add(add(value, rounder()), -rounder()) == value);
  }

  static WF_DEVICE Word number_of(Word magnitude) {
    return to_bits(add(Grid::value_of(magnitude), rounder())) - to_bits(rounder());
  }

  static WF_DEVICE Word magnitude_of(Word number) {
    const Word bits = to_bits(rounder()) | number % (Word(1) << N_BITS);
    const Real value = add(to_float(bits), -rounder());
    if constexpr (M == P) return to_bits(value);
    else return to_bits(multiply(value, power_of_two<Real>(X - F32_BIAS))) >> (P - M);
  }

 private:
  static WF_DEVICE Real rounder() { return power_of_two<Real>(P); }
};

template <class Grid>
struct Form {
  using Word = typename Grid::Word;
  using Codes = Profile<Grid>;

  // The whole warp calls it, with a code in every slot. It changes them to the form that it
  // returns, which is 0 if they stay as they are.
  static WF_DEVICE u32 warp_take(Word (&brick)[32], Codes profile, bool has_brick) {
    const u32 shift = profile.shift, gap = profile.gap;
    if ((shift | gap) == 0 || warp_is_constant(brick)) return 0;
    if constexpr (Grid::IS_FLOAT) {
      if (const u32 form = shift != 0 ? warp_take_whole(brick, shift, has_brick) : 0) return form;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        // With an exponent of 0 the difference wraps around, and the magnitude stays.
        const u32 sign = sign_mask(Codes::top(brick[slot])), size = Codes::top(brick[slot]) ^ sign;
        set_top(brick[slot], min(size, size - gap * Codes::binade()) ^ sign);
      }
    }
    if (shift != 0) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] = to_signed(brick[slot]) >> shift;
    }
    return shift | gap << FORM_GAP_SHIFT;
  }

  static WF_DEVICE bool is_valid(u32 form) {
    const u32 rest = form & ~FORM_SHIFT;
    const bool is_whole = (rest & ~FORM_NEGATIVE_ZERO) == FORM_WHOLE;
    // A gap counts exponents, so its field is as wide as the exponent of an f64.
    const bool is_gap = (rest & ~(F64_NOT_FINITE << FORM_GAP_SHIFT)) == 0;
    return (form & FORM_SHIFT) < 8 * sizeof(Word) &&
           (Grid::IS_FLOAT ? is_whole || is_gap : rest == 0);
  }

  // Undoes all but the gap.
  static WF_DEVICE void undo(Word (&brick)[32], u32 form) {
    const u32 shift = form & FORM_SHIFT;
    if constexpr (Grid::IS_FLOAT) {
      if (form & FORM_WHOLE) {
        const Word lacks_negative_zero = (form & FORM_NEGATIVE_ZERO) == 0;
        return change_slots_compactly(brick, [&](Word code, u32) {
          const Word sign = sign_mask(code), number = (code ^ sign) + (sign & lacks_negative_zero);
          return WholeNumbers<Grid>::magnitude_of(number << shift) ^ sign;
        });
      }
    }
    if (shift == 0) return;
    const Word low_bits = ~(~Word(0) << shift);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      brick[slot] = brick[slot] << shift | (Codes::flips(brick[slot]) & low_bits);
    }
  }

  // Opens the gap again, in the bits of the values.
  static WF_DEVICE void open_gap(Word (&values)[32], u32 form) {
    if constexpr (Grid::IS_FLOAT) {
      const u32 exponents = Codes::top(Grid::SIGN) - Codes::binade();
      const u32 skipped = (form >> FORM_GAP_SHIFT) * Codes::binade();
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        const u32 top = Codes::top(values[slot]);
        set_top(values[slot], top & exponents ? top + skipped : top);
      }
    }
  }

 private:
  static WF_DEVICE void set_top(u32& word, u32 top) { word = top; }
  static WF_DEVICE void set_top(u64& word, u32 top) { word = u64(top) << 32 | u32(word); }

  static WF_DEVICE bool warp_is_constant(const Word (&brick)[32]) {
    const Word first = __shfl_sync(ALL_LANES, brick[0], 0);
    if (__any_sync(ALL_LANES, brick[31] != first)) return false;
    Word differs = 0;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) differs |= brick[slot] ^ first;
    return __all_sync(ALL_LANES, differs == 0);
  }

  // Turns the codes into whole numbers and returns that form, or else leaves them and returns 0.
  // Coarsely rounded floats can be whole too, but have smaller codes as floats. So `excess`
  // estimates how many more bits the values would take as whole numbers, and its sum must not be
  // positive.
  static WF_DEVICE u32 warp_take_whole(Word (&brick)[32], u32 float_shift, bool has_brick) {
    using Whole = WholeNumbers<Grid>;
    if (!__all_sync(ALL_LANES, Whole::holds(Codes::magnitude(brick[31])))) return 0;
    bool are_whole = true, has_negative_zero = false;
    Word used = 0;
    i32 exponents = 0, n_zeros = 0;
    change_slots_compactly(brick, [&](Word code, u32) {
      const Word size = Codes::magnitude(code);
      are_whole &= Whole::holds(size);
      has_negative_zero |= code == ~Word(0);
      used |= Whole::number_of(size);
      exponents += Whole::exponent_of(size);
      n_zeros += size == 0;
      return code;
    });
    const u32 shift = Codes::trailing_zeros(warp_or(used));
    const i32 excess = exponents + n_zeros * Whole::X - n_zeros * i32(ZERO_VOTES) +
                       (32 - n_zeros) * (i32(float_shift) - Whole::M - i32(shift));
    if (!__all_sync(ALL_LANES, are_whole) || i32(warp_sum(u32(has_brick ? excess : 0))) > 0) {
      return 0;
    }

    const Word lacks_negative_zero = !__any_sync(ALL_LANES, has_negative_zero);
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      const Word sign = sign_mask(brick[slot]);
      const Word number = Whole::number_of(brick[slot] ^ sign) >> shift;
      brick[slot] = (number - (sign & lacks_negative_zero)) ^ sign;
    }
    return shift | FORM_WHOLE | (lacks_negative_zero ? 0 : FORM_NEGATIVE_ZERO);
  }
};

}  // namespace warpfuse
