//! Moving a block's words between row-major order and a [`Matrix`].
//!
//! It goes a *tile* at a time: N vectors in row-major order that hold N neighbouring slots of as
//! many bricks as a vector has lanes. Dealing a tile's words out in turn gives one vector for each
//! slot. N is the width of a brick, or of a vector if that is less.
//!
//! Words of few bits are *folded* into R = 8 or 16 rows: row i holds slot i + j from bit j on, for
//! each multiple j of R. That takes no shuffles, and leaves a quarter or half as much to deal.

use fearless_simd::{prelude::*, u32x8};

use super::geometry::{Geometry, LANES, MAX_LEN, Matrix, STRIP_LEN};
use crate::simd::{WIDTH, load, store, vectorised};

/// The rows that words of `n_bits` are folded into.
#[inline(always)]
pub(crate) const fn n_rows(n_bits: usize) -> usize {
    if n_bits <= 8 { 8 } else { n_bits.next_power_of_two() }
}

/// Calls `$function::<_, N, R>`.
macro_rules! by_tile {
    ($function:ident($geometry:expr, $span:expr, $n_bits:expr, $from:expr, $to:expr)) => {
        vectorised!(simd => match ($geometry.brick_width >= WIDTH, n_rows($n_bits)) {
            (false, 8) => $function::<_, 4, 8>(simd, $geometry, $span, $from, $to),
            (false, 16) => $function::<_, 4, 16>(simd, $geometry, $span, $from, $to),
            (false, _) => $function::<_, 4, 32>(simd, $geometry, $span, $from, $to),
            (true, 8) => $function::<_, WIDTH, 8>(simd, $geometry, $span, $from, $to),
            (true, 16) => $function::<_, WIDTH, 16>(simd, $geometry, $span, $from, $to),
            (true, _) => $function::<_, WIDTH, 32>(simd, $geometry, $span, $from, $to),
        })
    };
}

/// Moves the strips that hold the first `span` positions, and zeroes the other columns. No word may
/// have more than `n_bits`.
pub(crate) fn to_matrix(
    geometry: &Geometry,
    span: usize,
    n_bits: usize,
    block: &[u32; MAX_LEN],
    matrix: &mut Matrix,
) {
    by_tile!(deal(geometry, span, n_bits, block, matrix));
}

/// Fills the strips that hold the first `span` positions. Extends the sign of each folded word.
pub(crate) fn to_row_major(
    geometry: &Geometry,
    span: usize,
    n_bits: usize,
    matrix: &Matrix,
    block: &mut [u32; MAX_LEN],
) {
    by_tile!(gather(geometry, span, n_bits, matrix, block));
}

/// Folds the low `n_bits` of a matrix that has a row for each slot.
pub(crate) fn fold(n_bits: usize, matrix: &mut Matrix) {
    vectorised!(_ => for n_rows in [16, 8].into_iter().filter(|&rows| rows >= n_rows(n_bits)) {
        let kept = u32::MAX / ((1 << n_rows) + 1);
        let (low, high) = matrix.split_at_mut(n_rows);
        for (low, high) in low.as_flattened_mut().iter_mut().zip(high.as_flattened()) {
            *low = *low & kept | high << n_rows & !kept;
        }
    });
}

#[inline(always)]
fn deal<S: Simd, const N: usize, const R: usize>(
    simd: S,
    geometry: &Geometry,
    span: usize,
    block: &[u32; MAX_LEN],
    matrix: &mut Matrix,
) {
    for column in (n_columns(span)..LANES).step_by(WIDTH) {
        matrix[..R].iter_mut().for_each(|row| store(u32x8::splat(simd, 0), row, column));
    }
    for column in (0..n_columns(span)).step_by(WIDTH) {
        for (tile_idx, rows) in matrix[..R].as_chunks_mut::<N>().0.iter_mut().enumerate() {
            let mut tile = [u32x8::splat(simd, 0); N];
            for (i, vector) in tile.iter_mut().enumerate() {
                for j in (0..LANES / R).map(|fold| fold * R) {
                    let at = position(geometry, column + i * WIDTH / N, tile_idx * N + j);
                    *vector |= load::<S, u32x8<S>>(simd, block, at) << j as u32;
                }
            }
            for _ in 0..N.ilog2() {
                let from = tile;
                for i in 0..N / 2 {
                    (tile[i], tile[i + N / 2]) = from[2 * i].deinterleave(from[2 * i + 1]);
                }
            }
            for i in 0..N {
                store(tile[i], &mut rows[i], column);
            }
        }
    }
}

#[inline(always)]
fn gather<S: Simd, const N: usize, const R: usize>(
    simd: S,
    geometry: &Geometry,
    span: usize,
    matrix: &Matrix,
    block: &mut [u32; MAX_LEN],
) {
    for column in (0..n_columns(span)).step_by(WIDTH) {
        for (tile_idx, rows) in matrix[..R].as_chunks::<N>().0.iter().enumerate() {
            let mut tile = [u32x8::splat(simd, 0); N];
            for i in 0..N {
                tile[i] = load(simd, &rows[i], column);
            }
            for _ in 0..N.ilog2() {
                let from = tile;
                for i in 0..N / 2 {
                    (tile[2 * i], tile[2 * i + 1]) = from[i].interleave(from[i + N / 2]);
                }
            }
            for (i, &vector) in tile.iter().enumerate() {
                for j in (0..LANES / R).map(|fold| fold * R) {
                    let at = position(geometry, column + i * WIDTH / N, tile_idx * N + j);
                    let word =
                        (vector << (LANES - R - j) as u32).cast_signed() >> (LANES - R) as u32;
                    store(word.cast_unsigned(), block, at);
                }
            }
        }
    }
}

/// The bricks of the strips that hold a block's first `span` positions.
#[inline(always)]
fn n_columns(span: usize) -> usize {
    (span.div_ceil(STRIP_LEN) * WIDTH).min(LANES)
}

/// The row-major position of the vector that starts at a slot.
#[inline(always)]
fn position(geometry: &Geometry, brick_idx: usize, slot_idx: usize) -> usize {
    // It is a multiple of the width already. Saying so spares a bounds check.
    geometry.position(brick_idx, slot_idx) / WIDTH * WIDTH
}
