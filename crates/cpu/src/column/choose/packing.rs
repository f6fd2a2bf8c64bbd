//! Chooses among runs, deltas and plain rows, and how their chunks take windows.

use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{Delta, FEW_PATCHES, Packing, Steps, Window};

use super::{Choice, Chunks, HANDICAP, right_bits};
use crate::column::encode::chunk::{Chunk, ones};
use crate::column::encode::stream::run_ends;
use crate::column::encode::window::{Fit, make_keys};
use crate::column::word::CHUNK;

/// Deltas cost time, so their size is multiplied by this before they compete.
const DELTA_HANDICAP: f64 = 1.04;
/// The time of runs grows with their number, so each counts for this many bits more than it takes.
const RUN_HANDICAP_BITS: f64 = 2.0;
/// Shorter runs seldom save much, and take twice the time of plain rows.
const MOST_RUNS_PER_ROW: f64 = 0.5;
/// The runs of each sampled chunk that stand for the rest.
const TRIED_RUNS: usize = 256;
/// A window for each chunk, or patches, are used only if they shrink the rows to under this share
/// of their size.
const WORTH_IT: f64 = 0.97;
/// The nodes that a step adds to a frame.
const BITS_PER_STEP: f64 = 1024.0;

/// Chooses whether to use runs, and how to pack, for chunks whose holes have been filled.
pub(super) fn best(chunks: &Chunks, steps: Steps) -> Choice {
    let filled = &chunks.all;
    let packed = rows_or_deltas(filled, steps, chunks.n_rows as f64, chunks.is_whole());

    let ends = Vec::from_iter(filled.iter().map(run_ends));
    let n_runs = ends.iter().flatten().map(|word| word.count_ones()).sum::<u32>();
    let runs_per_row = f64::from(n_runs) / chunks.len();
    // Runs cannot shrink the low bits of split floats, but must save a share of those too, to be
    // worth their time.
    let run_bits = |bits_per_run: f64| {
        runs_per_row * (bits_per_run + RUN_HANDICAP_BITS)
            + (HANDICAP - 1.0) * right_bits(&steps)
            + 2.0 * BITS_PER_STEP / chunks.n_rows as f64
    };
    // No code for the ends is shorter than this, and a run's value takes no less than a row's.
    let least_bits = packed.bits_per_row - super::dictionary::log2(runs_per_row);
    // A sample with one value in each chunk may still come from a column with many.
    let varies = filled.iter().any(|chunk| chunk.values[0] != filled[0].values[0]);
    if n_runs == 0
        || runs_per_row > MOST_RUNS_PER_ROW
        || run_bits(least_bits) >= packed.bits_per_row
            && !(varies && n_runs as usize == filled.len())
    {
        return packed;
    }
    let (mut values, mut lengths) = (Vec::new(), Vec::new());
    for (chunk, ends) in filled.iter().zip(&ends) {
        ones(ends).take(TRIED_RUNS).fold(0, |start, last| {
            values.push(chunk.values[last]);
            lengths.push((last + 1 - start) as u64);
            last + 1
        });
    }
    let (values, lengths) = (chunks_of(&values), chunks_of(&lengths));
    let end_bits = windows(&lengths, Steps::packed(Type::U32, Packing::PLAIN), false).bits_per_row;
    let Choice { steps, bits_per_row } =
        rows_or_deltas(&values, steps, runs_per_row * chunks.n_rows as f64, false);
    let bits_per_row = run_bits(end_bits + bits_per_row.min(steps.code_type().bits().into()));
    let steps =
        Steps { has_runs: true, packing: Packing { usual: None, ..steps.packing }, ..steps };
    match varies && n_runs as usize == filled.len() {
        true => Choice { steps, bits_per_row: bits_per_row.min(packed.bits_per_row) },
        false => packed.or(Choice { steps, bits_per_row }),
    }
}

/// Whole chunks with a row for each run. Too few runs are repeated to fill a chunk, since the whole
/// stream has more of them than the sample.
fn chunks_of(runs: &[u64]) -> Vec<Chunk> {
    let mut chunks = vec![Chunk { len: CHUNK, ..*Chunk::new() }; (runs.len() / CHUNK).max(1)];
    for (chunk, runs) in chunks.iter_mut().zip(runs.chunks(CHUNK)) {
        for part in chunk.values.chunks_mut(runs.len()) {
            part.copy_from_slice(&runs[..part.len()]);
        }
    }
    chunks
}

