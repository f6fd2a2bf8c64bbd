//! Finds the range for a relative bound, and notices when a fill value seems to set it.

use std::fmt::{Display, LowerExp};

use anyhow::Result;
use warpfuse::value_range;

use crate::element::Number;

/// Fills such as −999, −1e10 and 1e20 are at least this far from zero.
const MIN_FILL: f64 = 999.0;
/// A value seems to be a fill if it makes the range this many times wider.
const MIN_WIDENING: f64 = 20.0;
/// Beside one other value, as in a mask, only a value this large does.
const MIN_LONE_FILL: f64 = 1e9;

/// What has been seen of an array's finite values, other than its declared fill.
pub struct RangeScan {
    fill: Option<f64>,
    /// The top of the range, and the top of its negation.
    high: End,
    low: End,
}

/// The greatest value, and the greatest below it. The second is kept only if the first is large.
#[derive(Clone, Copy)]
struct End {
    greatest: f64,
    next: f64,
}

impl RangeScan {
    pub fn new(fill: Option<f64>) -> Self {
        let empty = End { greatest: f64::NEG_INFINITY, next: f64::NEG_INFINITY };
        Self { fill, high: empty, low: empty }
    }

    pub fn add<T: Number>(&mut self, values: &[T]) -> Result<()> {
        let Some(range) = value_range(values, self.fill)? else { return Ok(()) };
        for (end, sign) in [(&mut self.high, 1.0), (&mut self.low, -1.0)] {
            let top = |(min, max): (f64, f64)| (sign * min).max(sign * max);
            let greatest = top(range);
            end.add(greatest);
            if greatest == end.greatest && greatest >= MIN_FILL {
                // The declared fill counts here. If it lies beyond this end, nothing is suspected.
                let others = value_range(values, Some(sign * greatest))?;
                end.next = others.map_or(end.next, |others| top(others).max(end.next));
            }
        }
        Ok(())
    }

    /// The least and the greatest value, if there are any.
    pub fn range(&self) -> Option<(f64, f64)> {
        Some((-self.low.greatest, self.high.greatest)).filter(|(min, max)| min <= max)
    }

    /// A warning, if an end of the range of these values of `T` seems to be a fill.
    pub fn warning<T: Number>(&self) -> Option<String> {
        let (fill, (min, max)) = self.suspect()?;
        // The shortest text that reads back as the same value of `T`.
        let text = |value: f64| match size_of::<T>() {
            8 => shortest(value),
            _ => shortest(value as f32),
        };
        let [fill, min, max] = [fill, min, max].map(text);
        Some(format!(
            "{fill} sets the range of the relative bound, but the other values lie from {min} to \
             {max}; if it marks missing data, pass --fill {fill}"
        ))
    }

    /// The value that seems to be a fill, and the range without it.
    fn suspect(&self) -> Option<(f64, (f64, f64))> {
        let (min, max) = self.range()?;
        let ends = [(max, (min, self.high.next)), (min, (-self.low.next, max))];
        let large = ends.into_iter().zip([max, -min]).filter(|&(_, size)| size >= MIN_FILL);
        let suspects = large.filter(|&((_, (rest_min, rest_max)), size)| {
            let rest = rest_max - rest_min;
            (rest > 0.0 || rest == 0.0 && size >= MIN_LONE_FILL) && rest * MIN_WIDENING < max - min
        });
        suspects.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(suspect, _)| suspect)
    }
}

fn shortest(value: impl Display + LowerExp) -> String {
    let (plain, scientific) = (value.to_string(), format!("{value:e}"));
    if scientific.len() < plain.len() { scientific } else { plain }
}

impl End {
    fn add(&mut self, value: f64) {
        if value != self.greatest {
            self.next = self.next.max(self.greatest.min(value));
            self.greatest = self.greatest.max(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The suspect, which must be the same however the values are cut.
    fn suspect(values: &[f64], fill: Option<f64>) -> Option<f64> {
        let [whole, rest @ ..] = [values.len(), 1, 2, 3].map(|len| {
            let mut scan = RangeScan::new(fill);
            values.chunks(len).for_each(|chunk| scan.add(chunk).unwrap());
            scan.suspect().map(|(fill, _)| fill)
        });
        assert_eq!(rest, [whole; 3]);
        whole
    }

    #[test]
    fn a_far_end_is_a_suspect_unless_it_is_declared() {
        for fill in [1e20, -1e10, 9.96921e36, -9999.0, -999.0, f64::MAX, f64::MIN] {
            let values = [fill, 3.0, f64::NAN, -2.0, fill, fill, 30.0];
            assert_eq!(suspect(&values, None), Some(fill));
            assert_eq!(suspect(&values, Some(fill * 0.999)), Some(fill));
            assert_eq!(suspect(&values, Some(fill)), None);
        }
        assert_eq!(suspect(&[1000.0, -999.0, 1030.0], None), Some(-999.0));
        assert_eq!(suspect(&[1.0, 1e20, 1.0], None), Some(1e20));
    }

    #[test]
    fn ordinary_data_has_no_suspect() {
        let fields: [&[f64]; 5] =
            [&[1e20; 3], &[0.0, 1000.0, 0.0], &[-8e3, 40.0, 6e3], &[0.0, 1e-6, 1.0], &[f64::NAN]];
        assert!(fields.iter().all(|values| suspect(values, None).is_none()));
    }
}
