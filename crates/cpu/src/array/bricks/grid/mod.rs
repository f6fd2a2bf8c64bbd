//! The grids of `docs/format.md`, one value at a time.
//!
//! Every function here computes all its cases and selects one, so that loops over it vectorise.

mod exact;
mod halves;
mod integers;
mod odd_step;
mod pointwise;
mod steps;

use warpfuse_plan::{DType, Guarantee};

pub(crate) use self::{
    exact::Exact, halves::Halves, integers::Integers, pointwise::Pointwise, steps::Steps,
};
use crate::{Code, bits::Bits, code::sign_mask, simd::Lane};

/// A code of a 64-bit value is *narrow*, and may be held in 32 bits, if its magnitude is below 2 to
/// this power. A residual sums up to 64 codes, and a cost sums four residuals, which then still
/// fit.
pub(crate) const NARROW_BITS: u32 = 24;

/// Whether a code of a value of type `B` can be held in 32 bits.
#[inline(always)]
fn fits_narrow<B: Bits>(code: B::Code) -> bool {
    size_of::<B>() < 8 || (code ^ sign_mask(code)) >> NARROW_BITS == B::Code::ZERO
}

/// The integer type of a grid's codes.
pub(crate) type CodeOf<G> = <<G as Grid>::Bits as Bits>::Code;

/// The map between values and codes for one type and bound.
pub(crate) trait Grid: Copy + Sync + 'static {
    type Bits: Bits;
    /// Whether every value has a code of its own.
    const IS_EXACT: bool = false;
    /// Whether its blocks have gaps, and −0 may have a code of its own.
    const IS_POINTWISE: bool = false;

    /// The grid for the bounds of a checked header, or `None` if they need [`Exact`].
    fn lossy(dtype: DType, guarantee: &Guarantee) -> Option<Self>;

    /// Whether a value has a code. Every finite value does, except those past the last point of a
    /// pointwise grid.
    fn is_finite(&self, value: Self::Bits) -> bool;

    /// Whether `a < b`, for finite values.
    fn is_less(&self, a: Self::Bits, b: Self::Bits) -> bool;

    /// Whether `a == b`, for finite values. On a lossy grid, −0 equals 0.
    #[inline(always)]
    fn is_equal(&self, a: Self::Bits, b: Self::Bits) -> bool {
        !self.is_less(a, b) & !self.is_less(b, a)
    }

    /// The lesser, or `a` if neither is.
    #[inline(always)]
    fn lesser(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        if self.is_less(b, a) { b } else { a }
    }

    /// The greater, or `b` if neither is. A GPU's `max` does the same with a NaN or −0 for `a`.
    #[inline(always)]
    fn greater(&self, a: Self::Bits, b: Self::Bits) -> Self::Bits {
        if self.is_less(b, a) { a } else { b }
    }

    /// Whether a value is *far*: it has no code, or on a lossy grid it is so large that
    /// neighbouring floats are about a step apart or more, so that it keeps its own bits.
    fn is_far(&self, value: Self::Bits) -> bool;

    /// Quantises any finite value.
    fn quantise(&self, value: Self::Bits) -> Point<Self::Bits>;

    /// Whether [`Grid::quantise_narrow`] may be used.
    fn has_short_way(&self) -> bool {
        true
    }

    /// A quicker way to the code that [`Grid::quantise`] gives, which works for most values.
    ///
    /// The code is valid only if the sign bit of the second result is set. That means that the
    /// value is not [far](Grid::is_far), that it decodes within the bound by [`Grid::inner_value`],
    /// and that its code is [narrow](NARROW_BITS).
    fn quantise_narrow(&self, value: Self::Bits) -> (u32, CodeOf<Self>);

    /// The value of any code.
    fn value(&self, code: CodeOf<Self>) -> Self::Bits;

    /// A quicker [`Grid::value`], for codes near zero. A code that it cannot decode is called
    /// *outer*.
    #[inline(always)]
    fn inner_value<C: Lane>(&self, code: C) -> Self::Bits {
        self.value(code.resize())
    }

    /// Moves the codes of a pointwise block toward 0, so that the least magnitude that is not zero
    /// gets the code 1. Returns the *gap*, which is how far they moved. Other grids leave the codes
    /// alone.
    fn close_gap<C: Lane>(&self, _codes: &mut [C]) -> C {
        C::ZERO
    }

    /// The grid that decodes the codes of a block with this gap.
    fn with_gap(self, _gap: CodeOf<Self>) -> Self {
        self
    }
}

/// Where a value lands on the grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point<B: Bits> {
    pub code: B::Code,
    /// What the code decodes to.
    pub decoded: B,
    /// Whether the code needs [`Grid::value`], because [`Grid::inner_value`] cannot decode it.
    pub is_outer: bool,
    /// False if rounding took `decoded` out of the bound.
    pub is_sound: bool,
}

impl<B: Bits> Point<B> {
    /// A point of a grid whose arithmetic is exact, and the same for all codes.
    #[inline(always)]
    fn plain(code: B::Code, decoded: B) -> Self {
        Self { code, decoded, is_outer: false, is_sound: true }
    }
}