fn rows_or_deltas(chunks: &[Chunk], steps: Steps, n_rows: f64, is_whole: bool) -> Choice {
    let with = |delta| {
        windows(chunks, Steps { packing: Packing { delta, ..Packing::PLAIN }, ..steps }, is_whole)
    };
    let handicapped = |choice: Choice| {
        let base_bits = f64::from(steps.code_type().bits()) / CHUNK as f64 + BITS_PER_STEP / n_rows;
        // Deltas that are all alike become one node.
        let extra = if choice.bits_per_row == 0.0 { 0.0 } else { base_bits };
        Choice { bits_per_row: DELTA_HANDICAP * (choice.bits_per_row + extra), ..choice }
    };
    let rows = with(Delta::None);
    if rows.bits_per_row == 0.0 {
        return rows;
    }
    let deltas = handicapped(with(Delta::Signed));
    // Zigzag form can only spare deltas their reference, which matters where they take few bits.
    let is_close =
        deltas.bits_per_row < rows.bits_per_row.min(4.0) && deltas.steps.packing.usual.is_none();
    if is_close { deltas.or(handicapped(with(Delta::ZigZag))) } else { rows.or(deltas) }
}

/// Chooses among one window for all chunks, a window for each chunk, and a narrower window for each
/// chunk with patches.
fn windows(chunks: &[Chunk], mut steps: Steps, is_whole: bool) -> Choice {
    let (ty, sign, mut keys) = (steps.packed_type(), steps.sign(), [0; CHUNK]);
    let fit = |chunk: &Chunk| {
        make_keys(chunk, &steps, &mut keys);
        (Fit::of(&keys, None, 0), chunk.len)
    };
    let fits = Vec::from_iter(chunks.iter().map(fit));
    let n_rows = chunks.iter().map(|chunk| chunk.len).sum::<usize>().max(1) as f64;
    let mean = |bits: &dyn Fn(&Fit, f64) -> f64| {
        fits.iter().map(|(fit, len)| bits(fit, *len as f64)).sum::<f64>() / n_rows
    };
    let own_window = f64::from(ty.bits() + 32) / CHUNK as f64;
    let whole = mean(&|fit, len| len * f64::from(fit.whole.width)) + own_window;
    let patch_bits = |fit: &Fit| f64::from(fit.n_bits() - CHUNK as u32 * fit.window.width);
    let patched =
        mean(&|fit, len| len * f64::from(fit.window.width) + patch_bits(fit)) + own_window;

    let least = fits.iter().map(|(fit, _)| fit.whole.first).min().unwrap_or(sign);
    let greatest = fits.iter().map(|(fit, _)| fit.greatest).max().unwrap_or(sign);
    let all = roomy(ty, sign, least, greatest, is_whole);
    // Chunks that choose the same window, and leave it few patches, are as good as one window for
    // all.
    let agreed = fits.first().map(|(fit, _)| fit.window).filter(|&window| {
        fits.iter().all(|(fit, _)| fit.window == window && fit.n_outside <= FEW_PATCHES)
    });
    let (usual, patch_above, bits_per_row) = if patched < WORTH_IT * whole.min(all.width.into()) {
        (agreed, 0, patched)
    } else if whole < WORTH_IT * f64::from(all.width) {
        (None, fits.iter().map(|(fit, _)| fit.whole.width).max().unwrap_or(0), whole)
    } else {
        (Some(all), all.width, all.width.into())
    };
    steps.packing = Packing { usual, patch_above: patch_above.min(63) as u8, ..steps.packing };
    Choice { steps, bits_per_row }
}

/// The narrowest window over some keys: one that needs no reference, or else one with room on both
/// sides for the rows that were not sampled.
fn roomy(ty: Type, zero: u64, least: u64, greatest: u64, is_whole: bool) -> Window {
    let tight = Window::spanning(least, greatest);
    let spare = tight.span() - (greatest - least);
    let first = match least.checked_sub(zero) {
        Some(above_zero) if above_zero <= spare => zero,
        _ if is_whole => least,
        _ => least.saturating_sub(spare / 2),
    };
    Window { first: first.min(ty.mask() - tight.span()), ..tight }
}
