//! *Fences* protect the values that must stay exact on a lossy grid: an array's extremes, the
//! markers outside them, and its fills.
//!
//! Most values are nowhere near any of those, and lie in one *clear* interval. For such a value,
//! the quantiser only has to test that it is in the interval.

use std::iter::zip;

use warpfuse_plan::{DType, Fills, Guarantee};

use super::grid::{CodeOf, Exact, Grid, Point};
use crate::{Code, bits::Bits, simd::vectorised};

/// The extremes and the fills of an array that has either. Pairs are `[least, greatest]`.
#[derive(Clone, Copy)]
pub(crate) struct Fences<G: Grid> {
    grid: G,
    extremes: Option<[G::Bits; 2]>,
    /// What each extreme is quantised as: a value that decodes to it or beyond it.
    stand_ins: [G::Bits; 2],
    /// The ends of the clear interval. A value inside it needs no stand-in, is not a fill, and does
    /// not decode to one.
    clear: [G::Bits; 2],
    fills: [G::Bits; Fills::MAX_LEN],
    n_fills: usize,
}

impl<G: Grid> Fences<G> {
    /// `None` if there is nothing to protect. An exact grid keeps every value anyway, so it ignores
    /// the extremes, and also a fill of zero, which is cheaper as a code than as an exception.
    pub fn new(grid: G, dtype: DType, guarantee: &Guarantee) -> Option<Self> {
        let value = |bits| G::Bits::low_bits_of(Code::truncate(bits));
        let extremes = guarantee.extremes.filter(|_| !G::IS_EXACT).map(|bits| bits.map(value));
        let ends = extremes.unwrap_or(Exact::new(dtype).finite_ends());
        let fills = Default::default();
        let mut fences = Self { grid, extremes, stand_ins: ends, clear: ends, fills, n_fills: 0 };
        if let Some(extremes) = extremes {
            fences.add_extremes(extremes);
        }
        let fills = guarantee
            .fills
            .iter()
            .filter(|&&bits| !G::IS_EXACT || bits != 0 && dtype.value_of(bits) != 0.0);
        fills.for_each(|&bits| fences.add_fill(value(bits)));
        (extremes.is_some() || fences.n_fills > 0).then_some(fences)
    }

    fn add_extremes(&mut self, [least, greatest]: [G::Bits; 2]) {
        let [low, high] = [least, greatest].map(|value| self.grid.quantise(value));
        if self.grid.is_less(least, low.decoded) {
            (self.stand_ins[0], self.clear[0]) = (self.point_below(low), low.decoded);
        }
        if self.grid.is_less(high.decoded, greatest) {
            (self.stand_ins[1], self.clear[1]) = (self.point_above(high), high.decoded);
        }
    }

    /// Adds a fill, which cuts the clear interval in two. The part on the side of zero stays clear,
    /// or the positive part if the fill decodes to zero.
    fn add_fill(&mut self, fill: G::Bits) {
        self.fills[self.n_fills] = fill;
        self.n_fills += 1;
        if self.is_outside(fill) {
            return;
        }
        let fill = if self.is_zero(fill) { G::Bits::default() } else { fill };
        let (grid, point, [first, last]) = (self.grid, self.grid.quantise(fill), self.clear);
        if grid.is_less(G::Bits::default(), point.decoded) {
            self.clear[1] = grid.lesser(last, self.point_below(point));
        } else {
            self.clear[0] = grid.greater(first, self.point_above(point));
        }
    }

    /// Whether a value is 0 or −0, which are on every grid.
    #[inline(always)]
    fn is_zero(&self, value: G::Bits) -> bool {
        self.grid.is_equal(value, G::Bits::default())
    }

    fn point_below(&self, point: Point<G::Bits>) -> G::Bits {
        self.grid.value(point.code.wrapping_sub(CodeOf::<G>::ONE))
    }

    fn point_above(&self, point: Point<G::Bits>) -> G::Bits {
        self.grid.value(point.code.wrapping_add(CodeOf::<G>::ONE))
    }

    /// Whether a finite value lies in the clear interval.
    #[inline(always)]
    pub fn is_clear(&self, value: G::Bits) -> bool {
        !self.grid.is_less(value, self.clear[0]) & !self.grid.is_less(self.clear[1], value)
    }

    /// Whether a finite value is a marker or a fill.
    pub fn is_missing(&self, value: G::Bits) -> bool {
        let is_fill = |&fill| self.grid.is_equal(value, fill);
        self.is_outside(value) || self.fills[..self.n_fills].iter().any(is_fill)
    }

    /// Puts a 1 in `flags` for each marker, each fill, and each value that would decode to a fill.
    /// The flags of values that are not finite are unspecified.
    pub fn flag_exceptions(&self, values: &[G::Bits], flags: &mut [u32]) {
        vectorised!(_ => {
            let this = *self;
            zip(values, &mut *flags).for_each(|(&value, flag)| *flag = this.is_outside(value).into());
            for &fill in this.fills[..this.n_fills].iter().filter(|&&fill| !this.is_outside(fill)) {
                for (&value, flag) in zip(values, &mut *flags) {
                    let decoded = this.grid.quantise(this.stand_in(value)).decoded;
                    let is_fill = |value| this.grid.is_equal(value, fill);
                    *flag |= u32::from(is_fill(value) | is_fill(decoded));
                }
            }
        });
    }

    /// What a value is quantised as.
    #[inline(always)]
    pub fn stand_in(&self, value: G::Bits) -> G::Bits {
        let Some([least, greatest]) = self.extremes else { return value };
        let [for_least, for_greatest] = self.stand_ins;
        let unless_least = if self.grid.is_equal(value, greatest) { for_greatest } else { value };
        let unless_zero = if self.grid.is_equal(value, least) { for_least } else { unless_least };
        if G::IS_POINTWISE && self.is_zero(value) { value } else { unless_zero }
    }

    /// A decoded value, or the nearer extreme if it lies outside them.
    #[inline(always)]
    pub fn clamp(&self, decoded: G::Bits) -> G::Bits {
        let Some([least, greatest]) = self.extremes else { return decoded };
        let at_least = match G::IS_POINTWISE {
            // With the operands in this order, −0 keeps its sign when the least value is 0.
            true => self.grid.greater(least, decoded),
            false => self.grid.greater(decoded, least),
        };
        self.grid.lesser(at_least, greatest)
    }

    #[inline(always)]
    fn is_outside(&self, value: G::Bits) -> bool {
        let Some([least, greatest]) = self.extremes else { return false };
        self.grid.is_less(value, least) | self.grid.is_less(greatest, value)
    }
}
