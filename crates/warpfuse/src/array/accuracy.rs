//! Measures decoded values against their originals, with no slack for rounding.

use bytemuck::bytes_of;
use rayon::prelude::*;
use warpfuse_cpu::in_default_float_mode;
use warpfuse_plan::Fills;

use crate::{Element, Options, Result, error::invalid, threads, value_range};

const CHUNK_VALUES: usize = 1 << 16;

/// How far decoded values are from their originals. It does not depend on the number of threads.
///
/// The errors are those of the valid values, which leaves out NaN, infinities, fills and markers.
#[derive(Clone, Debug, Default)]
pub struct Accuracy {
    promise: Promise,
    max_error: f64,
    max_pointwise_error: f64,
    n_violations: u64,
    first_violation: Option<usize>,
    n_measured: u64,
    /// The sums of the signed errors and of their squares. Their unit is `max_error`, in which they
    /// neither overflow nor underflow.
    sum: f64,
    sum_squares: f64,
}

/// What must hold of each decoded value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Promise {
    /// The absolute bound. If it and `pointwise` are both 0, every value must keep its bits.
    pub bound: f64,
    /// The fraction of its magnitude by which a value may be off, if that is more than `bound`.
    pub pointwise: f64,
    pub fills: Vec<f64>,
    /// The range of the valid originals. Those outside it are markers of missing data.
    pub range: (f64, f64),
    /// Originals that must come back equal, though they are not fills.
    pub exact: Vec<f64>,
    /// A range that no value may leave.
    pub limits: Option<(f64, f64)>,
}

impl Accuracy {
    /// Checks what came back from a frame against the bound and the fills of its `options`.
    ///
    /// # Errors
    /// If the options are invalid, or the two slices differ in length.
    pub fn of<T: Element>(original: &[T], decoded: &[T], options: &Options) -> Result<Self> {
        if original.len() != decoded.len() {
            return Err(invalid(format!(
                "{} values came back of {}",
                decoded.len(),
                original.len()
            )));
        }
        let fills =
            in_default_float_mode(|| Fills::of(T::DTYPE, options.fills()))?.values(T::DTYPE);
        let range = value_range(original, fills.clone())?;
        let bound = in_default_float_mode(|| options.bound().resolve(options.range().or(range)));
        let (pointwise, range) = (options.bound().pointwise(), range.unwrap_or_default());
        let promise = Promise { bound, pointwise, fills, range, ..<_>::default() };
        let mut accuracy = Self::new(promise);
        accuracy.add(0, original, decoded).map(|()| accuracy)
    }

    /// Combines the results of several arrays into one.
    pub fn pooled(parts: &[Self]) -> Self {
        let mut all = Self::default();
        in_default_float_mode(|| parts.iter().for_each(|part| all.merge(part)));
        all
    }

    /// The absolute bound that the values were held to.
    pub fn bound(&self) -> f64 {
        self.promise.bound
    }

    /// Whether an original is finite, and is neither a fill nor a marker.
    pub fn is_valid(&self, value: f64) -> bool {
        let Promise { range, fills, .. } = &self.promise;
        (range.0..=range.1).contains(&value) && !fills.contains(&value)
    }

    /// How many values are out of bound, became a fill, or had to come back exactly and did not.
    pub fn n_violations(&self) -> u64 {
        self.n_violations
    }

    /// The position of the first [violation](Self::n_violations).
    pub fn first_violation(&self) -> Option<usize> {
        self.first_violation
    }

    /// The largest error, rounded up.
    pub fn max_error(&self) -> f64 {
        self.max_error
    }

    /// The largest error as a fraction of its value's magnitude, among values that are not 0.
    pub fn max_pointwise_error(&self) -> f64 {
        self.max_pointwise_error
    }

    /// The mean of decoded minus original, which is the bias.
    pub fn mean_error(&self) -> f64 {
        self.sum / self.n_measured.max(1) as f64 * self.max_error
    }

    /// The root of the mean square error.
    pub fn rms_error(&self) -> f64 {
        (self.sum_squares / self.n_measured.max(1) as f64).sqrt() * self.max_error
    }

    /// The range of the valid values over the RMS error, in decibels, if that is finite.
    pub fn psnr(&self) -> Option<f64> {
        let half_range = self.promise.range.1 / 2.0 - self.promise.range.0 / 2.0;
        Some(20.0 * (half_range / self.rms_error() * 2.0).log10()).filter(|psnr| psnr.is_finite())
    }

    pub(crate) fn new(promise: Promise) -> Self {
        Self { promise, ..Self::default() }
    }

    /// Takes in consecutive values, of which the first is at position `first`.
    pub(crate) fn add<T: Element>(&mut self, first: usize, from: &[T], to: &[T]) -> Result<()> {
        let measure = |(chunk_idx, (original, decoded)): (usize, (&[T], &[T]))| {
            let mut part = Self::new(self.promise.clone());
            for (i, (&original, &decoded)) in original.iter().zip(decoded).enumerate() {
                if !part.measure(original, decoded) {
                    part.n_violations += 1;
                    part.first_violation.get_or_insert(first + chunk_idx * CHUNK_VALUES + i);
                }
            }
            part
        };
        let chunks = from.par_chunks(CHUNK_VALUES).zip(to.par_chunks(CHUNK_VALUES)).enumerate();
        let parts = chunks.map(|chunk| in_default_float_mode(|| measure(chunk)));
        let parts: Vec<Self> = threads::install(|| Ok(parts.collect()))?;
        in_default_float_mode(|| parts.iter().for_each(|part| self.merge(part)));
        Ok(())
    }

