//! A plane without its zero words.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{mask32x8, prelude::*, u32x8};

use crate::{
    array::{
        bricks::geometry::{LANES, Row},
        words::{Fault, Reader, Word, Writer},
    },
    simd::WIDTH,
};

/// Writes the words of `plane` that `mask` names.
#[inline(always)]
pub(super) fn write<S: Simd>(simd: S, plane: &Row, mask: u32, writer: &mut Writer) {
    for (i, words) in plane.chunks_exact(WIDTH).enumerate() {
        let (lanes, n_stored) = lanes_of(simd, mask, i);
        let stored = little_endian(u32x8::from_slice(simd, words).compress(lanes));
        writer.0[..WIDTH].copy_from_slice(cast_slice(stored.as_slice()));
        writer.take(n_stored);
    }
}

/// Reads the words of `plane` that `mask` names, and zeroes the others.
#[inline(always)]
pub(super) fn read<S: Simd>(
    simd: S,
    plane: &mut Row,
    mask: u32,
    reader: &mut Reader,
) -> Result<(), Fault> {
    let mut words = reader.take_open(mask.count_ones() as usize, "planes")?;
    let mut padded: [Word; LANES];
    if words.len() < LANES {
        padded = [[0; _]; _];
        padded[..words.len()].copy_from_slice(words);
        words = &padded;
    }
    for (i, out) in plane.chunks_exact_mut(WIDTH).enumerate() {
        let (lanes, n_stored) = lanes_of(simd, mask, i);
        let mut stored = u32x8::splat(simd, 0);
        cast_slice_mut(stored.as_mut_slice()).copy_from_slice(&words[..WIDTH]);
        little_endian(stored).expand(lanes).store_slice(out);
        words = &words[n_stored..];
    }
    Ok(())
}

/// The part of `mask` that belongs to a plane's vector, and how many of its bits are set.
#[inline(always)]
fn lanes_of<S: Simd>(simd: S, mask: u32, vector_idx: usize) -> (mask32x8<S>, usize) {
    let bits = mask >> (vector_idx * WIDTH) & !(!0 << WIDTH);
    (mask32x8::from_bitmask(simd, bits.into()), bits.count_ones() as usize)
}

#[inline(always)]
fn little_endian<S: Simd, V: SimdInt<S>>(words: V) -> V {
    if cfg!(target_endian = "big") { words.swap_bytes() } else { words }
}
