// Converts between a block's values and the numbers that the transform works on.
#pragma once
#include "array/float_grid.cuh"
#include "array/half_grid.cuh"
#include "array/transform/team.cuh"
#include "array/words.cuh"

namespace warpfuse::transform {

// How a grid's values become floats for arithmetic, and the nearest value to such a float.
template <class Grid>
struct Reals;

template <class Value>
struct Reals<FloatGrid<Value>> {
  using Real = Value;
  using Bits = typename Float<Value>::Word;
  static WF_DEVICE Real greatest() { return to_float(Bits(to_bits(infinity<Real>()) - 1)); }
  static WF_DEVICE Real widen(Bits bits) { return to_float(bits); }
  static WF_DEVICE Bits narrow(Real real) { return to_bits(real); }
};

template <>
struct Reals<HalfGrid<F16_MANTISSA_BITS, F16_BIAS>> {
  using Real = f32;
  static constexpr f32 GREATEST_F16 = 65504;
  static WF_DEVICE f32 greatest() { return GREATEST_F16; }
  static WF_DEVICE f32 widen(u16 bits) { return from_f16(bits); }
  static WF_DEVICE u16 narrow(f32 real) { return to_f16(real); }
};

// A bf16 is the upper half of an f32.
template <>
struct Reals<HalfGrid<F32_MANTISSA_BITS - 16, F32_BIAS>> {
  using Real = f32;
  static WF_DEVICE f32 greatest() { return infinity<f32>(); }
  static WF_DEVICE f32 widen(u16 bits) { return to_float(u32(bits) << 16); }
  static WF_DEVICE u16 narrow(f32 real) {
    // This rounds to nearest, and a tie to even.
    constexpr u32 UNDER_HALF = 0x7fff;
    return u16((to_bits(real) + UNDER_HALF + (to_bits(real) >> 16 & 1)) >> 16);
  }
};

// What turns the inverse transform's results into values.
template <class Grid>
struct Decoding : Reals<Grid> {
  using Real = typename Reals<Grid>::Real;
  using Bits = typename Grid::Bits;

  Real step, offset, low, high;
  // A correction moves a value by so many pitches, and by `bias` of one more.
  Real pitch;
  f32 bias;
  bool has_limits, has_clamp;

  WF_DEVICE Bits value(f32 result) const { return this->narrow(clamp(unclamped(result))); }

  // The same for all slots. Most blocks are nowhere near a limit.
  WF_DEVICE void values(const f32 (&results)[32], Bits (&values)[32]) const {
    Real reals[32];
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) reals[slot] = unclamped(results[slot]);
    if (has_limits) {
      WF_UNROLL for (Real& real : reals) real = greater(real, low);
      if (has_clamp) {
        WF_UNROLL for (Real& real : reals) real = lesser(real, high);
      }
    }
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) values[slot] = this->narrow(reals[slot]);
  }

  // Moves a value by a correction, which is not 0.
  WF_DEVICE Bits correct(Bits value, i32 correction) const {
    const f32 pitches = add(f32(correction), correction < 0 ? -bias : bias);
    return this->narrow(clamp(multiply_add(Real(pitches), pitch, this->widen(value))));
  }

 private:
  WF_DEVICE Real unclamped(f32 result) const { return multiply_add(Real(result), step, offset); }
  WF_DEVICE Real clamp(Real real) const { return lesser(greater(real, low), high); }
};

// A frame's bound and extremes, in the type of its arithmetic.
template <class Grid>
struct Scale : Reals<Grid> {
  using Real = typename Reals<Grid>::Real;
  using Word = typename Grid::Word;
  using F = Float<Real>;

  Real bound;  // 0 if the frame's is too small or too large to be usable.
  Real unit;   // The greatest power of two that is not above it. The transform works in these.
  Real least, greatest;  // The infinities, if the frame has no extremes.

  // `extremes` has their four words as a header does, or is null.
  static WF_DEVICE Scale of(f64 frame_bound, const u32* extremes) {
    Scale scale;
    const Real bound = F::toward_zero(frame_bound);
    const Word exponent = to_bits(bound) >> F::MANTISSA_BITS;
    const bool is_usable = exponent - BOUND_MARGIN <= 2 * (F::MAX_EXPONENT - BOUND_MARGIN);
    scale.bound = is_usable ? bound : 0;
    scale.unit = is_usable ? to_float(Word(exponent << F::MANTISSA_BITS)) : 0;
    scale.least = -infinity<Real>();
    scale.greatest = infinity<Real>();
    if (extremes != nullptr && frame_bound > 0) {
      scale.least = real_of(read_words<Word>(extremes));
      scale.greatest = real_of(read_words<Word>(extremes + 2));
    }
    return scale;
  }

  // Adding 0 turns −0 into 0.
  static WF_DEVICE Real real_of(u64 bits) {
    return add(Reals<Grid>::widen(typename Grid::Bits(bits)), Real(0));
  }

  // Each byte of `STEPS` is a step, in sixteenths of the bound.
  WF_DEVICE Real step(u32 idx) const {
    return multiply(bound, Real(multiply(f32(u32(STEPS >> 8 * idx) % 256), 1.0f / 16)));
  }

