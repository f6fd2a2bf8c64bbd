//! The grid of integers under a bound of 1 or more.

use warpfuse_plan::{DType, Guarantee};

use super::{Exact, Grid, Point, fits_narrow, odd_step::OddStep};
use crate::{
    Code,
    bits::Bits,
    code::{mask_if, negate_if, sign_bit, sign_mask},
};

/// Multiples of one step, and the two ends of the type. Pairs are `[least, greatest]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Integers<B: Bits> {
    exact: Exact<B>,
    step: OddStep<B::Code>,
    /// The sign bit of a code, or 0 if the type has no sign.
    sign: B::Code,
    ends: [B; 2],
    /// The codes of the first multiples that reach the ends.
    end_codes: [B::Code; 2],
}

impl<B: Bits> Grid for Integers<B> {
    type Bits = B;

    fn lossy(dtype: DType, guarantee: &Guarantee) -> Option<Self> {
        let reach = (guarantee.bound as u64).min((1 << (B::Code::BITS - 3)) - 1);
        let (exact, size) = (Exact::<B>::new(dtype), 2 * reach + 1);
        let ends = exact.finite_ends();
        let n_steps_to = |end: B| {
            let distance = dtype.integer_of(end.widen().to_u64()).unsigned_abs() as u64;
            B::Code::truncate(distance.div_ceil(size))
        };
        (reach > 0).then(|| Self {
            exact,
            step: OddStep::new(size),
            sign: if dtype.is_signed() { sign_bit() } else { B::Code::ZERO },
            ends,
            end_codes: [n_steps_to(ends[0]).wrapping_neg(), n_steps_to(ends[1])],
        })
    }

    #[inline(always)]
    fn is_finite(&self, _: B) -> bool {
        true
    }

    #[inline(always)]
    fn is_less(&self, a: B, b: B) -> bool {
        self.exact.is_less(a, b)
    }

    #[inline(always)]
    fn is_far(&self, _: B) -> bool {
        false
    }

    #[inline(always)]
    fn quantise(&self, value: B) -> Point<B> {
        Point::plain(self.code(value), self.value(self.code(value)))
    }

    #[inline(always)]
    fn quantise_narrow(&self, value: B) -> (u32, B::Code) {
        let code = self.code(value);
        (code.to_u64() as u32, mask_if(fits_narrow::<B>(code)))
    }

    #[inline(always)]
    fn value(&self, code: B::Code) -> B {
        let (key, [least, greatest]) = (code ^ self.sign, self.end_codes.map(|it| it ^ self.sign));
        let multiple = B::low_bits_of(code.wrapping_mul(self.step.size));
        let unless_least = if key >= greatest { self.ends[1] } else { multiple };
        if key <= least { self.ends[0] } else { unless_least }
    }
}

impl<B: Bits> Integers<B> {
    #[inline(always)]
    fn code(&self, value: B) -> B::Code {
        let extended = self.exact.code(value);
        let is_negative = sign_mask(extended & self.sign);
        let nearest = negate_if(is_negative, self.step.nearest(negate_if(is_negative, extended)));
        let unless_least = if value == self.ends[1] { self.end_codes[1] } else { nearest };
        if value == self.ends[0] { self.end_codes[0] } else { unless_least }
    }
}
