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

/// Narrow codes are below 2 to this power. A residual sums up to 64 of them, and a cost four
/// residuals, which then fits 32 bits.
pub(crate) const NARROW_BITS: u32 = 24;

/// Whether the code of such a value is as good in 32 bits.
#[inline(always)]
fn fits_narrow<B: Bits>(code: B::Code) -> bool {
    size_of::<B>() < 8 || (code ^ sign_mask(code)) >> NARROW_BITS == B::Code::ZERO
}

/// The code of a grid's values.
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

    /// Whether a value has a code, as all finite ones do but the very greatest of a pointwise grid.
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

    /// Whether a value is not finite or, on a lossy grid, lies where floats keep their own bits.
    fn is_far(&self, value: Self::Bits) -> bool;

    /// Quantises any finite value.
    fn quantise(&self, value: Self::Bits) -> Point<Self::Bits>;

    /// Whether [`Grid::quantise_narrow`] may be used.
    fn has_short_way(&self) -> bool {
        true
    }

    /// A short way to the code of [`Grid::quantise`]. It holds only if the
    /// second result has its sign bit set: the value is not far, and its point is sound, not outer
    /// and narrow.
    fn quantise_narrow(&self, value: Self::Bits) -> (u32, CodeOf<Self>);

    /// The value of any code.
    fn value(&self, code: CodeOf<Self>) -> Self::Bits;

    /// The value of a code that is not outer.
    #[inline(always)]
    fn inner_value<C: Lane>(&self, code: C) -> Self::Bits {
        self.value(code.resize())
    }

    /// Moves a pointwise block's codes toward 0, until only zeros lie before the least. Returns the *gap*:
    /// how far they moved.
    fn close_gap<C: Lane>(&self, _codes: &mut [C]) -> C {
        C::ZERO
    }

    /// The grid that decodes codes which have moved so.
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
    /// Whether the code needs more than [`Grid::inner_value`].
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