    /// Takes in the sums of some more errors. Their unit is `max_error`, the largest of those
    /// errors.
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
    fn measure<T: Element>(&mut self, original: T, decoded: T) -> bool {
        let same_bits = || bytes_of(&original) == bytes_of(&decoded);
        let (value, found) = (to_f64(original), to_f64(decoded));
        if !value.is_finite() || self.promise.fills.contains(&value) {
            return same_bits();
        }
        let (error, sign) = match T::DTYPE.is_integer() {
            true => integer_error(original, decoded),
            false => (distance_rounded_up(value, found), (found - value).signum()),
        };
        if self.is_valid(value) {
            self.add_sums(error, sign, 1.0);
            if value != 0.0 && error > self.max_pointwise_error * value.abs() {
                self.max_pointwise_error = error / value.abs();
            }
            self.n_measured += 1;
        }
        let Promise { bound, pointwise, fills, exact, limits, .. } = &self.promise;
        let is_near = if exact.contains(&value) {
            error == 0.0
        } else {
            self.promise.allows(value, found, error)
        };
        let is_inside = limits.is_none_or(|(min, max)| (min..=max).contains(&found));
        let is_lossy = *bound > 0.0 || *pointwise > 0.0;
        if is_lossy { is_near && is_inside && !fills.contains(&found) } else { same_bits() }
    }

    fn merge(&mut self, part: &Self) {
        self.add_sums(part.max_error, part.sum, part.sum_squares);
        self.max_pointwise_error = self.max_pointwise_error.max(part.max_pointwise_error);
        self.n_violations += part.n_violations;
        self.first_violation = self.first_violation.into_iter().chain(part.first_violation).min();
        self.n_measured += part.n_measured;
    }
}

impl Promise {
    /// Whether a finite `value` may come back as `found`, which is `error` away.
    fn allows(&self, value: f64, found: f64, error: f64) -> bool {
        if self.pointwise == 0.0 {
            return error <= self.bound;
        }
        // `mul_add` rounds only once, so its result has the sign of the exact
        // `fraction × |value| − error`. Small values are scaled up first, so that this difference
        // cannot underflow to 0.
        let scale = if value.abs() < 1.0 { 2f64.powi(600) } else { 1.0 };
        let is_within = self.pointwise.mul_add(value.abs() * scale, -error * scale) >= 0.0;
        let keeps_sign = found == 0.0 || value != 0.0 && (value < 0.0) == (found < 0.0);
        keeps_sign && (is_within || error <= self.bound)
    }
}

/// The value as an `f64`, which is exact for all but the 64-bit integers.
pub(crate) fn to_f64<T: Element>(value: T) -> f64 {
    T::DTYPE.value_of(bits_of(value))
}

fn bits_of<T: Element>(value: T) -> u64 {
    let mut bits = [0; 8];
    bits[..size_of::<T>()].copy_from_slice(bytes_of(&value));
    u64::from_le_bytes(bits)
}

/// The distance between two integers, rounded up, and the sign of the second less the first.
fn integer_error<T: Element>(original: T, decoded: T) -> (f64, f64) {
    let error = T::DTYPE.integer_of(bits_of(decoded)) - T::DTYPE.integer_of(bits_of(original));
    let rounded = error.unsigned_abs() as u64 as f64;
    let is_below = (rounded as u64) < error.unsigned_abs() as u64;
    (if is_below { rounded.next_up() } else { rounded }, if error < 0 { -1.0 } else { 1.0 })
}

/// The least `f64` that is not below `|a − b|` in exact arithmetic, or infinity if `b` is NaN. So
/// it is within a bound exactly when the true distance is.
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

    fn holds<T: Element>(bound: f64, fill: Option<f64>, original: T, decoded: T) -> bool {
        let options = fill.into_iter().fold(within(bound), Options::with_fill);
        Accuracy::of(&[original], &[decoded], &options).unwrap().n_violations == 0
    }

    fn within(bound: f64) -> Options {
        Options::new(crate::Bound::Absolute(bound))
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
            let decoded = [0.0, unit, -7.0 * unit, 0.0, f64::NAN];
            let original = [0.0, 0.0, 0.0, 0.0, f64::NAN];
            let accuracy = Accuracy::of(&original, &decoded, &within(1e300)).unwrap();
            assert!((accuracy.mean_error() / unit + 1.5).abs() < 1e-12);
            assert!((accuracy.rms_error() / unit - 12.5f64.sqrt()).abs() < 1e-12);
        }
    }

    #[test]
    fn psnr_is_range_over_rms_error_at_any_magnitude() {
        for unit in [1.0, 1e-200, 1e200] {
            let mut accuracy =
                Accuracy::new(Promise { range: (0.0, 100.0 * unit), ..<_>::default() });
            accuracy.add(0, &[0.0, 100.0 * unit, -1e300], &[unit, 99.0 * unit, -1e300]).unwrap();
            assert!((accuracy.psnr().unwrap() - 40.0).abs() < 1e-9);
        }
    }
}
