//! A lossless block's *form* takes out of its codes what they all have in common: low bits that are
//! zero, as in widened or rounded floats. Floats may also be whole numbers. If not, it closes the
//! *gap* of unused exponents around zero, which a smooth field would have to jump wherever it
//! changes sign.

use warpfuse_plan::{
    DType, FloatType, Number,
    block::{FORM_GAP_SHIFT, FORM_NEGATIVE_ZERO, FORM_SHIFT, FORM_WHOLE, ZERO_VOTES},
};

use crate::{
    Code,
    bits::Bits,
    code::{bit_width, mask_if, sign_mask},
    simd::vectorised,
};

/// The forms that a type's blocks can have.
#[derive(Clone, Copy)]
pub(crate) struct Forms {
    /// Whether a code is a magnitude, with its bits flipped if the value is negative.
    pub has_magnitudes: bool,
    whole: Option<WholeNumbers>,
}

impl Forms {
    pub fn of(dtype: DType) -> Self {
        match Number::of(dtype) {
            Number::Float(float) => {
                Self { has_magnitudes: true, whole: Some(WholeNumbers::of(float)) }
            }
            Number::Float8(_) => Self { has_magnitudes: true, whole: None },
            Number::Signed | Number::Unsigned => Self { has_magnitudes: false, whole: None },
        }
    }

    /// Changes a whole block's codes to the form that it returns, which is 0 if they stay as they
    /// are.
    pub fn take<C: Code>(self, codes: &mut [C]) -> u32 {
        vectorised!(_ => {
            let (mut used, mut differing, mut least_normal) = (C::ZERO, C::ZERO, !C::ZERO);
            let binade: C = self.codes_in(1);
            for &code in &*codes {
                let size = code ^ self.flips(code);
                used = used | size;
                differing = differing | code ^ codes[0];
                // Zeros and subnormal numbers wrap around to huge values, so they are never the
                // least.
                least_normal = least_normal.min(size.wrapping_sub(binade));
            }
            let shift = self.shift_for(used);
            let gap = match self.mantissa_bits() {
                Some(n_bits) if sign_mask(least_normal) == C::ZERO => least_normal >> n_bits,
                _ => C::ZERO,
            };
            let gap = gap.to_u64() as u32;
            if shift | gap == 0 || differing == C::ZERO {
                return 0;
            }
            if let Some(whole) = self.whole.filter(|_| shift != 0)
                && let Some(form) = whole.take(codes, shift)
            {
                return form;
            }
            let skipped: C = self.codes_in(gap);
            for code in codes {
                let size = *code ^ self.flips(*code);
                *code = (size.min(size.wrapping_sub(skipped)) ^ self.flips(*code)).signed_shr(shift);
            }
            shift | gap << FORM_GAP_SHIFT
        })
    }

    /// The stored bits of the mantissa, if the type is a float of 16 bits or more.
    pub fn mantissa_bits(self) -> Option<u32> {
        self.whole.map(|float| float.mantissa_bits)
    }

    pub fn allows<C: Code>(self, form: u32) -> bool {
        let rest = form & !FORM_SHIFT;
        let (is_whole, is_gap) =
            (rest & !FORM_NEGATIVE_ZERO == FORM_WHOLE, rest & !(0x7ff << FORM_GAP_SHIFT) == 0);
        form & FORM_SHIFT < C::BITS
            && if self.whole.is_some() { is_whole || is_gap } else { rest == 0 }
    }

    /// Undoes all but the gap. The form must be one that it [`allows`](Self::allows).
    pub fn undo<C: Code>(self, form: u32, codes: &mut [C]) {
        let shift = form & FORM_SHIFT;
        vectorised!(_ => match self.whole.filter(|_| form & FORM_WHOLE != 0) {
            Some(whole) => {
                let lacks_negative_zero = C::truncate((form & FORM_NEGATIVE_ZERO == 0).into());
                for code in codes {
                    let sign = sign_mask(*code);
                    let number = (*code ^ sign).wrapping_add(sign & lacks_negative_zero);
                    *code = whole.magnitude_of(number << shift) ^ sign;
                }
            }
            None if shift == 0 => {}
            None => for code in codes {
                *code = (*code ^ self.flips(*code)) << shift ^ self.flips(*code);
            },
        });
    }

    /// Opens the gap again, in the bits of the values.
    pub fn open_gap<B: Bits>(self, form: u32, values: &mut [B]) {
        let exponents = B::top_bit().wrapping_sub(self.codes_in(1));
        let skipped: B::Code = self.codes_in(form >> FORM_GAP_SHIFT);
        vectorised!(_ => for value in values {
            let is_normal: B::Code = mask_if(value.widen() & exponents != Code::ZERO);
            *value = B::low_bits_of(value.widen().wrapping_add(skipped & is_normal));
        });
    }

    /// About the bits that one of these codes takes if nothing predicts it.
    pub fn precision<C: Code>(self, codes: &[C]) -> usize {
        let (mut used, mut spanned) = (C::ZERO, C::ZERO);
        vectorised!(_ => for &code in codes {
            used = used | code ^ self.flips(code);
            spanned = spanned | code ^ sign_mask(code);
        });
        let n_bits =
            self.whole.map_or(bit_width(spanned), |float| float.mantissa_bits as usize + 3);
        n_bits.saturating_sub(self.shift_for(used) as usize)
    }

