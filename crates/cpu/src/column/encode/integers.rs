//! Chooses among the transforms of integers, and applies them.

use warpfuse_plan::{
    Result,
    column::{Tree, Type},
};

use super::{
    CHUNK, Encoded, dictionary::Dictionary, load, packing, sample, type_holding,
    window::packed_bits, wrap,
};
use crate::simd::vectorised;

/// How a node holds its integers. Its children take only schemes that come before its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scheme {
    Unpatched,
    Packed,
    Delta,
    RunEnd,
    Dict,
}

/// A transform costs a decoder time, so its size is multiplied by one of these before it competes.
const DELTA_HANDICAP: f64 = 1.04;
const DICT_HANDICAP: f64 = 1.06;
/// The time of runs grows with their number, so each counts for this many bits more than it takes.
const RUN_HANDICAP_BITS: f64 = 12.0;
/// The nodes that a transform adds to a frame.
const BITS_PER_TRANSFORM: f64 = 1024.0;

/// The scheme for some integers, and about how many bits it takes for each.
pub(super) struct Choice {
    pub(super) bits_per_row: f64,
    scheme: Scheme,
    dictionary: Option<Dictionary>,
}

/// Encodes `values` with the best scheme up to `limit`.
pub(super) fn encode(ty: Type, values: &[i64], limit: Scheme) -> Result<Encoded> {
    match as_sequence(ty, values) {
        Some(tree) => tree,
        None => Choice::of(ty, values, limit).build(ty, values),
    }
}

pub(super) fn as_sequence(ty: Type, values: &[i64]) -> Option<Result<Encoded>> {
    let start = values.first().copied().unwrap_or(0);
    let step = values.get(1).map_or(0, |second| second.wrapping_sub(start));
    let len = values.len() as u64;
    values.array_windows().all(|[a, b]| b.wrapping_sub(*a) == step).then(|| match step {
        0 => Tree::constant(ty, len, start as u64),
        _ => Tree::sequence(ty, len, start as u64, step as u64),
    })
}

impl Choice {
    /// `values` is not empty.
    pub(super) fn of(ty: Type, values: &[i64], limit: Scheme) -> Self {
        if limit <= Scheme::Packed {
            return Self { bits_per_row: f64::INFINITY, scheme: limit, dictionary: None };
        }
        let n_rows = values.len() as f64;
        let runs_per_row =
            if limit >= Scheme::RunEnd { n_runs(values) as f64 / n_rows } else { 1.0 };
        let estimate = |ty, sample: &[i64]| estimate(ty, sample, n_rows, runs_per_row);
        let sample = sample(values);
        let (bits_per_row, scheme) = estimate(ty, &sample);
        let mut choice = Self { bits_per_row, scheme, dictionary: None };
        if limit < Scheme::Dict {
            return choice;
        }

        let bits_with = |dictionary: &Dictionary| {
            let codes = estimate(dictionary.code_type(), &dictionary.codes(&sample)).0;
            let table = packed_bits(dictionary.values()) + BITS_PER_TRANSFORM;
            DICT_HANDICAP * (codes + table / n_rows)
        };
        let better_order = |by_value: Dictionary| {
            let by_count = by_value.by_count(&sample);
            let (a, b) = (bits_with(&by_value), bits_with(&by_count));
            if a <= b { (a, by_value) } else { (b, by_count) }
        };
        // The dictionary of a sample flatters, so if even that loses, the whole one is not built.
        let is_promising = Dictionary::of(&sample, sample.len() - sample.len() / 16)
            .is_some_and(|of_sample| better_order(of_sample).0 < bits_per_row);
        if is_promising && let Some(dictionary) = Dictionary::of(values, values.len() / 2) {
            let (bits_per_row, dictionary) = better_order(dictionary);
            if bits_per_row < choice.bits_per_row {
                choice = Self { bits_per_row, scheme: Scheme::Dict, dictionary: Some(dictionary) };
            }
        }
        choice
    }

