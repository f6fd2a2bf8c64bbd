//! The grid of any type when the bound allows no error.

use warpfuse_plan::{DType, Guarantee, Number};

use super::{Grid, Point, fits_narrow};
use crate::{
    Code,
    bits::Bits,
    code::{mask_if, sign_bit, sign_mask},
    simd::Lane,
};

/// Gives every value a code of its own, in the order of the values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exact<B: Bits> {
    /// The bits that a value and its code share if neither is negative: all but a float's sign.
    shared: B::Code,
    /// What is flipped in the code of a value whose top bit is set.
    code_flips: B::Code,
    /// What is flipped in the value of a negative code.
    value_flips: B::Code,
    /// The shared bits of infinity, or 0 if every value gets a code.
    infinity: B::Code,
    /// What is flipped in a code to make it sort as an unsigned number.
    key_flips: B::Code,
}

impl<B: Bits> Exact<B> {
    pub fn new(dtype: DType) -> Self {
        let (none, all) = (B::Code::ZERO, !B::Code::ZERO);
        let below_top = B::top_bit().wrapping_sub(B::Code::ONE);
        let key_flips = if dtype.is_signed() { sign_bit() } else { none };
        let (shared, code_flips, value_flips, infinity) = match Number::of(dtype) {
            Number::Float(float) => (below_top, all, all, below_top & all << float.mantissa_bits()),
            Number::Float8(_) => (below_top, all, all, none),
            Number::Signed => (all, !below_top << 1u32, none, none),
            Number::Unsigned => (all, none, none, none),
        };
        Self { shared, code_flips, value_flips, infinity, key_flips }
    }

    #[inline(always)]
    pub fn code(&self, value: B) -> B::Code {
        let top = sign_mask(value.widen() << (B::Code::BITS - 8 * size_of::<B>() as u32));
        value.widen() & self.shared ^ top & self.code_flips
    }

    /// An unsigned number that sorts as the value does, with −0 just before 0.
    #[inline(always)]
    pub fn key(&self, value: B) -> B::Code {
        self.code(value) ^ self.key_flips
    }

    pub fn value_of_key(&self, key: B::Code) -> B {
        self.value(key ^ self.key_flips)
    }

    /// The least and the greatest finite value. For 8-bit floats, whose infinities and NaNs all
    /// have codes, these are the bit patterns that sort first and last.
    pub fn finite_ends(&self) -> [B; 2] {
        let sign = if self.key_flips == B::Code::ZERO { B::Code::ZERO } else { B::top_bit() };
        let greatest = self.infinity.wrapping_sub(B::Code::ONE) & !sign;
        let is_float = self.value_flips != B::Code::ZERO;
        [if is_float { sign | greatest } else { sign }, greatest].map(B::low_bits_of)
    }
}

impl<B: Bits> Grid for Exact<B> {
    type Bits = B;
    const IS_EXACT: bool = true;

    fn lossy(_: DType, _: &Guarantee) -> Option<Self> {
        None
    }

    #[inline(always)]
    fn is_finite(&self, value: B) -> bool {
        value.widen() & self.shared <= self.infinity.wrapping_sub(B::Code::ONE)
    }

    #[inline(always)]
    fn is_less(&self, a: B, b: B) -> bool {
        self.key(a) < self.key(b)
    }

    #[inline(always)]
    fn is_far(&self, value: B) -> bool {
        !self.is_finite(value)
    }

    #[inline(always)]
    fn quantise(&self, value: B) -> Point<B> {
        Point::plain(self.code(value), value)
    }

    #[inline(always)]
    fn quantise_narrow(&self, value: B) -> (u32, B::Code) {
        let code = self.code(value);
        (code.resize(), mask_if(fits_narrow::<B>(code) & self.is_finite(value)))
    }

    #[inline(always)]
    fn value(&self, code: B::Code) -> B {
        B::low_bits_of(code & self.shared ^ sign_mask(code) & self.value_flips)
    }
}
