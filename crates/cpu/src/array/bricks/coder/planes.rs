//! A block's residuals as bit planes, of which masks name the words that are stored.
//!
//! Residuals are first *mapped* to unsigned numbers by [`zigzag`]. Those of 64 bits are coded as
//! two halves of 32 planes, of which the upper is rarely needed.

use std::iter::zip;

use bytemuck::try_cast_mut;

use super::{sparse, transpose};
use crate::{
    Code,
    array::{
        bricks::{
            geometry::{Buffer, Geometry, LANES, MAX_LEN, Matrix, Row, STRIP_LEN},
            reorder,
        },
        words::{Fault, Reader, Writer},
    },
    code::{bit_width, zigzag},
    simd::{Aligned, Lane, vectorised},
};

pub(super) const MAX_HALVES: usize = 2;

/// A block's planes, and the room to make them in.
pub(super) struct Planes {
    pub n_planes: usize,
    /// The bricks whose word is stored, for each plane.
    pub masks: [u32; MAX_HALVES * LANES],
    matrices: Aligned<[Matrix; MAX_HALVES]>,
    /// One half of each residual, in row-major order.
    half: Buffer<u32>,
}

impl Planes {
    pub fn new() -> Self {
        Self {
            n_planes: 0,
            masks: [0; _],
            matrices: Aligned([[[0; _]; _]; _]),
            half: Buffer::default(),
        }
    }

    /// Makes the planes of a block's first `residuals`. The rest are zero.
    pub fn split<C: Code>(&mut self, geometry: &Geometry, residuals: &[C]) {
        self.deal(geometry, residuals, None);
        self.transpose();
    }

    /// Puts the mapped residuals in the matrices, whole, with a row for each slot. Their planes can
    /// be made afterwards, by [`Planes::split_low_bits`].
    pub fn arrange<C: Code>(&mut self, geometry: &Geometry, residuals: &[C]) -> &[Matrix] {
        self.deal(geometry, residuals, Some(LANES));
        &self.matrices[..self.n_planes.div_ceil(LANES)]
    }

    /// Makes the lowest `n_planes` of what was arranged.
    pub fn split_low_bits(&mut self, n_planes: usize) {
        self.n_planes = n_planes;
        for half in 0..n_planes.div_ceil(LANES) {
            reorder::fold(self.planes_in(half), &mut self.matrices[half]);
        }
        self.transpose();
    }

    /// Fills a matrix with each half of the mapped residuals that is not all zero. It has `n_rows`
    /// rows if that is given, and is otherwise folded into as few as its bits allow.
    fn deal<C: Code>(&mut self, geometry: &Geometry, residuals: &[C], n_rows: Option<usize>) {
        let span = residuals.len();
        self.half[span..span.next_multiple_of(STRIP_LEN)].fill(0);
        self.n_planes = bit_width(vectorised!(_ => map_half::<C, 0>(residuals, &mut *self.half)));
        for half in 0..self.n_planes.div_ceil(LANES) {
            if half > 0 {
                vectorised!(_ => map_half::<C, 32>(residuals, &mut *self.half));
            }
            let n_bits = n_rows.unwrap_or(self.planes_in(half));
            reorder::to_matrix(geometry, span, n_bits, &self.half, &mut self.matrices[half]);
        }
    }

    fn transpose(&mut self) {
        for half in 0..self.n_planes.div_ceil(LANES) {
            let n_planes = self.planes_in(half);
            transpose::to_planes(&mut self.matrices[half], n_planes);
        }
    }

    /// Each plane, with its mask.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&mut u32, &mut Row)> {
        zip(&mut self.masks[..self.n_planes], self.matrices.as_flattened_mut())
    }

    /// Writes the words that the masks name.
    pub fn write(&mut self, writer: &mut Writer) {
        vectorised!(simd => for (mask, plane) in self.iter_mut() {
            sparse::write(simd, plane, *mask, writer);
        });
    }

    /// Reads the words that the masks name.
    pub fn read(&mut self, reader: &mut Reader) -> Result<(), Fault> {
        vectorised!(simd => {
            for (mask, plane) in self.iter_mut() {
                sparse::read(simd, plane, *mask, reader)?;
            }
            Ok(())
        })
    }

    /// Turns the planes that were read into a block's residuals. Only the first `span` are needed.
    pub fn join<C: Lane>(
        &mut self,
        geometry: &Geometry,
        span: usize,
        residuals: &mut [C; MAX_LEN],
    ) {
        if self.n_planes == 0 {
            return residuals[..span].fill(C::ZERO);
        }
        let n_halves = self.n_planes.div_ceil(LANES);
        let n_rows = (n_halves - 1) * LANES + reorder::n_rows(self.planes_in(n_halves - 1));
        let planes = &mut self.matrices.as_flattened_mut()[..n_rows];
        vectorised!(_ => unzigzag(planes, self.n_planes));
        planes.chunks_mut(LANES).for_each(transpose::to_slots);

        if let Ok(residuals) = try_cast_mut(residuals) {
            return reorder::to_row_major(
                geometry,
                span,
                self.n_planes,
                &self.matrices[0],
                residuals,
            );
        }
        for half in 0..n_halves {
            reorder::to_row_major(
                geometry,
                span,
                self.planes_in(half),
                &self.matrices[half],
                &mut self.half,
            );
            let pairs = zip(&mut residuals[..span], &*self.half);
            vectorised!(_ => if half == 0 {
                pairs.for_each(|(residual, low)| *residual = low.resize());
            } else {
                for (residual, &high) in pairs {
                    *residual = C::truncate(u64::from(high) << 32 | residual.to_u64() & 0xffff_ffff);
                }
            });
        }
    }

    fn planes_in(&self, half: usize) -> usize {
        (self.n_planes - half * LANES).min(LANES)
    }
}

/// Writes 32 bits of each mapped residual, from bit `FROM`. Returns the bits that any of them has.
#[inline(always)]
fn map_half<C: Code, const FROM: u32>(residuals: &[C], half: &mut [u32]) -> C {
    let mut used_bits = C::ZERO;
    for (word, &residual) in zip(half, residuals) {
        *word = (zigzag(residual).to_u64() >> FROM) as u32;
        used_bits = used_bits | zigzag(residual);
    }
    used_bits
}

/// Undoes [`zigzag`] on whole planes, of which there are far fewer than residuals. Plane 0 holds
/// the signs, and those from `n_planes` on count as zero.
#[inline(always)]
fn unzigzag(planes: &mut [Row], n_planes: usize) {
    let signs = planes[0];
    for p in 1..n_planes {
        let mut plane = planes[p];
        zip(&mut plane, &signs).for_each(|(word, sign)| *word ^= sign);
        planes[p - 1] = plane;
    }
    planes[n_planes - 1..].fill(signs);
}