    /// The number of low bits that can be dropped, given the bitwise or of all the magnitudes.
    #[inline(always)]
    fn shift_for<C: Code>(self, used: C) -> u32 {
        trailing_zeros(used).min(self.whole.map_or(u32::MAX, |float| float.mantissa_bits))
    }

    /// The number of codes that `gap` exponents span. It is 0 unless the type is a float of 16 bits
    /// or more.
    #[inline(always)]
    fn codes_in<C: Code>(self, gap: u32) -> C {
        self.whole.map_or(C::ZERO, |float| C::truncate(gap.into()) << float.mantissa_bits)
    }

    /// The mask that turns a code into its magnitude and back: all ones for a negative float, and
    /// otherwise zero.
    #[inline(always)]
    fn flips<C: Code>(self, code: C) -> C {
        sign_mask(code) & mask_if(self.has_magnitudes)
    }
}

/// Converts between the bits of a float's magnitude and its value as a whole number. Adding 2²³ to
/// an f32 below that leaves its nearest whole number in the low bits, and so does 2⁵² for an f64.
/// Narrower floats go through f32.
#[derive(Clone, Copy)]
struct WholeNumbers {
    mantissa_bits: u32,
    bias: u32,
    /// The numbers are below 2 to this power.
    n_bits: u32,
}

const ROUNDER_32: f32 = (1 << 23) as f32;
const ROUNDER_64: f64 = (1u64 << 52) as f64;

impl WholeNumbers {
    fn of(float: FloatType) -> Self {
        let (bias, n_bits) = match float {
            FloatType::F16 => (15, 11),
            FloatType::BF16 => (127, 8),
            FloatType::F32 => (127, 23),
            FloatType::F64 => (1023, 52),
        };
        Self { mantissa_bits: float.mantissa_bits(), bias, n_bits }
    }

    /// Turns the codes into whole numbers and returns that form, if they are all whole and that
    /// looks smaller.
    ///
    /// Floats that were rounded to a few bits can be whole too, and are better left as floats. So
    /// this adds up, over all the values, how many more bits each would take as a whole number, and
    /// gives up if the sum is positive.
    #[inline(always)]
    fn take<C: Code>(self, codes: &mut [C], float_shift: u32) -> Option<u32> {
        let is_whole = |size: C| self.magnitude_of(self.number_of(size)) == size;
        if !codes.iter().step_by(97).all(|&code| is_whole(code ^ sign_mask(code))) {
            return None;
        }
        let (mut are_whole, mut has_negative_zero, mut used) = (true, false, C::ZERO);
        let (mut exponents, mut n_zeros) = (0, 0);
        for &code in &*codes {
            let size = code ^ sign_mask(code);
            are_whole &= is_whole(size);
            has_negative_zero |= code == !C::ZERO;
            used = used | self.number_of(size);
            exponents += (size >> self.mantissa_bits).to_u64() as i32;
            n_zeros += i32::from(size == C::ZERO);
        }
        let shift = trailing_zeros(used);
        let for_each = float_shift as i32 - (self.bias + self.mantissa_bits + shift) as i32;
        let excess =
            exponents + (codes.len() as i32 - n_zeros) * for_each - n_zeros * ZERO_VOTES as i32;
        if !are_whole || excess > 0 {
            return None;
        }
        let lacks_negative_zero = C::truncate((!has_negative_zero).into());
        for code in codes {
            let sign = sign_mask(*code);
            let number = self.number_of(*code ^ sign) >> shift;
            *code = number.wrapping_sub(sign & lacks_negative_zero) ^ sign;
        }
        Some(shift | FORM_WHOLE | if has_negative_zero { FORM_NEGATIVE_ZERO } else { 0 })
    }

    #[inline(always)]
    fn number_of<C: Code>(self, magnitude: C) -> C {
        if C::BITS == 64 {
            let sum = f64::from_bits(magnitude.to_u64()) + ROUNDER_64;
            return C::truncate(sum.to_bits().wrapping_sub(ROUNDER_64.to_bits()));
        }
        // A subnormal number is never whole, so it does not matter that it is converted wrongly.
        let bits =
            ((magnitude.to_u64() as u32) << (23 - self.mantissa_bits)).wrapping_add(self.rebias());
        C::truncate(
            (f32::from_bits(bits) + ROUNDER_32).to_bits().wrapping_sub(ROUNDER_32.to_bits()).into(),
        )
    }

    #[inline(always)]
    fn magnitude_of<C: Code>(self, number: C) -> C {
        let number = number & !(!C::ZERO << self.n_bits);
        if C::BITS == 64 {
            let value = f64::from_bits(ROUNDER_64.to_bits() | number.to_u64()) - ROUNDER_64;
            return C::truncate(value.to_bits());
        }
        let bits = (number.to_u64() as i32 as f32).to_bits().saturating_sub(self.rebias());
        C::truncate((bits >> (23 - self.mantissa_bits)).into())
    }

    /// What must be added to an exponent of this type, once it is shifted to where an f32 has its
    /// own, to give it an f32's bias.
    #[inline(always)]
    fn rebias(self) -> u32 {
        127u32.wrapping_sub(self.bias) << 23
    }
}

/// The number of trailing zeros, or 0 if the code is 0.
#[inline(always)]
fn trailing_zeros<C: Code>(code: C) -> u32 {
    code.to_u64().trailing_zeros() % 64
}
