//! Rounding to a multiple of an odd number, which never meets a tie.

use crate::Code;

/// An odd number under a quarter of the range of `C`.
#[derive(Clone, Copy, Debug)]
pub(super) struct OddStep<C> {
    pub size: C,
    /// 2⁶⁴ − 1 over the size, rounded down.
    reciprocal: u64,
}

impl<C: Code> OddStep<C> {
    pub fn new(size: u64) -> Self {
        Self { size: C::truncate(size), reciprocal: u64::MAX / size }
    }

    /// The number of steps that comes nearest to `distance`.
    #[inline(always)]
    pub fn nearest(self, distance: C) -> C {
        let (distance, size) = (distance.to_u64(), self.size.to_u64());
        C::truncate(if C::BITS == u32::BITS {
            // The quotient is off by less than 2⁻³¹, and the true one is further than that from a
            // half.
            let [high, low] = [self.reciprocal >> 32, u64::from(self.reciprocal as u32)];
            (distance * high + ((distance * low) >> 32) + (1 << 31)) >> 32
        } else {
            // This is the whole part of the quotient, or one less.
            let n_steps = ((u128::from(distance) * u128::from(self.reciprocal)) >> 64) as u64;
            let rest = distance - n_steps * size;
            n_steps + u64::from(rest > size / 2) + u64::from(rest > size + size / 2)
        })
    }
}
