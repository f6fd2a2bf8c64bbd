//! Chooses among runs, deltas and plain rows, and how their chunks take windows.

use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{Delta, FEW_PATCHES, Floats, Packing, Steps, Window};

use super::{Choice, Chunks, HANDICAP};
use crate::column::encode::chunk::{Chunk, ones};
use crate::column::encode::stream::run_ends;
use crate::column::encode::window::{Fit, make_keys};
use crate::column::word::CHUNK;

/// Deltas cost time, so their size is multiplied by this before they compete.
const DELTA_HANDICAP: f64 = 1.04;
/// The time of runs grows with their number, so each counts for this many bits more than it takes.
const RUN_HANDICAP_BITS: f64 = 0.5;
/// Windows for each chunk, and patches, are each taken only if they leave this part of the bits.
const WORTH_IT: f64 = 0.97;
/// The nodes that a step adds to a frame.
const BITS_PER_STEP: f64 = 1024.0;

/// The best runs and packing for chunks that `steps` have brought as far as their fill.
pub(super) fn best(chunks: &Chunks, steps: Steps) -> Choice {
    let mut filled = chunks.all.clone();
    filled.retain(Chunk::has_values);
    filled.iter_mut().for_each(|chunk| chunk.fill(0));
    let packed = rows_or_deltas(&filled, steps, chunks.n_rows as f64, chunks.is_whole());

    let ends = Vec::from_iter(filled.iter().map(run_ends));
    let n_runs = ends.iter().flatten().map(|word| word.count_ones()).sum::<u32>();
    let runs_per_row = f64::from(n_runs) / chunks.len();
    // Runs must also be worth their time beside the parts of floats that they cannot shrink.
    let right_bits =
        if let Some(Floats::Split { right_bits }) = steps.floats { right_bits.into() } else { 0.0 };
    let run_bits = |bits_per_run: f64| {
        runs_per_row * (bits_per_run + RUN_HANDICAP_BITS)
            + (HANDICAP - 1.0) * right_bits
            + 2.0 * BITS_PER_STEP / chunks.n_rows as f64
    };
    // No code for the ends is shorter than this, and a run's value takes no less than a row's.
    let least_bits = packed.bits_per_row - super::dictionary::log2(runs_per_row);
    // A sample with one value in each chunk may still come from a column with many.
    let varies = filled.iter().any(|chunk| chunk.values[0] != filled[0].values[0]);
    if n_runs == 0
        || run_bits(least_bits) >= packed.bits_per_row
            && !(varies && n_runs as usize == filled.len())
    {
        return packed;
    }
    let rows = Vec::from_iter(
        (0..)
            .step_by(CHUNK)
            .zip(&ends)
            .flat_map(|(first, ends)| ones(ends).map(move |row| first + row)),
    );
    let values = chunks_of(rows.len(), |run| filled[rows[run] / CHUNK].values[rows[run] % CHUNK]);
    let lengths = chunks_of(rows.len(), |run| {
        (rows[run] + 1 - run.checked_sub(1).map_or(0, |before| rows[before] + 1)) as u64
    });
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

/// Whole chunks with a value for each run. The runs come round again, as the whole stream has more of them.
fn chunks_of(n_runs: usize, value: impl Fn(usize) -> u64) -> Vec<Chunk> {
    let mut chunks = vec![Chunk { len: CHUNK, ..*Chunk::new() }; (n_runs / CHUNK).max(1)];
    let slots = chunks.iter_mut().flat_map(|chunk| &mut chunk.values);
    slots.zip((0..n_runs).cycle()).for_each(|(slot, run)| *slot = value(run));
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

/// One window for all chunks, or one for each, or one for each that leaves patches.
fn windows(chunks: &[Chunk], mut steps: Steps, is_whole: bool) -> Choice {
    let (ty, sign, mut keys) = (steps.packed_type(), steps.sign(), Chunk::new());
    let fit = |chunk: &Chunk| {
        (keys.values, keys.len) = (chunk.values, chunk.len);
        make_keys(&mut keys, ty, steps.packing.delta, sign);
        (Fit::of(&keys.values, None, 0), chunk.len)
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
    // Chunks that choose the same window, and leave it few patches, are as good as one window for all.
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

/// The narrowest window over some keys: one that needs no reference, or else one with room on both sides for
/// the rows that were not sampled.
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
