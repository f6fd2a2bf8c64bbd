//! The third stage, the `fast` coder: a block's residuals to bit planes without their zero words.
//!
//! Residuals of 64 bits are coded as two halves of 32 planes. The upper is rarely needed.

mod sparse;
mod transpose;

use std::iter::zip;

use bytemuck::try_cast_mut;

use crate::{
    Code,
    code::sign_mask,
    geometry::{Aligned, Buffer, Geometry, LANES, MAX_LEN, Matrix, Row, mask_where},
    reorder,
    simd::{Lane, vectorised},
    words::{Fault, Reader, Writer},
};

const MAX_HALVES: usize = 2;

/// A block's planes, and the room to make them in.
pub(crate) struct Planes {
    n_planes: usize,
    n_dense: usize,
    /// The words of all planes that are not zero.
    n_stored: usize,
    /// The bricks whose word is not zero, for each plane.
    masks: [u32; MAX_HALVES * LANES],
    matrices: Aligned<[Matrix; MAX_HALVES]>,
    /// One half of each residual, in row-major order.
    half: Buffer<u32>,
}

impl Planes {
    pub fn new() -> Self {
        Self {
            n_planes: 0,
            n_dense: 0,
            n_stored: 0,
            masks: [0; _],
            matrices: Aligned([[[0; _]; _]; _]),
            half: Buffer::default(),
        }
    }

    /// The number of planes.
    pub fn len(&self) -> usize {
        self.n_planes
    }

    /// Makes the planes of a block's first `residuals`. The rest are zero.
    pub fn split<C: Code>(&mut self, geometry: &Geometry, residuals: &[C]) {
        self.half[residuals.len()..geometry.len()].fill(0);
        let used_bits = vectorised!(_ => map_half::<C, 0>(residuals, &mut *self.half));
        self.n_planes = (u64::BITS - used_bits.to_u64().leading_zeros()) as usize;
        for half in 0..self.n_planes.div_ceil(LANES) {
            if half > 0 {
                vectorised!(_ => map_half::<C, 32>(residuals, &mut *self.half));
            }
            let (n_planes, matrix) = (self.planes_in(half), &mut self.matrices[half]);
            reorder::to_matrix(geometry, n_planes, &self.half, matrix);
            transpose::to_planes(matrix, n_planes);
        }
        let masks = &mut self.masks[..self.n_planes];
        self.n_stored = vectorised!(simd => {
            let mut n_stored = 0;
            for (mask, plane) in zip(&mut *masks, self.matrices.as_flattened()) {
                *mask = !mask_where(simd, plane, 0);
                n_stored += mask.count_ones() as usize;
            }
            n_stored
        });
        self.n_dense = masks.iter().take_while(|&&mask| mask == geometry.all_bricks()).count();
    }

    /// The coder's bits of the head.
    pub fn head(&self) -> u32 {
        (self.n_planes | self.n_dense << 8) as u32
    }

    /// The words that [`Planes::write`] writes.
    pub fn n_words(&self) -> usize {
        self.n_planes - self.n_dense + self.n_stored
    }

    pub fn write(&self, writer: &mut Writer) {
        for &mask in &self.masks[self.n_dense..self.n_planes] {
            writer.write(mask);
        }
        let planes = zip(&self.masks[..self.n_planes], self.matrices.as_flattened());
        vectorised!(simd => for (&mask, plane) in planes {
            sparse::write(simd, plane, mask, writer);
        });
    }

    /// Reads the planes that `head` announces, for residuals of type `C`.
    pub fn read<C: Code>(
        &mut self,
        geometry: &Geometry,
        head: u32,
        reader: &mut Reader,
    ) -> Result<(), Fault> {
        let [n_planes, n_dense, ..] = head.to_le_bytes().map(usize::from);
        let limit = C::BITS as usize;
        if n_planes > limit || n_dense > n_planes {
            return Err(Fault::Planes { n_planes, n_dense, limit });
        }
        self.n_planes = n_planes;
        let (dense, others) = self.masks[..n_planes].split_at_mut(n_dense);
        dense.fill(geometry.all_bricks());
        for mask in others {
            *mask = reader.read("masks")?;
            if *mask & !geometry.all_bricks() != 0 {
                return Err(Fault::NoSuchBrick("masks"));
            }
        }
        let planes = zip(&self.masks[..n_planes], self.matrices.as_flattened_mut());
        vectorised!(simd => {
            for (&mask, plane) in planes {
                sparse::read(simd, plane, mask, reader)?;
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
            return reorder::to_row_major(geometry, self.n_planes, &self.matrices[0], residuals);
        }
        for half in 0..n_halves {
            reorder::to_row_major(
                geometry,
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

/// Maps 0, −1, 1, −2, … to 0, 1, 2, 3, ….
#[inline(always)]
fn zigzag<C: Code>(residual: C) -> C {
    residual << 1 ^ sign_mask(residual)
}

/// Undoes [`zigzag`] on whole planes, of which there are far fewer than residuals. Plane 0 holds the
/// signs, and those from `n_planes` on count as zero.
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
