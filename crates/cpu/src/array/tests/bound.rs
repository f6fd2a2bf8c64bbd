//! The bound holds in exact arithmetic, and compressing decoded values changes nothing unless
//! the coder is `max`.

use std::iter::zip;

use fastrand::Rng;
use warpfuse_plan::{Bound, DType, Frame, Guarantee, Tolerance};

use super::{
    absolute, assert_same,
    case::Case,
    decode, descriptor, encode, m_and_x, nearest,
    reference::{Grid, Steps},
    sign_bit,
};

/// Whether `|a − b| ≤ bound`, with the subtraction's rounding error taken into account.
fn is_within(a: f64, b: f64, bound: f64) -> bool {
    let (large, small) = if a.abs() >= b.abs() { (a, -b) } else { (-b, a) };
    let rounded = large + small;
    let lost = small - (rounded - large);
    rounded.abs() < bound || rounded.abs() == bound && lost * rounded.signum() <= 0.0
}

/// Whether `|x − y| ≤ fraction × |x|`, for a fraction of at most a half. The difference is then exact.
fn is_within_fraction(x: f64, y: f64, fraction: f64) -> bool {
    let scale = if x.abs() < 1.0 { 2f64.powi(200) } else { 1.0 };
    fraction.min(0.5).mul_add(scale * x.abs(), -scale * (x - y).abs()) >= 0.0
}

/// Checks both promises for the frame of `values`, and returns what it decodes to.
pub fn check(frame: &[u8], values: &[u64], is_padded: bool, context: &str) -> Vec<u64> {
    let header = Frame::parse(frame).unwrap().header().clone();
    let (dtype, decoded) = (header.descriptor.spec().dtype(), decode(frame).unwrap());
    let Guarantee { bound, pointwise, fills, extremes } = header.guarantee;
    let fill_bits = fills;
    let is_near = |before: u64, after: u64| {
        let [x, y] = [before, after].map(|value| dtype.value_of(value));
        match dtype.is_integer() {
            true => (dtype.integer_of(before) - dtype.integer_of(after)).abs() <= bound as i128,
            false => {
                is_within(x, y, bound) && (pointwise == 0.0 || x * y >= 0.0)
                    || is_within_fraction(x, y, pointwise)
            }
        }
    };
    let (fills, ends) = (fills.values(dtype), extremes.map(|ends| ends.map(|x| dtype.value_of(x))));
    for (&before, &after) in zip(values, &decoded) {
        let [x, y] = [before, after].map(|value| dtype.value_of(value));
        // An `f64` cannot tell all the 64-bit integers apart.
        let is_fill = |bits, value| {
            if dtype.is_integer() { fill_bits.contains(&bits) } else { fills.contains(&value) }
        };
        let is_lossless = bound == 0.0 && pointwise == 0.0;
        let holds = match ends {
            _ if !x.is_finite() || is_fill(before, x) || is_lossless => before == after,
            _ if dtype.is_integer() && x.abs() >= 2f64.powi(53) => {
                is_near(before, after) && !is_fill(after, y)
            }
            _ if is_padded && x == 0.0 => y == 0.0,
            Some([least, greatest]) if x <= least || x >= greatest => x == y,
            Some([least, greatest]) if y < least || y > greatest => false,
            _ => is_near(before, after) && !is_fill(after, y),
        };
        assert!(holds, "{x:?} came back as {y:?}: {context}");
    }
    if header.descriptor.spec().predictor().is_transform() {
        return decoded;
    }
    let asked = Bound::Pointwise { fraction: pointwise, absolute: bound };
    let tolerance = Tolerance::new(dtype, asked, &fills).unwrap();
    let tolerance = if extremes.is_some() { tolerance.with_exact_extremes() } else { tolerance };
    let tolerance = if is_padded { tolerance.with_padding() } else { tolerance };
    let second = encode(&header.descriptor, &tolerance, &decoded);
    let again = decode(&second).unwrap();
    if Frame::parse(&second).unwrap().header().guarantee.extremes == extremes {
        assert_same(&again, &decoded, &format!("second generation, {context}"));
    }
    // Where decoding has merged distinct values, others may be taken for markers. An old extreme can
    // then move to its point on the grid, which is still within the bound of its original.
    for ((&before, &after), &later) in zip(zip(values, &decoded), &again) {
        let [x, z] = [before, later].map(|value| dtype.value_of(value));
        assert!(later == after || is_near(before, later), "{x:?} drifted to {z:?}: {context}");
    }
    decoded
}

