//! The bound holds in exact arithmetic, and compressing decoded values changes nothing.

use std::iter::zip;

use fastrand::Rng;
use warpfuse_plan::{Frame, Tolerance};

use super::{
    absolute, assert_same, bits, case::Case, decode, descriptor, encode, float, reference::Grid,
};
use crate::float::Float;

/// Whether `|a − b| ≤ bound`, with the subtraction's rounding error taken into account.
fn is_within(a: f64, b: f64, bound: f64) -> bool {
    let (large, small) = if a.abs() >= b.abs() { (a, -b) } else { (-b, a) };
    let rounded = large + small;
    let lost = small - (rounded - large);
    rounded.abs() < bound || rounded.abs() == bound && lost * rounded.signum() <= 0.0
}

/// Checks both promises for the frame of `values`, and returns what it decodes to.
fn check<F: Float>(frame: &[u8], values: &[F], context: &str) -> Vec<F> {
    let header = Frame::parse(frame).unwrap().header().clone();
    let decoded = decode::<F>(frame).unwrap();
    for (&before, &after) in zip(values, &decoded) {
        let is_fill = |value| header.fill_bits == Some(bits(value));
        let is_exact = !before.is_finite() || is_fill(before) || header.bound == 0.0;
        let holds = match is_exact || is_fill(after) && bits(after) != 0 {
            true => bits(before) == bits(after),
            false => is_within(before.into(), after.into(), header.bound),
        };
        assert!(holds, "{before:?} came back as {after:?}: {context}");
    }
    let fill = header.fill_bits.map(|bits| float::<F>(bits).into());
    let tolerance = Tolerance::new(F::DTYPE, absolute::<F>(header.bound).bound(), fill).unwrap();
    let again = decode::<F>(&encode(&header.descriptor, &tolerance, &decoded)).unwrap();
    assert_same(&again, &decoded, &format!("second generation, {context}"));
    decoded
}

/// Also checks that each value lands on the grid, so that none was saved by being kept raw.
fn check_on_grid<F: Float>(bound: f64, values: &[F]) {
    let context = format!("{} at {bound:e}", F::DTYPE);
    let descriptor = descriptor::<F>("lorenzo1d/fast/1", &[values.len()]);
    let decoded = check(&encode(&descriptor, &absolute::<F>(bound), values), values, &context);
    let grid = Grid::<F>::new(bound);
    let points: Vec<F> = values.iter().map(|&value| grid.value(grid.code(value))).collect();
    assert_same(&decoded, &points, &context);
}

/// Bounds in every binade of the type, from below its least value to above its greatest: a power of
/// two, the bound before it, one whose step is about a power of two, and a random one.
fn bounds<F: Float>(rng: &mut Rng) -> Vec<f64> {
    let least = (float::<F>(1).into() / 4.0).max(f64::from_bits(1));
    let powers = std::iter::successors(Some(least), |power| Some(power * 2.0));
    let powers = powers
        .take_while(|&power| power < F::from_f64(2.0).into().powi(F::MAX_EXPONENT as i32) * 8.0);
    let around = |p: f64| [p, p.next_down(), p * (128.0 / 127.0), p * (1.0 + rng.f64())];
    powers.flat_map(around).chain([0.0, f64::MAX]).collect()
}

/// The floats of both signs around each seam of the grid, and around points halfway between two
/// codes, where the error is greatest, in each of its ranges.
fn hard_values<F: Float>(rng: &mut Rng, bound: f64, n_ties: usize) -> Vec<F> {
    let grid = Grid::<F>::new(bound);
    let max = float::<F>(bits(F::INFINITY) - 1);
    let seams = [F::ZERO, grid.t, grid.c, max];
    let mut codes = Vec::new();
    for pair in seams.map(|seam| grid.code(seam)).windows(2) {
        let (first, last) = (pair[0], pair[1]);
        codes.extend((first..last).take(3).chain((first..last).rev().take(3)));
        if first < last {
            codes.extend((0..n_ties).map(|_| rng.i128(first..last)));
        }
    }
    let halfway = |code| {
        let (low, high) = (grid.value(code), grid.value(code + 1));
        low + (high - low) / F::from_f64(2.0)
    };
    let centres = codes.into_iter().map(halfway).chain(seams);
    let sizes = centres.flat_map(|centre| bits(centre).saturating_sub(3)..=bits(centre) + 3);
    let sizes: Vec<u64> = sizes.filter(|&size| size <= bits(max)).collect();
    let signs = [0, bits(F::from_f64(-0.0))];
    signs.iter().flat_map(|sign| sizes.iter().map(move |size| float(sign | size))).collect()
}

fn sweep<F: Float>(n_ties: usize) {
    let rng = &mut Rng::with_seed(1);
    for bound in bounds::<F>(rng) {
        check_on_grid(bound, &hard_values::<F>(rng, bound, n_ties));
    }
}

#[test]
fn f32_keeps_every_bound_on_all_ranges_and_seams() {
    sweep::<f32>(200);
}

#[test]
fn f64_keeps_every_bound_on_all_ranges_and_seams() {
    sweep::<f64>(20);
}

/// The coarse range's rounding is worst in its top binade.
#[test]
fn every_f32_around_the_end_of_the_coarse_range_keeps_the_bound() {
    for bound in [1e-3, 0.5] {
        let end = bits(Grid::<f32>::new(bound).t);
        check_on_grid::<f32>(bound, &Vec::from_iter((end - (1 << 23)..end + (1 << 16)).map(float)));
    }
}

#[test]
fn random_arrays_keep_their_bound() {
    fn check_case<F: Float>(case: Case<F>) {
        let frame = encode(&case.descriptor, &case.tolerance, &case.values);
        check(&frame, &case.values, &case.to_string());
    }
    for seed in 10_000..12_000 {
        check_case(Case::<f32>::new(seed, 12_000));
        check_case(Case::<f64>::new(seed, 12_000));
    }
}

#[test]
fn the_measure_of_error_is_exact() {
    assert!(is_within(1.0, 0.0, 1.0) && is_within(1.0, 1e-300, 1.0));
    assert!(!is_within(1.0, -1e-300, 1.0) && !is_within(1e-300, -1.0, 1.0));
    assert!(!is_within(f64::MAX, f64::MIN, f64::MAX) && !is_within(1.0, f64::NAN, f64::MAX));
}
