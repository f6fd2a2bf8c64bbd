//! The outermost values of an array, and the rule that tells missing-data markers from the rest.
//!
//! A marker such as −9999 or 1e20 lies far outside the valid values, so it is among the least or the
//! greatest. `docs/format.md` defines the rule, and `kernels/include/array/markers.cuh` is its twin.

/// The distinct values that are kept at each end: up to two markers, and the valid value after them.
pub const DEPTH: usize = 3;
/// A marker is at least this far from zero or from the valid values.
pub const MIN_DISTANCE: u32 = 99;
/// A marker is *doubtful* if the stakes are high and it is not a run of nines. Its distance from the
/// valid values must then be over this many times their range.
pub const MIN_DOUBTFUL_GAP: u32 = 19;
/// Beside a single valid value, a doubtful marker is at least this far from zero.
pub const MIN_LONE_MARKER: u32 = 1_000_000_000;
/// A run of nines has from two digits up to this many.
pub const MAX_NINES: u32 = 7;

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
    /// Of the values' negations.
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

    /// Whether adding values from `least` to `greatest` would change nothing.
    pub fn covers(&self, least: f64, greatest: f64) -> bool {
        -least <= self.low.0[DEPTH - 1] && greatest <= self.high.0[DEPTH - 1]
    }

    /// The least and the greatest value that is not a marker, if any value was added. Neither is −0.
    pub fn valid_range(&self, stakes: Stakes) -> Option<(f64, f64)> {
        let counts = (0..DEPTH).flat_map(|n_low| (0..DEPTH).map(move |n_high| (n_low, n_high)));
        let range = |(n_low, n_high): (usize, usize)| (-self.low.0[n_low], self.high.0[n_high]);
        let possible = counts.filter(|&(n_low, n_high)| {
            let (least, greatest) = range((n_low, n_high));
            least <= greatest
                && self.low.starts_with_markers(n_low, greatest - least, stakes)
                && self.high.starts_with_markers(n_high, greatest - least, stakes)
        });
        let (least, greatest) = range(possible.max_by_key(|(n_low, n_high)| n_low + n_high)?);
        Some((least + 0.0, greatest + 0.0))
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

    /// Whether the first `n` values are markers, if the valid values lie within `span` of each other.
    fn starts_with_markers(&self, n: usize, span: f64, stakes: Stakes) -> bool {
        let Some(&nearest) = self.0[..n].last() else { return true };
        let (size, gap) = (nearest.abs(), nearest - self.0[n]);
        let has_nines = self.0[..n].iter().copied().any(is_run_of_nines);
        let is_far = match (stakes, has_nines) {
            (Stakes::Low, true) => gap > span || gap >= MIN_DISTANCE.into(),
            (Stakes::Low, false) | (Stakes::High, true) => gap > span,
            (Stakes::High, false) => {
                gap > f64::from(MIN_DOUBTFUL_GAP) * span
                    && (span > 0.0 || size >= MIN_LONE_MARKER.into())
            }
        };
        is_far && size.max(gap) >= MIN_DISTANCE.into()
    }
}

/// Whether the whole part is one of 99, 999 and so on, as in −9999 and 999.9.
fn is_run_of_nines(value: f64) -> bool {
    let mut powers = (2..=MAX_NINES).map(|n_digits| f64::from(10u32.pow(n_digits)));
    powers.any(|power| (power - 1.0..power).contains(&value.abs()))
}
