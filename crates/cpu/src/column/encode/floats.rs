//! Turns floats into integers, in the best of three ways: as decimals (ALP), split into a few common
//! high parts and the rest (ALP-RD), or as their bits.

use std::cmp::Reverse;

use warpfuse_plan::{
    Result,
    column::{Tree, Type, alp},
};

use super::{
    Encoded,
    integers::{self, Choice, Scheme, as_sequence},
    load,
    packing::patched,
    sample,
    window::{Window, min_max},
};
use crate::simd::vectorised;

/// An exception takes its index beside its value.
const INDEX_BITS: u32 = 16;
/// A split has two inputs to decode, so it must save this much on each row.
const SPLIT_HANDICAP_BITS: f64 = 0.25;

/// `bits` holds the floats' bits, zero-extended.
pub(super) fn encode(ty: Type, bits: &[i64]) -> Result<Encoded> {
    if bits.array_windows().all(|[a, b]| a == b) {
        return Tree::constant(ty, bits.len() as u64, bits.first().map_or(0, |&bits| bits as u64));
    }
    let sample = sample(bits);
    let as_bits = Choice::of(ty.unsigned(), bits, Scheme::Dict);
    let right_bits = best_split(ty, &sample);
    let left_of = |bits: &[i64]| -> Vec<i64> {
        bits.iter().map(|&bits| (bits as u64 >> right_bits) as i64).collect()
    };
    let left_bits_per_row = Choice::of(Type::U16, &left_of(&sample), Scheme::Dict).bits_per_row;
    let split_bits_per_row = f64::from(right_bits) + left_bits_per_row + SPLIT_HANDICAP_BITS;
    let exponents = Exponents::search(ty, &sample, split_bits_per_row);
    let decimals = exponents.map(|exponents| Decimals::of(exponents, bits));

    if let Some(Decimals { exponents, digits, exceptions }) = decimals {
        let choice = Choice::of(ty.signed(), &digits, Scheme::Dict);
        let exception_bits = exceptions.len() as f64 * f64::from(ty.bits() + INDEX_BITS);
        let bits_per_row = choice.bits_per_row + exception_bits / bits.len() as f64;
        if bits_per_row <= as_bits.bits_per_row.min(split_bits_per_row) {
            let tree = as_sequence(ty.signed(), &digits)
                .unwrap_or_else(|| choice.build(ty.signed(), &digits))?;
            let values: Vec<i64> = exceptions.iter().map(|&row| bits[row]).collect();
            return patched(tree.alp(exponents.e, exponents.f)?, &exceptions, |ty| {
                load(ty, &values)
            });
        }
    }
    if as_bits.bits_per_row <= split_bits_per_row {
        return as_bits.build(ty.unsigned(), bits)?.cast(ty);
    }
    let left = integers::encode(Type::U16, &left_of(bits), Scheme::Dict)?;
    let right: Vec<i64> = bits.iter().map(|&bits| bits & !(-1 << right_bits)).collect();
    Tree::alp_rd(
        left,
        integers::encode(ty.unsigned(), &right, Scheme::Unpatched)?,
        right_bits as u8,
    )
}

/// The number of low bits to pack as they are, if the commonest high parts get short codes and the
/// others are patches.
fn best_split(ty: Type, sample: &[i64]) -> u32 {
    let mut highest: Vec<u16> =
        sample.iter().map(|bits| (bits >> (ty.bits() - 16)) as u16).collect();
    highest.sort_unstable();
    let mut best = (0, f64::INFINITY);
    for dropped in 0..16 {
        let parts = highest.chunk_by(|a, b| a >> dropped == b >> dropped);
        let mut counts: Vec<usize> = parts.map(<[u16]>::len).collect();
        counts.sort_unstable_by_key(|&count| Reverse(count));
        for width in 0..=6 {
            let n_rare: usize = counts.iter().skip(1 << width).sum();
            let patch_bits = n_rare as f64 / sample.len() as f64 * f64::from(INDEX_BITS + 8);
            let right_bits = ty.bits() - 16 + dropped;
            let bits_per_row = f64::from(right_bits + width) + patch_bits;
            if bits_per_row < best.1 {
                best = (right_bits, bits_per_row);
            }
        }
    }
    best.0
}

