//! A bit for each position of a block, in two forms: a word each for vector loops over the block,
//! and a mask for each brick, as frames hold it.

use std::iter::zip;

use super::{
    geometry::{Buffer, Geometry, Matrix, Row},
    reorder,
};
use crate::{
    Code,
    bits::Bits,
    simd::{Aligned, vectorised},
};

/// The rows that words of one bit are folded into.
const N_ROWS: usize = reorder::n_rows(1);

pub(crate) struct Flags {
    /// 0 or 1 for each position, in row-major order.
    pub words: Buffer<u32>,
    matrix: Aligned<Matrix>,
}

impl Flags {
    pub fn new() -> Self {
        Self { words: Buffer::default(), matrix: Aligned([[0; _]; _]) }
    }

    /// The flagged slots of each brick.
    pub fn masks(&mut self, geometry: &Geometry) -> Row {
        reorder::to_matrix(geometry, geometry.len(), 1, &self.words, &mut self.matrix);
        vectorised!(_ => {
            let mut masks = [0; _];
            for (brick_idx, mask) in masks.iter_mut().enumerate() {
                for (slot_idx, row) in self.matrix[..N_ROWS].iter().enumerate() {
                    *mask |= row[brick_idx] << slot_idx;
                }
            }
            masks
        })
    }

    /// The inverse of [`Flags::masks`].
    pub fn set_masks(&mut self, geometry: &Geometry, masks: &Row) {
        vectorised!(_ => {
            let masks = *masks;
            for (slot_idx, row) in self.matrix[..N_ROWS].iter_mut().enumerate() {
                zip(row, &masks).for_each(|(word, mask)| *word = mask >> slot_idx & 0x0101_0101);
            }
        });
        reorder::to_row_major(geometry, geometry.len(), 1, &self.matrix, &mut self.words);
    }

    /// Puts `bits` at the flagged positions of `block`.
    pub fn fill<B: Bits>(&self, block: &mut [B], bits: B::Code) {
        vectorised!(_ => blend(bits, &*self.words, block));
    }
}

/// An `if` here would become a masked store, which some CPUs take many cycles over.
#[inline(always)]
fn blend<B: Bits>(bits: B::Code, flags: &[u32], block: &mut [B]) {
    for (held, &flag) in zip(block, flags) {
        let mask = B::Code::truncate(flag.into()).wrapping_neg();
        *held = B::low_bits_of(held.widen() ^ (held.widen() ^ bits) & mask);
    }
}
