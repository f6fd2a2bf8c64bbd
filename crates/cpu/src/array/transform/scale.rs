//! Between a block's values and the numbers that the transform works on.

use half::{bf16, f16};
use warpfuse_plan::transform::{
    BOUND_MARGIN, FINE_MARGIN, FLOOR_REACH, HEAD_CLAMP, HEAD_FINE, HEAD_FLOOR, SPREAD_BITS,
    STEP_BITS, STEPS,
};
use warpfuse_plan::{Element, Fills, Guarantee};

use crate::{
    Code,
    bits::Bits,
    float::{Float, toward_zero},
};

/// A type of float that an array can hold.
pub(crate) trait Value: Element {
    type Bits: Bits;
    /// The type that its arithmetic is in.
    type Real: Float + Send;
    const GREATEST: f64;
    const MANTISSA_BITS: u32;

    fn widen(bits: Self::Bits) -> Self::Real;
    /// The nearest value.
    fn narrow(real: Self::Real) -> Self::Bits;
}

macro_rules! values {
    ($($type:ty: $bits:ty, $real:ty, $widen:expr, $narrow:expr;)*) => {$(
        impl Value for $type {
            type Bits = $bits;
            type Real = $real;
            const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const GREATEST: f64 = $widen(Self::MAX) as f64;

            #[inline(always)]
            fn widen(bits: $bits) -> $real {
                $widen(Self::from_bits(bits))
            }
            #[inline(always)]
            fn narrow(real: $real) -> $bits {
                $narrow(real).to_bits()
            }
        }
    )*};
}

values! {
    f32: u32, f32, std::convert::identity::<f32>, std::convert::identity::<f32>;
    f64: u64, f64, std::convert::identity::<f64>, std::convert::identity::<f64>;
    f16: u16, f32, f16::to_f32_const, f16::from_f32_const;
    bf16: u16, f32, bf16::to_f32_const, bf16::from_f32_const;
}

/// A frame's bound, extremes and fills, in the type of its arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Scale<T: Value> {
    /// 0 if the frame's bound is too small or too large to be usable.
    pub bound: T::Real,
    /// The greatest power of two that is not above the bound. The transform works in these.
    pub unit: T::Real,
    /// The infinities, if the frame has no extremes.
    pub extremes: [T::Real; 2],
    /// The first `n_fills` are the frame's fills, and the rest are NaN.
    pub fills: [T::Real; Fills::MAX_LEN],
    pub n_fills: usize,
    /// Whether zeros are exceptions too.
    pub is_padded: bool,
}

impl<T: Value> Scale<T> {
    pub fn new(guarantee: &Guarantee, is_padded: bool) -> Self {
        let real = |bits| T::widen(T::Bits::low_bits_of(Code::truncate(bits))) + T::Real::ZERO;
        let bound = toward_zero::<T::Real>(guarantee.bound);
        let limit = T::Real::MAX_EXPONENT - BOUND_MARGIN;
        let exponent = bound.bits() >> T::Real::MANTISSA_BITS;
        let is_usable = (exponent.to_u64() as u32).abs_diff(T::Real::MAX_EXPONENT) <= limit;
        let unit = T::Real::from_bits(exponent << T::Real::MANTISSA_BITS);
        let [bound, unit] = if is_usable { [bound, unit] } else { [T::Real::ZERO; 2] };

        let extremes = guarantee.extremes.filter(|_| guarantee.bound > 0.0);
        let extremes =
            extremes.map_or([-T::Real::INFINITY, T::Real::INFINITY], |ends| ends.map(real));
        let fills = std::array::from_fn(|i| real(*guarantee.fills.get(i).unwrap_or(&!0)));
        Self { bound, unit, extremes, fills, n_fills: guarantee.fills.len(), is_padded }
    }

    /// The least and the greatest value that can go through the transform. Beyond these lie the
    /// markers, and floats that are coarser than the bound.
    pub fn ordinary(&self) -> [T::Real; 2] {
        let far = self.unit * T::Real::from_f64((4u64 << T::Real::MANTISSA_BITS) as f64);
        let far = far.lesser(T::Real::from_f64(T::GREATEST));
        let far = if self.unit > T::Real::ZERO { far } else { -T::Real::INFINITY };
        [self.extremes[0].greater(-far), self.extremes[1].lesser(far)]
    }

    #[inline(always)]
    pub fn is_extreme(&self, value: T::Real) -> bool {
        (value == self.extremes[0]) | (value == self.extremes[1])
    }