    pub(super) fn build(self, ty: Type, values: &[i64]) -> Result<Encoded> {
        match (self.scheme, self.dictionary) {
            (_, Some(dictionary)) => {
                let codes = dictionary.codes(values);
                let codes = encode(dictionary.code_type(), &codes, Scheme::RunEnd)?;
                codes.dict(encode(ty, dictionary.values(), Scheme::Unpatched)?)
            }
            (Scheme::RunEnd, _) => {
                let (len, (ends, values)) = (values.len() as u64, runs(values));
                let ends = encode(type_holding(len), &ends, Scheme::Delta)?;
                Tree::run_end(len, ends, encode(ty, &values, Scheme::Delta)?)
            }
            (Scheme::Delta, _) => {
                let (deltas, bases) = deltas(ty, values);
                encode(ty.signed(), &deltas, Scheme::Packed)?.delta(load(ty, &bases)?)
            }
            (scheme @ (Scheme::Unpatched | Scheme::Packed | Scheme::Dict), None) => {
                packing::encode(ty, values, scheme)
            }
        }
    }
}

/// The bits for each row, and the scheme, of the best that needs no dictionary.
fn estimate(ty: Type, sample: &[i64], n_rows: f64, runs_per_row: f64) -> (f64, Scheme) {
    let transform = BITS_PER_TRANSFORM / n_rows;
    let packed_or_delta = |values: &[i64]| {
        let per_row = |values: &[i64]| packed_bits(values) / values.len() as f64;
        // Every chunk has a reference or a base, however few bits its rows take.
        let per_chunk = f64::from(ty.bits()) / CHUNK as f64;
        let packed = per_row(values) + per_chunk;
        let delta = DELTA_HANDICAP * (per_row(&deltas(ty, values).0) + 2.0 * per_chunk + transform);
        if packed <= delta { (packed, Scheme::Packed) } else { (delta, Scheme::Delta) }
    };
    let best = packed_or_delta(sample);
    if runs_per_row > 0.5 {
        return best;
    }
    let bits_per_end = 2.0 - runs_per_row.log2();
    let bits_per_value = packed_or_delta(&runs(sample).1).0.min(ty.bits().into());
    let bits = runs_per_row * (bits_per_end + bits_per_value + RUN_HANDICAP_BITS) + transform;
    if bits < best.0 { (bits, Scheme::RunEnd) } else { best }
}

fn n_runs(values: &[i64]) -> usize {
    vectorised!(_ => {
        let mut count = 1usize;
        for (a, b) in values.iter().zip(&values[1..]) {
            count = count.wrapping_add(usize::from(a != b));
        }
        count
    })
}

/// The end and the value of each run.
fn runs(rows: &[i64]) -> (Vec<i64>, Vec<i64>) {
    let n_runs = n_runs(rows);
    let (mut ends, mut values) = (vec![0; n_runs], vec![0; n_runs]);
    // Every row writes its run again, which is faster than a branch that cannot be predicted.
    let (mut run, mut previous) = (0, rows[0]);
    for (end, &value) in (1..).zip(rows) {
        run += usize::from(value != previous);
        (ends[run], values[run], previous) = (end, value, value);
    }
    (ends, values)
}

/// The deltas, and each chunk's base. A chunk's first delta repeats its second, to be no outlier.
fn deltas(ty: Type, values: &[i64]) -> (Vec<i64>, Vec<i64>) {
    let (mut deltas, mut bases) = (vec![0; values.len()], Vec::new());
    for (deltas, values) in deltas.chunks_mut(CHUNK).zip(values.chunks(CHUNK)) {
        vectorised!(_ => for (delta, [a, b]) in deltas[1..].iter_mut().zip(values.array_windows()) {
            *delta = b.wrapping_sub(*a);
        });
        deltas[0] = deltas.get(1).copied().unwrap_or(0);
        wrap(ty, deltas);
        bases.push(values[0].wrapping_sub(deltas[0]));
    }
    (deltas, bases)
}