/// Also checks that each finite value lands on the grid, so that none was saved by being kept raw.
fn check_on_grid(dtype: DType, bound: f64, values: &[u64]) {
    let context = format!("{dtype} at {bound:e}");
    let descriptor = descriptor(&format!("{dtype}/lorenzo1d/fast/1"), &[values.len()]);
    let decoded =
        check(&encode(&descriptor, &absolute(dtype, bound), values), values, false, &context);
    let grid = Grid::new(dtype, bound);
    let point = |&x: &u64| if grid.is_finite(x) { grid.value(grid.code(x)) } else { x };
    assert_same(&decoded, &values.iter().map(point).collect::<Vec<_>>(), &context);
}

/// Bounds in every binade of the type, from below its least value to above its greatest: a power of
/// two, the bound before it, one whose step is about a power of two, and a random one.
fn bounds(rng: &mut Rng, dtype: DType) -> Vec<f64> {
    let least = (dtype.value_of(1) / 4.0).max(f64::from_bits(1));
    let powers = std::iter::successors(Some(least), |power| Some(power * 2.0));
    let powers = powers.take_while(|&power| power < 2f64.powi(m_and_x(dtype).1) * 8.0);
    let around = |p: f64| [p, p.next_down(), p * (128.0 / 127.0), p * (1.0 + rng.f64())];
    powers.flat_map(around).chain([0.0, f64::MAX]).collect()
}

/// The floats of both signs around each seam of the grid, and around points halfway between two
/// codes, where the error is greatest, in each of its ranges.
fn hard_values(rng: &mut Rng, dtype: DType, bound: f64, n_ties: usize) -> Vec<u64> {
    let (grid, max) = (Grid::new(dtype, bound), nearest(dtype, f64::INFINITY) - 1);
    let (narrow, wide) = (Steps::<f32>::new(bound), Steps::<f64>::new(bound));
    let seams = match dtype {
        DType::F32 => [0, narrow.t.to_bits().into(), narrow.c.to_bits().into(), max],
        _ => [0, wide.t.to_bits(), wide.c.to_bits(), max],
    };
    let mut codes = Vec::new();
    for pair in seams.map(|seam| grid.code(seam)).windows(2) {
        let (first, last) = (pair[0], pair[1]);
        codes.extend((first..last).take(3).chain((first..last).rev().take(3)));
        if first < last {
            codes.extend((0..n_ties).map(|_| rng.i128(first..last)));
        }
    }
    let halfway = |code| {
        let [low, high] = [code, code + 1].map(|code| dtype.value_of(grid.value(code)));
        nearest(dtype, low + (high - low) / 2.0)
    };
    let centres = codes.into_iter().map(halfway).chain(seams);
    let sizes = centres.flat_map(|centre| centre.saturating_sub(3)..=centre + 3);
    let sizes: Vec<u64> = sizes.filter(|&size| size <= max).collect();
    [0, sign_bit(dtype)].iter().flat_map(|sign| sizes.iter().map(move |size| sign | size)).collect()
}

fn sweep(dtype: DType, n_ties: usize) {
    let rng = &mut Rng::with_seed(1);
    for bound in bounds(rng, dtype) {
        check_on_grid(dtype, bound, &hard_values(rng, dtype, bound, n_ties));
    }
}

#[test]
fn f32_keeps_every_bound_on_all_ranges_and_seams() {
    sweep(DType::F32, 200);
}

#[test]
fn f64_keeps_every_bound_on_all_ranges_and_seams() {
    sweep(DType::F64, 20);
}

#[test]
fn every_f16_and_bf16_keeps_every_bound() {
    let values = Vec::from_iter(0..1 << 16);
    for dtype in [DType::F16, DType::BF16] {
        // Their steps are powers of two, so the first two bounds of each binade are the hard ones.
        for binade in bounds(&mut Rng::with_seed(1), dtype).chunks(4) {
            binade[..2].iter().for_each(|&bound| check_on_grid(dtype, bound, &values));
        }
    }
}

/// The coarse range's rounding is worst in its top binade.
#[test]
fn every_f32_around_the_end_of_the_coarse_range_keeps_the_bound() {
    for bound in [1e-3, 0.5] {
        let end = u64::from(Steps::<f32>::new(bound).t.to_bits());
        check_on_grid(DType::F32, bound, &Vec::from_iter(end - (1 << 23)..end + (1 << 16)));
    }
}

#[test]
fn random_arrays_keep_their_bound() {
    for case in (10_000..15_000).map(|seed| Case::new(seed, 12_000)) {
        check(&case.frame(), &case.values, case.tolerance.is_padded(), &case.to_string());
    }
}

#[test]
fn the_measure_of_error_is_exact() {
    assert!(is_within(1.0, 0.0, 1.0) && is_within(1.0, 1e-300, 1.0));
    assert!(!is_within(1.0, -1e-300, 1.0) && !is_within(1e-300, -1.0, 1.0));
    assert!(!is_within(f64::MAX, f64::MIN, f64::MAX) && !is_within(1.0, f64::NAN, f64::MAX));
}