/// Floats as `digits × 10^f × 10^-e`.
struct Decimals {
    exponents: Exponents,
    /// An exception has the digits of the row before it.
    digits: Vec<i64>,
    /// The rows that do not come back from their digits.
    exceptions: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Exponents {
    ty: Type,
    e: u8,
    f: u8,
}

/// Stands for the digits of a float that has none.
const INEXACT: i64 = i64::MIN;

impl Decimals {
    fn of(exponents: Exponents, bits: &[i64]) -> Self {
        let (mut digits, mut exceptions) = (exponents.digits(bits), Vec::new());
        let mut previous = digits.iter().copied().find(|&digits| digits != INEXACT).unwrap_or(0);
        for (row, digits) in digits.iter_mut().enumerate() {
            if *digits == INEXACT {
                exceptions.push(row);
                *digits = previous;
            }
            previous = *digits;
        }
        Self { exponents, digits, exceptions }
    }

    fn n_bits(&self) -> usize {
        let (min, max) = min_max(&self.digits);
        let width = Window::spanning(min, max).width;
        let exception_bits = self.exponents.ty.bits() + INDEX_BITS;
        self.digits.len() * width as usize + self.exceptions.len() * exception_bits as usize
    }
}

impl Exponents {
    /// Tries every pair on a few rows, and the best of those on more. Floats are taken to be no
    /// decimals if even that pair has many exceptions and does not beat `rival_bits_per_row`.
    fn search(ty: Type, sample: &[i64], rival_bits_per_row: f64) -> Option<Self> {
        let max = [(Type::F32, 10), (Type::F64, 18)].into_iter().find(|it| it.0 == ty)?.1;
        let mut pairs: Vec<Self> =
            (0..=max).flat_map(|e| (0..=e).map(move |f| Self { ty, e, f })).collect();
        let mut rows = Vec::new();
        for (n_rows, n_kept) in [(48, 12), (1024, 1)] {
            // An odd step does not fall in with a period of the data, such as x and y in turn.
            rows = sample.iter().copied().step_by((sample.len() / n_rows) | 1).collect();
            pairs.sort_by_cached_key(|&pair| Decimals::of(pair, &rows).n_bits());
            pairs.truncate(n_kept);
        }
        let best = Decimals::of(pairs[0], &rows);
        let wins = (best.n_bits() as f64) < rival_bits_per_row * rows.len() as f64;
        (wins || best.exceptions.len() <= rows.len() / 32).then_some(pairs[0])
    }

    /// The digits of each float, or [`INEXACT`].
    fn digits(self, bits: &[i64]) -> Vec<i64> {
        let (e, f) = (usize::from(self.e), usize::from(self.f));
        let mut digits = vec![0; bits.len()];
        macro_rules! convert {
            ($float:ty, $int:ty, $powers:expr, $inverses:expr) => {{
                let (up, down, back_up, back_down) = ($powers[e], $inverses[f], $powers[f], $inverses[e]);
                vectorised!(_ => for (digits, &bits) in digits.iter_mut().zip(bits) {
                    let n = (<$float>::from_bits(bits as _) * up * down).round_ties_even() as $int;
                    let is_exact = (n as $float * back_up * back_down).to_bits() as i64 == bits;
                    *digits = if is_exact { n as i64 } else { INEXACT };
                })
            }};
        }
        match self.ty == Type::F32 {
            true => convert!(f32, i32, alp::POWERS_F32, alp::INVERSES_F32),
            false => convert!(f64, i64, alp::POWERS_F64, alp::INVERSES_F64),
        }
        digits
    }
}
