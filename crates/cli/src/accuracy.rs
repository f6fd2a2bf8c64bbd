//! Measures decoded values against their originals, with no slack for rounding.

use bytemuck::bytes_of;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{element::Number, report::Report};

const CHUNK_VALUES: usize = 1 << 16;

/// The errors seen so far. The result does not depend on the number of threads.
#[derive(Clone, Debug)]
pub struct Accuracy {
    bound: f64,
    fills: Vec<f64>,
    /// The range of the valid originals. Those outside it are markers of missing data.
    range: (f64, f64),
    /// The largest error among the valid values, rounded up.
    max_error: f64,
    /// The values that are out of bound, or that had to keep their bits and did not.
    n_violations: u64,
    /// The position of the first of those.
    first_violation: Option<usize>,
    n_measured: u64,
    /// The sums of the signed errors and of their squares. Their unit is `max_error`, in which they
    /// neither overflow nor underflow.
    sum: f64,
    sum_squares: f64,
}

impl Accuracy {
    /// Checks an absolute bound. Under a bound of 0, every value must keep its bits. The errors are
    /// summarised over `range`, which is the `value_range` of the originals.
    pub fn new(bound: f64, fills: &[f64], range: Option<(f64, f64)>) -> Self {
        Self {
            bound,
            fills: fills.to_vec(),
            range: range.unwrap_or_default(),
            max_error: 0.0,
            n_violations: 0,
            first_violation: None,
            n_measured: 0,
            sum: 0.0,
            sum_squares: 0.0,
        }
    }

    /// Takes in consecutive values, of which the first is at position `first`.
    pub fn add<T: Number>(&mut self, first: usize, original: &[T], decoded: &[T]) {
        let chunks = original.par_chunks(CHUNK_VALUES).zip(decoded.par_chunks(CHUNK_VALUES));
        let parts: Vec<Self> = chunks
            .enumerate()
            .map(|(chunk_idx, (original, decoded))| {
                let mut part = Self::new(self.bound, &self.fills, Some(self.range));
                for (i, (&original, &decoded)) in original.iter().zip(decoded).enumerate() {
                    if !part.measure(original, decoded) {
                        part.n_violations += 1;
                        part.first_violation.get_or_insert(first + chunk_idx * CHUNK_VALUES + i);
                    }
                }
                part
            })
            .collect();
        parts.iter().for_each(|part| self.merge(part));
    }

    /// The findings of several arrays as one.
    pub fn pooled(parts: &[Self]) -> Self {
        let mut all = Self::new(0.0, &[], None);
        parts.iter().for_each(|part| all.merge(part));
        all
    }

    /// The JSON of the findings that mean something for [pooled](Self::pooled) arrays too.
    pub fn json(&self) -> Value {
        json!({
            "max_error": self.max_error,
            "mean_error": self.mean_error(),
            "rms_error": self.rms_error(),
            "violations": self.n_violations,
            "ok": self.n_violations == 0,
        })
    }

    /// Whether an original is neither a fill nor a marker, and is finite.
    pub fn is_valid(&self, value: f64) -> bool {
        (self.range.0..=self.range.1).contains(&value) && !self.fills.contains(&value)
    }

    pub fn n_violations(&self) -> u64 {
        self.n_violations
    }

    /// Adds the findings to a report, and fails it if any value broke the promise.
    pub fn report(&self, report: &mut Report) {
        report.extend(self.json());
        report.extend(json!({ "psnr_db": self.psnr() }));
        report.line("max error", format_args!("{:.5e}", self.max_error));
        report.line("mean error", format_args!("{:.5e}", self.mean_error()));
        report.line("RMS error", format_args!("{:.5e}", self.rms_error()));
        if let Some(psnr) = self.psnr() {
            report.line("PSNR", format_args!("{psnr:.2} dB"));
        }
        report.line("violations", self.n_violations);
        report.failure = self.first_violation.map(|first| {
            let n_violations = self.n_violations;
            format!("the bound is broken, first at position {first}; violations: {n_violations}")
        });
    }

    /// The mean of decoded minus original, which is the bias.
    fn mean_error(&self) -> f64 {
        self.sum / self.n_measured.max(1) as f64 * self.max_error
    }

    fn rms_error(&self) -> f64 {
        (self.sum_squares / self.n_measured.max(1) as f64).sqrt() * self.max_error
    }

    /// The range over the root mean square error, in decibels, if that is finite.
    fn psnr(&self) -> Option<f64> {
        let half_range = self.range.1 / 2.0 - self.range.0 / 2.0;
        Some(20.0 * (half_range / self.rms_error() * 2.0).log10()).filter(|psnr| psnr.is_finite())
    }

