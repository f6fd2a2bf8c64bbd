//! Moving a block's words between row-major order and a [`Matrix`].
//!
//! It goes a *tile* at a time: N vectors in row-major order that hold N neighbouring slots of as
//! many bricks as a vector has lanes. Dealing a tile's words out in turn gives one vector for each
//! slot. N is the width of a brick, or of a vector if that is less.

use fearless_simd::prelude::*;

use crate::{
    geometry::{Geometry, LANES, MAX_LEN, Matrix},
    simd::{load, store, vectorised},
};

/// Calls `$function::<_, N>` with the N of a geometry.
macro_rules! by_tile {
    ($function:ident($geometry:expr, $from:expr, $to:expr)) => {
        vectorised!(simd => match tile_len(simd, $geometry) {
            16 => $function::<_, 16>(simd, $geometry, $from, $to),
            8 => $function::<_, 8>(simd, $geometry, $from, $to),
            _ => $function::<_, 4>(simd, $geometry, $from, $to),
        })
    };
}

/// In a block of fewer than 32 bricks, some other columns get the words that follow the block.
pub(crate) fn to_matrix(geometry: &Geometry, block: &[u32; MAX_LEN], matrix: &mut Matrix) {
    by_tile!(deal(geometry, block, matrix));
}

/// In a block of fewer than 32 bricks, some words after the block get the other columns.
pub(crate) fn to_row_major(geometry: &Geometry, matrix: &Matrix, block: &mut [u32; MAX_LEN]) {
    by_tile!(gather(geometry, matrix, block));
}

#[inline(always)]
fn tile_len<S: Simd>(_: S, geometry: &Geometry) -> usize {
    if geometry.brick_width == LANES { S::u32s::LEN } else { 4 }
}

#[inline(always)]
fn deal<S: Simd, const N: usize>(
    simd: S,
    geometry: &Geometry,
    block: &[u32; MAX_LEN],
    matrix: &mut Matrix,
) {
    for column in (0..LANES).step_by(S::u32s::LEN).take_while(|&at| at < geometry.n_bricks) {
        for (tile_idx, rows) in matrix.as_chunks_mut::<N>().0.iter_mut().enumerate() {
            let mut tile = [S::u32s::splat(simd, 0); N];
            for (i, vector) in tile.iter_mut().enumerate() {
                *vector = load(simd, block, position::<S, N>(geometry, column, tile_idx, i));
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
fn gather<S: Simd, const N: usize>(
    simd: S,
    geometry: &Geometry,
    matrix: &Matrix,
    block: &mut [u32; MAX_LEN],
) {
    for column in (0..LANES).step_by(S::u32s::LEN).take_while(|&at| at < geometry.n_bricks) {
        for (tile_idx, rows) in matrix.as_chunks::<N>().0.iter().enumerate() {
            let mut tile = [S::u32s::splat(simd, 0); N];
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
                store(vector, block, position::<S, N>(geometry, column, tile_idx, i));
            }
        }
    }
}

/// The row-major position of a vector of the tile whose first brick is `column`.
#[inline(always)]
fn position<S: Simd, const N: usize>(
    geometry: &Geometry,
    column: usize,
    tile_idx: usize,
    vector_idx: usize,
) -> usize {
    let width = S::u32s::LEN;
    // It is a multiple of the width already. Saying so spares a bounds check.
    geometry.position(column + vector_idx * width / N, tile_idx * N) / width * width
}
