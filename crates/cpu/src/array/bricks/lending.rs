//! Gives exceptions and padding the codes of values near them, so that they cost the predictor
//! little.

use fearless_simd::{prelude::*, u32x8};

use super::geometry::{Geometry, LANES, MAX_LEN};
use crate::{
    Code,
    code::mask_if,
    simd::{WIDTH, load, vectorised},
};

/// Gives a code to each position that has none of its own: those with a 1 in `flags`, and the
/// padding outside `inside`. Each takes the code of the nearest earlier position along x, or
/// failing that along y. A position with no such neighbour gets `last_resort`.
pub(crate) fn lend_codes<C: Code>(
    geometry: &Geometry,
    inside: [usize; 3],
    flags: &[u32; MAX_LEN],
    last_resort: C,
    codes: &mut [C; MAX_LEN],
) {
    let codes = &mut codes[..geometry.len()];
    vectorised!(simd => match geometry.extents {
        [_, _, 16] => lend::<_, C, 16>(simd, geometry.extents, inside, flags, last_resort, codes),
        whole => lend::<_, C, LANES>(simd, whole, inside, flags, last_resort, codes),
    });
}

/// Goes a *piece* of N positions at a time: a row, or a brick of a line.
#[inline(always)]
fn lend<S: Simd, C: Code, const N: usize>(
    simd: S,
    [_, height, width]: [usize; 3],
    [nz, ny, nx]: [usize; 3],
    flags: &[u32],
    last_resort: C,
    codes: &mut [C],
) {
    let is_line = height == 1;
    // The codes for the positions that come before a piece's first own code. They are those of the
    // row above, or in a line the last code of the piece before.
    let mut inherited = [last_resort; N];
    let pieces = codes.as_chunks_mut::<N>().0.iter_mut().zip(flags.as_chunks::<N>().0);
    for (piece_idx, (piece, flags)) in pieces.enumerate() {
        let (z, y) = (piece_idx >> height.ilog2(), piece_idx & (height - 1));
        let n_inside = if is_line {
            nx.saturating_sub(piece_idx * N % width).min(N)
        } else if z < nz && y < ny {
            nx
        } else {
            0
        };
        if y == 0 && !is_line {
            inherited = [last_resort; N];
        }
        let own = zeros_of(simd, flags) & ((1u64 << n_inside) - 1) as u32;
        let from_first_own = own | own.wrapping_neg();
        let mut lent = *piece;
        blend(!from_first_own, &inherited, &mut lent);
        let mut gaps = from_first_own & !own & (!0 >> (LANES - N));
        while gaps != 0 {
            // Adding the lowest set bit carries through the lowest run of ones, which clears that
            // run.
            let later = gaps & gaps.wrapping_add(gaps & gaps.wrapping_neg());
            blend(gaps ^ later, &[piece[gaps.trailing_zeros() as usize - 1]; N], &mut lent);
            gaps = later;
        }
        *piece = lent;
        inherited = if is_line { [lent[N - 1]; N] } else { lent };
    }
}

/// Copies the codes that `mask` names.
#[inline(always)]
fn blend<C: Code, const N: usize>(mask: u32, from: &[C; N], to: &mut [C; N]) {
    for x in 0..N {
        to[x] = to[x] ^ (to[x] ^ from[x]) & mask_if(mask & 1 << x != 0);
    }
}

/// A bit for each word that is zero.
#[inline(always)]
fn zeros_of<S: Simd, const N: usize>(simd: S, words: &[u32; N]) -> u32 {
    let mut mask = 0;
    for at in (0..N).step_by(WIDTH) {
        mask |= (load::<S, u32x8<S>>(simd, words, at).simd_eq(0).to_bitmask() as u32) << at;
    }
    mask
}