    /// Adds to the sums ones whose unit is `max_error`, which is the largest of their errors.
    fn add_sums(&mut self, max_error: f64, sum: f64, sum_squares: f64) {
        if max_error > self.max_error {
            let shrink = self.max_error / max_error;
            self.sum = self.sum * shrink + sum;
            self.sum_squares = self.sum_squares * shrink * shrink + sum_squares;
            self.max_error = max_error;
        } else if self.max_error > 0.0 {
            let shrink = max_error / self.max_error;
            self.sum += sum * shrink;
            self.sum_squares += sum_squares * shrink * shrink;
        }
    }

    /// Records one value's error, and says whether it is allowed.
    fn measure<T: Number>(&mut self, original: T, decoded: T) -> bool {
        let same_bits = || bytes_of(&original) == bytes_of(&decoded);
        let value: f64 = original.to_f64();
        if !value.is_finite() || self.fills.contains(&value) {
            return same_bits();
        }
        let error = distance_rounded_up(value, decoded.to_f64());
        if self.is_valid(value) {
            self.add_sums(error, (decoded.to_f64() - value).signum(), 1.0);
            self.n_measured += 1;
        }
        let is_near = error <= self.bound && !self.fills.contains(&decoded.to_f64());
        if self.bound > 0.0 { is_near } else { same_bits() }
    }

    fn merge(&mut self, part: &Self) {
        self.add_sums(part.max_error, part.sum, part.sum_squares);
        self.n_violations += part.n_violations;
        self.first_violation = self.first_violation.into_iter().chain(part.first_violation).min();
        self.n_measured += part.n_measured;
    }
}

/// The least `f64` that is not below `|a − b|` in exact arithmetic, or infinity if `b` is NaN. So it
/// is within a bound exactly when the true distance is.
fn distance_rounded_up(a: f64, b: f64) -> f64 {
    let rounded = a - b;
    // Dekker's two-sum gives what the subtraction lost, exactly, if it starts from the larger term.
    let lost = if a.abs() >= b.abs() { (a - rounded) - b } else { a - (rounded + b) };
    if rounded.is_nan() {
        f64::INFINITY
    } else if lost != 0.0 && (lost < 0.0) == (rounded < 0.0) {
        rounded.abs().next_up()
    } else {
        rounded.abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds<T: Number>(bound: f64, fill: Option<f64>, original: T, decoded: T) -> bool {
        let mut accuracy = Accuracy::new(bound, fill.as_slice(), None);
        accuracy.add(0, &[original], &[decoded]);
        accuracy.n_violations == 0
    }

    #[test]
    fn an_excess_that_subtraction_rounds_away_still_counts() {
        for sign in [1.0f32, -1.0] {
            for (small, within) in [(-1e-30, false), (0.0, true), (1e-30, true)] {
                assert_eq!(holds(1.0, None, sign, sign * small), within);
                assert_eq!(holds(1.0, None, sign * small, sign), within);
            }
        }
        assert!(!holds(f64::MAX, None, f64::MAX, -f64::MAX));
    }

    #[test]
    fn special_values_must_keep_their_bits() {
        let payload = f32::from_bits(0x7fc0_1234);
        assert!(holds(1.0, None, payload, payload));
        assert!(!holds(1.0, None, payload, f32::NAN));
        assert!(!holds(1.0, None, 0.5, f32::NAN));
        assert!(!holds(1.0, None, f64::INFINITY, f64::MAX));
        assert!(!holds(1.0, Some(-9.0), -9.0, -9.5));
        assert!(!holds(1.0, Some(-9.0), -9.5, -9.0));
        assert!(holds(1.0, None, -0.0, 0.0));
        assert!(!holds(0.0, None, -0.0, 0.0));
    }

    #[test]
    fn the_mean_and_the_rms_error_are_right_at_any_magnitude() {
        for unit in [1.0, 1e-200, 1e200] {
            let mut accuracy = Accuracy::new(1e300, &[], Some((0.0, 0.0)));
            accuracy.add(0, &[0.0, 0.0, f64::NAN], &[0.0, unit, f64::NAN]);
            accuracy.add(3, &[0.0, 0.0], &[-7.0 * unit, 0.0]);
            assert!((accuracy.mean_error() / unit + 1.5).abs() < 1e-12);
            assert!((accuracy.rms_error() / unit - 12.5f64.sqrt()).abs() < 1e-12);
        }
    }

    #[test]
    fn psnr_is_range_over_rms_error_at_any_magnitude() {
        for unit in [1.0, 1e-200, 1e200] {
            let mut accuracy = Accuracy::new(2.0 * unit, &[], Some((0.0, 100.0 * unit)));
            accuracy.add(0, &[0.0, 100.0 * unit, -1e300], &[unit, 99.0 * unit, -1e300]);
            assert!((accuracy.psnr().unwrap() - 40.0).abs() < 1e-9);
        }
    }
}
