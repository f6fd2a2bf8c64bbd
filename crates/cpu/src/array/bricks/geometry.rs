//! The two orders of a block's positions, and which of them are padding.
//!
//! Values, codes and residuals are in row-major order. The coder works on a [`Matrix`], with a row
//! for each slot and a column for each brick: what a lane does to its brick on a GPU is then one
//! vector operation on whole rows.

use std::array;

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::prelude::*;
use warpfuse_plan::WarpFusionSpec;

use crate::{
    Code,
    code::mask_if,
    simd::{Aligned, WIDTH, vectorised},
};

/// Slots in a brick, and the most bricks in a block.
pub(crate) const LANES: usize = 32;
/// The most values in a block.
pub(crate) const MAX_LEN: usize = LANES * LANES;
/// The positions of a *strip*: as many bricks as a vector has lanes. They are consecutive in every
/// block shape.
pub(crate) const STRIP_LEN: usize = WIDTH * LANES;

/// One word for each brick.
pub(crate) type Row = [u32; LANES];
/// A row for each slot, or for each of 32 planes.
pub(crate) type Matrix = [Row; LANES];

/// Room for a block in row-major order.
pub(crate) type Buffer<T> = Aligned<[T; MAX_LEN]>;

/// Room for a block's codes, of either width.
#[derive(Default)]
pub(crate) struct Codes(Buffer<u64>);

impl Codes {
    #[inline(always)]
    pub fn of<C: Pod>(&mut self) -> &mut [C; MAX_LEN] {
        cast_slice_mut(&mut *self.0).first_chunk_mut().expect("no code is wider than 64 bits")
    }
}

/// The blocks and bricks of a spec.
#[derive(Clone, Debug)]
pub(crate) struct Geometry {
    /// A whole block's extents.
    pub extents: [usize; 3],
    pub n_bricks: usize,
    /// A brick's extent along x.
    pub brick_width: usize,
    /// The row-major position of each brick's first slot.
    brick_origins: [u16; LANES],
    /// The row-major position of each slot of the first brick.
    slot_offsets: [u16; LANES],
}

impl Geometry {
    pub fn of(spec: &WarpFusionSpec) -> Self {
        let (extents, brick) = (spec.part_extents(), spec.brick_extents());
        let positions = |counts: [usize; 3], steps: [usize; 3]| {
            array::from_fn(|i| {
                let at = [i / counts[2] / counts[1], i / counts[2] % counts[1], i % counts[2]];
                (0..3).fold(0, |sum, axis| sum * extents[axis] + at[axis] * steps[axis]) as u16
            })
        };
        Self {
            extents,
            n_bricks: spec.elems_per_lane(),
            brick_width: brick[2],
            brick_origins: positions(array::from_fn(|axis| extents[axis] / brick[axis]), brick),
            slot_offsets: positions(brick, [1; 3]),
        }
    }

    /// The values in a whole block.
    #[inline(always)]
    pub fn len(&self) -> usize {
        (self.n_bricks * LANES).min(MAX_LEN)
    }

    /// A bit for each brick.
    #[inline(always)]
    pub fn all_bricks(&self) -> u32 {
        !0 >> (LANES - self.n_bricks)
    }

    /// The row-major position of a slot.
    #[inline(always)]
    pub fn position(&self, brick_idx: usize, slot_idx: usize) -> usize {
        usize::from(self.brick_origins[brick_idx] + self.slot_offsets[slot_idx]) % MAX_LEN
    }

    /// Zeroes all of `block` that lies outside `extents`.
    #[inline(always)]
    pub fn clear_padding<C: Code>(&self, block: &mut [C], extents: [usize; 3]) {
        clear_padding(block, self.extents, extents);
    }

    /// The slots of each brick that lie inside `extents`.
    pub fn slots_inside(&self, extents: [usize; 3]) -> Row {
        let mut masks = [!0; LANES];
        let mut stride = 1;
        for axis in (0..3).rev() {
            // Extents are powers of two, so each axis has its own bits of a position.
            let (bits, end) = ((self.extents[axis] - 1) * stride, extents[axis] * stride);
            stride *= self.extents[axis];
            if end == stride {
                continue;
            }
            // The far edge cuts all the bricks that it meets in the same way.
            let in_brick = usize::from(self.slot_offsets[LANES - 1]) & bits;
            let cut = self.slot_offsets.iter().rev().fold(0, |mask, &offset| {
                mask << 1 | u32::from(usize::from(offset) & bits < end & in_brick)
            });
            for (mask, &origin) in masks.iter_mut().zip(&self.brick_origins) {
                let origin = usize::from(origin) & bits;
                *mask &= if origin + in_brick < end {
                    !0
                } else if origin < end {
                    cut
                } else {
                    0
                };
            }
        }
        masks
    }
}

/// Evaluates `$body` in a copy of its own for each block shape, so that its loops unroll.
macro_rules! with_constant_extents {
    ($extents:expr, $names:pat => $body:expr) => {
        match $extents {
            [8, 8, 16] => {
                let $names = [8, 8, 16];
                $body
            }
            [1, 32, 32] => {
                let $names = [1, 32, 32];
                $body
            }
            [nz, ny, nx] => {
                debug_assert_eq!([nz, ny], [1, 1]);
                let $names = [1, 1, nx];
                $body
            }
        }
    };
}
pub(crate) use with_constant_extents;

/// Zeroes all of a block of `whole` extents, or of its first rows, that lies outside `inside`.
pub(crate) fn clear_padding<C: Code>(block: &mut [C], whole: [usize; 3], inside: [usize; 3]) {
    if inside == whole {
        return;
    }
    let [nz, ny, nx] = inside;
    vectorised!(_ => with_constant_extents!(whole, [_, height, width] => {
        for (z, layer) in block.chunks_mut(height * width).enumerate() {
            let (rows, padding) = layer.split_at_mut(if z < nz { ny * width } else { 0 });
            padding.fill(C::ZERO);
            if nx < width {
                // Masking a short row is quicker than a call that fills part of it.
                for row in rows.chunks_exact_mut(width) {
                    for (x, code) in (0u32..).zip(row) {
                        *code = *code & mask_if(x < nx as u32);
                    }
                }
            }
        }
    }));
}

/// The indices of a mask's set bits, from the lowest.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// A mask with a bit for each word of `row` that equals `word`.
#[inline(always)]
pub(crate) fn mask_where<S: Simd>(simd: S, row: &Row, word: u32) -> u32 {
    let mut mask = 0;
    for (i, words) in row.chunks_exact(S::u32s::LEN).enumerate() {
        let is_equal = S::u32s::from_slice(simd, words).simd_eq(word);
        mask |= (is_equal.to_bitmask() as u32) << (i * S::u32s::LEN);
    }
    mask
}