  // What every value of an empty block decodes to.
  WF_DEVICE Real zero() const { return lesser(greater(Real(0), least), greatest); }

  // How a coded block with this head and offset, in units, is decoded.
  WF_DEVICE Decoding<Grid> decoding(u32 head, Word offset) const {
    Decoding<Grid> decoding;
    decoding.step = step(head % (1 << STEP_BITS));
    decoding.offset = multiply_add(Real(to_signed(offset)), unit, Real(0));
    decoding.low = head & HEAD_CLAMP ? least : -infinity<Real>();
    decoding.high = head & HEAD_CLAMP ? greatest : infinity<Real>();
    if (head & HEAD_FLOOR) decoding.low = greater(decoding.low, Real(0));
    constexpr Real FINE_PITCH = Real(127) / 64, PITCH = Real(127) / 128;  // In bounds.
    decoding.pitch = multiply(bound, head & HEAD_FINE ? FINE_PITCH : PITCH);
    decoding.bias = head & HEAD_FINE ? 0 : 0.5f;
    decoding.has_limits = head & (HEAD_CLAMP | HEAD_FLOOR);
    decoding.has_clamp = head & HEAD_CLAMP;
    return decoding;
  }
};

// What encoding needs of a frame. Every encoding kernel keeps one at the start of shared memory.
template <class Grid>
struct Setup : Scale<Grid> {
  using Real = typename Scale<Grid>::Real;

  // The values that can go through the transform. Beyond these lie the markers, and floats that are
  // coarser than the bound.
  Interval<Real> ordinary;
  Real per_unit;
  Real fine_below;  // Rounding a smaller value to its type is nothing beside the bound.
  f32 per_significant;
  f32 steps[1 << STEP_BITS], per_steps[1 << STEP_BITS];  // In units.
  // The values that must be exceptions: the fills, and then 0 if zeros pad the array. Another value
  // may decode to that 0, but never to a fill.
  Real exact[sizeof(Params::fills) / sizeof(u64) + 1];
  u32 n_fills, n_exact;
  Settled settled;

  // The whole CTA calls it, once. It ends with a barrier.
  WF_DEVICE void cta_prepare(const Params& params, const Buffers& buffers) {
    if (threadIdx.x == 0) {
      settled = params.needs_survey ? scratch_of(buffers).settled : params.settled;
      const u32* extremes = reinterpret_cast<const u32*>(settled.extremes);
      Scale<Grid>::operator=(
          Scale<Grid>::of(settled.bound, params.has_extremes ? extremes : nullptr));
      prepare(params);
    }
    __syncthreads();
  }

  WF_DEVICE bool is_extreme(Real value) const {
    return (value == this->least) | (value == this->greatest);
  }

  // Whether any of the first `n` entries of `exact` lies in an interval.
  WF_DEVICE bool has_exact_in(Interval<Real> interval, u32 n) const {
    bool has_one = false;
    WF_NO_UNROLL for (u32 i = 0; i < n; i++) has_one |= interval.contains(exact[i]);
    return has_one;
  }

  // Rounding is monotonic, so a rounded error that is under the bound is under it exactly too.
  WF_DEVICE bool is_out_of_bound(Real value, Real decoded) const {
    return magnitude(add(value, -decoded)) >= this->bound;
  }

  WF_DEVICE bool strays(Real value, Real decoded) const {
    return is_out_of_bound(value, decoded) | (is_extreme(value) & (value != decoded));
  }

  // Whether `value` may decode to `decoded`.
  WF_DEVICE bool allows(Real value, Real decoded) const {
    return !strays(value, decoded) && !has_exact_in({decoded, decoded}, n_fills);
  }

 private:
  WF_DEVICE void prepare(const Params& params) {
    const Real coarse = multiply(this->unit, power_of_two<Real>(Float<Real>::MANTISSA_BITS + 2));
    const Real far = this->unit > 0 ? lesser(coarse, Reals<Grid>::greatest()) : -infinity<Real>();
    ordinary = Interval<Real>{this->least, this->greatest}.within({-far, far});
    per_unit = this->unit > 0 ? divide(Real(1), this->unit) : 0;
    fine_below = multiply(this->unit, power_of_two<Real>(Grid::MANTISSA_BITS - i32(FINE_MARGIN)));
    per_significant = divide(1.0f, multiply(f32(multiply(this->bound, per_unit)), SIGNIFICANT));
    WF_UNROLL for (u32 idx = 0; idx < 1 << STEP_BITS; idx++) {
      steps[idx] = f32(multiply(this->step(idx), per_unit));
      per_steps[idx] = this->unit > 0 ? divide(1.0f, steps[idx]) : 0;
    }
    n_fills = params.n_fills;
    WF_NO_UNROLL for (u32 i = 0; i < n_fills; i++) exact[i] = this->real_of(params.fills[i]);
    exact[n_fills] = 0;
    n_exact = n_fills + params.is_padded;
  }
};

}  // namespace warpfuse::transform
