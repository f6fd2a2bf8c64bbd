//! The outermost values of an array, and the rule that tells missing-data markers from the rest.
//!
//! A marker such as −9999 or 1e20 lies far outside the valid values, so it is among the least or
//! the greatest. `docs/format.md` defines the rule, and `kernels/include/array/markers.cuh` is its
//! twin.

use crate::DType;

/// The distinct values that are kept at each end: up to three markers, and the valid value after
/// them.
pub const DEPTH: usize = 4;
/// A value is surely a marker if its distance from the valid values is over this many times their
/// range.
pub const SURE_GAP: u32 = 19;
/// A marker that fails the test of [`SURE_GAP`] must be at least this far from zero or from the
/// valid values.
pub const MIN_DISTANCE: u32 = 99;
/// Beside a single valid value, a marker that is not customary must be this far from zero to be
/// left out of a relative bound.
pub const MIN_LONE_MARKER: u32 = 1_000_000_000;
/// The whole parts of the magnitudes of customary markers: runs of nines, what bf16 and f16 make of
/// 9999, and the ends of the 16-bit integers.
pub const CUSTOMARY: [u32; 11] =
    [99, 999, 9999, 99_999, 999_999, 9_999_999, 9984, 10_000, 32_767, 32_768, 65_535];

/// From this magnitude on, a survey holds an integer only roughly.
const FIRST_ROUNDED_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// What taking a valid value for a marker would cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stakes {
    /// The value would be stored exactly, and nothing else would change.
    Low,
    /// It would also tighten a relative bound, which makes the whole array larger.
    High,
}

/// The few least and greatest distinct values seen so far. It does not depend on their order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Survey {
    /// The least values, negated so that the same code serves both ends.
    low: End,
    high: End,
}

impl Survey {
    /// Takes in a finite value.
    pub fn add(&mut self, value: f64) {
        self.low.add(-value);
        self.high.add(value);
    }

    /// The survey of the values of both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        other.low.0.into_iter().for_each(|value| self.low.add(value));
        other.high.0.into_iter().for_each(|value| self.high.add(value));
        self
    }

    /// The values that it has kept. A survey of only these is the same.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.low.0.map(|value| -value).into_iter().chain(self.high.0).filter(|it| it.is_finite())
    }

    /// Whether adding values from `least` to `greatest` would change nothing.
    pub fn covers(&self, least: f64, greatest: f64) -> bool {
        -least <= self.low.0[DEPTH - 1] && greatest <= self.high.0[DEPTH - 1]
    }

    /// The least and the greatest value that is not a marker, if any value was added. Neither is
    /// −0.
    ///
    /// An end that may be a rounded integer of `dtype` moves inward to the next `f64`. So the range
    /// is never wider than the true one.
    pub fn valid_range(&self, dtype: DType, stakes: Stakes) -> Option<(f64, f64)> {
        let counts = (0..DEPTH).flat_map(|n_low| (0..DEPTH).map(move |n_high| (n_low, n_high)));
        let range = |(n_low, n_high): (usize, usize)| (-self.low.0[n_low], self.high.0[n_high]);
        let possible = counts.filter(|&(n_low, n_high)| {
            let (least, greatest) = range((n_low, n_high));
            least <= greatest
                && self.low.starts_with_markers(n_low, greatest - least, stakes)
                && self.high.starts_with_markers(n_high, greatest - least, stakes)
        });
        let (least, greatest) = range(possible.max_by_key(|(n_low, n_high)| n_low + n_high)?);
        let is_rounded = |end: f64| dtype.is_integer() && end.abs() >= FIRST_ROUNDED_INTEGER;
        let least = if is_rounded(least) { least.next_up() } else { least };
        let greatest = if is_rounded(greatest) { greatest.next_down() } else { greatest };
        (least <= greatest).then_some((least + 0.0, greatest + 0.0))
    }
}

/// The greatest distinct values in falling order, then −∞ if there were too few.
#[derive(Clone, Copy, Debug, PartialEq)]
struct End([f64; DEPTH]);

impl Default for End {
    fn default() -> Self {
        Self([f64::NEG_INFINITY; DEPTH])
    }
}

impl End {
    fn add(&mut self, mut value: f64) {
        for held in &mut self.0 {
            if value == *held {
                return;
            }
            if value > *held {
                std::mem::swap(held, &mut value);
            }
        }
    }

    /// Whether the first `n` values are markers, if the valid values lie within `span` of each
    /// other.
    fn starts_with_markers(&self, n: usize, span: f64, stakes: Stakes) -> bool {
        let Some(&nearest) = self.0[..n].last() else { return true };
        let (size, gap) = (nearest.abs(), nearest - self.0[n]);
        let is_customary = |value: &f64| CUSTOMARY.contains(&(value.abs() as u32));
        let is_likely = match (stakes, self.0[..n].iter().any(is_customary)) {
            (Stakes::Low, true) => gap > span || gap >= MIN_DISTANCE.into(),
            (Stakes::Low, false) | (Stakes::High, true) => gap > span,
            (Stakes::High, false) if size == 0.0 => gap > span && span > 0.0,
            (Stakes::High, false) => span == 0.0 && size >= MIN_LONE_MARKER.into(),
        };
        let is_sure = span > 0.0 && gap > f64::from(SURE_GAP) * span;
        is_sure || is_likely && size.max(gap) >= MIN_DISTANCE.into()
    }
}