    /// Whether `decoded` is out of bound, or misses an extreme. It is false if `value` is NaN.
    /// Rounding is monotonic, so a rounded error that is under the bound is under it exactly too.
    #[inline(always)]
    pub fn strays(&self, value: T::Real, decoded: T::Real) -> bool {
        ((value - decoded).abs() >= self.bound) | self.is_extreme(value) & (value != decoded)
    }

    /// Whether `value` may decode to `decoded`.
    #[inline(always)]
    pub fn allows(&self, value: T::Real, decoded: T::Real) -> bool {
        !self.strays(value, decoded) && !self.fills[..self.n_fills].contains(&decoded)
    }

    /// The flags of a block whose values lie in this range. A value can cross a limit only if it is
    /// within the bound of it.
    pub fn flags(&self, [least, greatest]: [T::Real; 2]) -> u32 {
        let is_near = |above: T::Real, below: T::Real| above - below <= self.bound;
        let fine_below = f64::from(1u32 << FINE_MARGIN).recip() * (1u64 << T::MANTISSA_BITS) as f64;
        // A few negative values that are mere round-off must not let the others turn negative.
        let reach = if least == self.extremes[0] { 0.0 } else { FLOOR_REACH };
        let flags = [
            (HEAD_FLOOR, least >= self.bound * T::Real::from_f32(-reach) && least <= self.bound),
            (HEAD_CLAMP, is_near(least, self.extremes[0]) || is_near(self.extremes[1], greatest)),
            (HEAD_FINE, greatest.greater(-least) < self.unit * T::Real::from_f64(fine_below)),
        ];
        flags.into_iter().map(|(flag, is_set)| flag * u32::from(is_set)).sum()
    }

    /// The step that has this number.
    pub fn step(&self, idx: u32) -> T::Real {
        self.bound * T::Real::from_f32(STEPS[idx as usize] as f32 / 16.0)
    }

    /// What every value of an empty block decodes to.
    pub fn zero(&self) -> T::Real {
        clamp(T::Real::ZERO, self.extremes)
    }

    /// How a coded block with this head and offset, in units, is decoded.
    pub fn decoding(&self, head: u32, offset: i64) -> Decoding<T> {
        let everything = [-T::Real::INFINITY, T::Real::INFINITY];
        let [low, high] = if head & HEAD_CLAMP != 0 { self.extremes } else { everything };
        let is_fine = head & HEAD_FINE != 0;
        Decoding {
            step: self.step(head % (1 << STEP_BITS)),
            offset: T::Real::from_code(offset as u64) * self.unit + T::Real::ZERO,
            limits: [if head & HEAD_FLOOR != 0 { low.greater(T::Real::ZERO) } else { low }, high],
            pitch: self.bound
                * T::Real::from_f32(if is_fine { 127.0 / 64.0 } else { 127.0 / 128.0 }),
            bias: if is_fine { 0.0 } else { 0.5 },
        }
    }
}

/// What turns the inverse transform's results into values.
#[derive(Clone, Copy)]
pub(super) struct Decoding<T: Value> {
    step: T::Real,
    offset: T::Real,
    limits: [T::Real; 2],
    /// A correction of n moves a value by `(|n| + bias) × pitch`, in the direction of its sign.
    pitch: T::Real,
    bias: f32,
}

impl<T: Value> Decoding<T> {
    #[inline(always)]
    pub fn value(&self, result: f32) -> T::Bits {
        T::narrow(clamp(T::Real::from_f32(result).mul_add(self.step, self.offset), self.limits))
    }

    /// The correction that comes nearest to adding `error` to a value. With `goes_past` it is one
    /// pitch larger, so that it overshoots.
    #[inline(always)]
    pub fn correction(&self, error: T::Real, goes_past: bool) -> i32 {
        let pitches = (error.abs() / self.pitch).to_f32().min((1 << SPREAD_BITS) as f32);
        let size = ((pitches + (0.5 - self.bias)) as i32 + i32::from(goes_past)).max(1);
        if error < T::Real::ZERO { -size } else { size }
    }

    /// Moves a value by a correction, which is not 0.
    #[inline(always)]
    pub fn correct(&self, value: T::Bits, correction: i32) -> T::Bits {
        let pitches = T::Real::from_f32(correction as f32 + self.bias.copysign(correction as f32));
        T::narrow(clamp(pitches.mul_add(self.pitch, T::widen(value)), self.limits))
    }
}

/// The number half-way between two.
pub(super) fn middle<R: Float>([least, greatest]: [R; 2]) -> R {
    (greatest - least).mul_add(R::from_f32(0.5), least)
}

/// As on a GPU, the greater of −0 and 0 is 0, and the lesser −0.
#[inline(always)]
fn clamp<R: Float>(value: R, [low, high]: [R; 2]) -> R {
    high.lesser(value.greater(low))
}
