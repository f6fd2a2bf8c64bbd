//! Chooses how floats become integers: as decimals (ALP), split into a few common high parts and
//! the rest (ALP-RD), or as their bits. Those that were widened from `f32` are first narrowed
//! again.

use warpfuse_plan::column::encode::{Floats, INDEX_BITS, Steps, Window};
use warpfuse_plan::column::{Type, alp};

use super::{Choice, Chunks, integers, right_bits};
use crate::column::encode::chunk::{digits_of_f32, digits_of_f64, narrowed};

/// A split has two inputs to decode, so it must save this much on each row.
const SPLIT_HANDICAP_BITS: f64 = 0.25;

pub(super) fn best(chunks: Chunks, steps: Steps) -> Choice {
    let values = chunks.some_values(256);
    let is_narrow = steps.ty == Type::F64 && were_widened(&values);
    let tried = |steps: Steps| {
        let mut converted = chunks.clone();
        converted.all.iter_mut().for_each(|chunk| chunk.make_integers(&steps, |_, _| {}));
        let choice = integers(converted, steps);
        let extra_bits = match right_bits(&steps) {
            0.0 => 0.0,
            right_bits => right_bits + SPLIT_HANDICAP_BITS,
        };
        Choice { bits_per_row: choice.bits_per_row + extra_bits, ..choice }
    };
    let as_decimals = |steps: Steps, values: &[u64]| {
        let (floats, is_clear) = decimals(steps.float_type(), values)?;
        Some((tried(Steps { floats: Some(floats), ..steps }), is_clear))
    };

    // Whole numbers and halves are decimals that would also narrow, to no gain.
    let mut found = as_decimals(steps, &values);
    if let Some((choice, true)) = found {
        return choice;
    }
    let steps = Steps { narrows: is_narrow, ..steps };
    if is_narrow {
        let singles =
            as_decimals(steps, &Vec::from_iter(values.iter().map(|&bits| narrowed(bits).0)));
        found = found.into_iter().chain(singles).reduce(|a, b| (a.0.or(b.0), false));
    }
    let mut best = tried(Steps { floats: Some(Floats::Bits), ..steps });
    let right_bits = steps.float_type().bits() as u8 - 16;
    best = found.map_or(best, |(decimals, _)| decimals.or(best));
    if right_bits > 0 && best.bits_per_row > f64::from(right_bits) {
        let floats = Floats::Split { right_bits: best_split(&chunks, steps, right_bits) };
        best = best.or(tried(Steps { floats: Some(floats), ..steps }));
    }
    best
}

/// Whether some `f64` are nearly all `f32`, or are many `f32` and one marker, which costs little as
/// an exception.
fn were_widened(values: &[u64]) -> bool {
    let (mut narrow, mut wide): (Vec<u64>, Vec<u64>) =
        values.iter().partition(|&&bits| narrowed(bits).1);
    if 32 * wide.len() < values.len() {
        return values.iter().any(|&bits| bits != values[0]);
    }
    wide.dedup();
    narrow.sort_unstable();
    narrow.dedup();
    wide.len() == 1 && 4 * narrow.len() >= values.len()
}

/// The number of low bits, at least `fewest`, to pack as they are. Each further low bit leaves
/// fewer distinct high parts to number, and this is the first split at which the two together take
/// the fewest bits.
fn best_split(chunks: &Chunks, steps: Steps, fewest: u8) -> u8 {
    let bits_of = |bits| if steps.narrows { narrowed(bits).0 } else { bits };
    let mut highest =
        Vec::from_iter(chunks.some_values(512).into_iter().map(|bits| bits_of(bits) >> fewest));
    highest.sort_unstable();
    let cost = |dropped: u8| {
        let n_parts = highest.chunk_by(|a, b| a >> dropped == b >> dropped).count();
        u32::from(dropped) + Window::spanning(0, n_parts.saturating_sub(1) as u64).width
    };
    // High parts that are all different would only look cheap because the sample is small.
    let is_sound = |&dropped: &u8| cost(dropped) - u32::from(dropped) <= 8;
    fewest + (0..16).filter(is_sound).min_by_key(|&dropped| cost(dropped)).unwrap_or(0)
}

/// The best exponents, or `None` if the floats are not decimals. The flag says that they are so
/// clearly decimals that nothing else need be tried. Every pair of exponents is tried on a few
/// values, and the best 16 on all.
fn decimals(ty: Type, values: &[u64]) -> Option<(Floats, bool)> {
    let most = [(Type::F32, 10), (Type::F64, 18)].into_iter().find(|it| it.0 == ty)?.1;
    let n_spare = u64::BITS - ty.bits();
    let measure = |(e, f): (u8, u8), step: usize| {
        let (factors, mut n_inexact) = (alp::encoding_factors(ty, e, f), 0);
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        for &bits in values.iter().step_by(step) {
            match if ty == Type::F32 {
                digits_of_f32(bits, factors)
            } else {
                digits_of_f64(bits, factors)
            } {
                (digits, true) => {
                    let digits = (digits << n_spare) as i64 >> n_spare;
                    (least, greatest) = (least.min(digits), greatest.max(digits));
                }
                (_, false) => n_inexact += 1,
            }
        }
        let width =
            if least > greatest { 0 } else { Window::spanning(0, greatest.abs_diff(least)).width };
        let n_bits = values.len().div_ceil(step) * width as usize
            + n_inexact * (ty.bits() + INDEX_BITS) as usize;
        (n_bits, n_inexact, width)
    };
    let mut pairs = Vec::from_iter((0..=most).flat_map(|e| (0..=e).map(move |f| (e, f))));
    pairs.sort_by_cached_key(|&pair| measure(pair, (values.len() / 24) | 1).0);
    let (e, f) = pairs.into_iter().take(16).min_by_key(|&pair| measure(pair, 1).0)?;
    let (n_bits, n_inexact, width) = measure((e, f), 1);
    let is_clear = 32 * n_inexact <= values.len() && 2 * width <= ty.bits();
    let may_win =
        n_bits < values.len() * (ty.bits() as usize - 8) || 32 * n_inexact <= values.len();
    may_win.then_some((Floats::Decimals { e, f }, is_clear))
}
