//! The third stage, the `fast` coder: a block's residuals to bit planes without their zero words.
//!
//! Residuals of 64 bits are coded as two halves of 32 planes. The upper is rarely needed.

mod transpose;

use std::iter::zip;

use crate::{
    Code,
    code::sign_mask,
    geometry::{Aligned, Buffer, Geometry, LANES, Matrix, Row, nonzero_mask, set_bits},
    words::{Fault, Reader, Writer},
};

const MAX_HALVES: usize = 2;

/// A block's planes, and the room to make them in.
pub(crate) struct Planes {
    n_planes: usize,
    n_dense: usize,
    /// The bricks whose word is not zero, for each plane.
    masks: [u32; MAX_HALVES * LANES],
    matrices: Aligned<[Matrix; MAX_HALVES]>,
    /// One half of the mapped residuals, in row-major order.
    mapped: Buffer<u32>,
}

impl Planes {
    pub fn new() -> Self {
        Self {
            n_planes: 0,
            n_dense: 0,
            masks: [0; _],
            matrices: Aligned([[[0; _]; _]; _]),
            mapped: Buffer::default(),
        }
    }

    /// Makes the planes of `residuals`.
    #[inline(always)]
    pub fn split<C: Code>(&mut self, geometry: &Geometry, residuals: &[C]) {
        let mut used_bits = C::ZERO;
        for (mapped, &residual) in zip(&mut *self.mapped, residuals) {
            *mapped = zigzag(residual).to_u64() as u32;
            used_bits = used_bits | zigzag(residual);
        }
        self.n_planes = (u64::BITS - used_bits.to_u64().leading_zeros()) as usize;

        for half in 0..self.n_planes.div_ceil(LANES) {
            if half > 0 {
                for (mapped, &residual) in zip(&mut *self.mapped, residuals) {
                    *mapped = (zigzag(residual).to_u64() >> 32) as u32;
                }
            }
            let matrix = &mut self.matrices[half];
            geometry.to_matrix(&self.mapped, matrix);
            transpose::to_planes(matrix, (self.n_planes - half * LANES).min(LANES));
        }
        let masks = &mut self.masks[..self.n_planes];
        for (mask, plane) in zip(&mut *masks, self.matrices.as_flattened()) {
            *mask = nonzero_mask(plane);
        }
        self.n_dense = masks.iter().take_while(|&&mask| mask == geometry.all_bricks()).count();
    }

    /// The coder's bits of the head.
    #[inline(always)]
    pub fn head(&self) -> u32 {
        (self.n_planes | self.n_dense << 8) as u32
    }

    /// The words that [`Planes::write`] writes.
    #[inline(always)]
    pub fn n_words(&self) -> usize {
        let n_stored: u32 = self.masks[..self.n_planes].iter().map(|mask| mask.count_ones()).sum();
        self.n_planes - self.n_dense + n_stored as usize
    }

    #[inline(always)]
    pub fn write(&self, writer: &mut Writer) {
        for &mask in &self.masks[self.n_dense..self.n_planes] {
            writer.write(mask);
        }
        for (&mask, plane) in zip(&self.masks[..self.n_planes], self.matrices.as_flattened()) {
            write_plane(plane, mask, writer);
        }
    }

    /// Reads the planes that `head` announces, for residuals of type `C`.
    #[inline(always)]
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
        (self.n_planes, self.n_dense) = (n_planes, n_dense);
        let masks = reader.take(n_planes - n_dense, "masks")?;
        for (plane_idx, plane) in
            self.matrices.as_flattened_mut()[..n_planes].iter_mut().enumerate()
        {
            let mask = match plane_idx.checked_sub(n_dense) {
                Some(mask_idx) => u32::from_le_bytes(masks[mask_idx]),
                None => geometry.all_bricks(),
            };
            if mask & !geometry.all_bricks() != 0 {
                return Err(Fault::NoSuchBrick("masks"));
            }
            read_plane(plane, mask, reader)?;
        }
        Ok(())
    }

    /// Turns the planes that were read into `residuals`.
    #[inline(always)]
    pub fn join<C: Code>(&mut self, geometry: &Geometry, residuals: &mut [C]) {
        if self.n_planes == 0 {
            return residuals.fill(C::ZERO);
        }
        for half in 0..self.n_planes.div_ceil(LANES) {
            let matrix = &mut self.matrices[half];
            transpose::to_slots(matrix, (self.n_planes - half * LANES).min(LANES));
            geometry.to_row_major(matrix, &mut self.mapped);
            if half == 0 {
                for (residual, &mapped) in zip(&mut *residuals, &*self.mapped) {
                    *residual = unzigzag(C::truncate(mapped.into()));
                }
            } else {
                // Only bit 0 decides the sign, so the upper half just flips its own bits.
                for (residual, &mapped) in zip(&mut *residuals, &*self.mapped) {
                    *residual = *residual ^ C::truncate(u64::from(mapped) << 31);
                }
            }
        }
    }
}

#[inline(always)]
fn write_plane(plane: &Row, mask: u32, writer: &mut Writer) {
    for (word, brick_idx) in zip(writer.take(mask.count_ones() as usize), set_bits(mask)) {
        *word = plane[brick_idx].to_le_bytes();
    }
}

#[inline(always)]
fn read_plane(plane: &mut Row, mask: u32, reader: &mut Reader) -> Result<(), Fault> {
    *plane = [0; _];
    for (word, brick_idx) in zip(reader.take(mask.count_ones() as usize, "planes")?, set_bits(mask))
    {
        plane[brick_idx] = u32::from_le_bytes(*word);
    }
    Ok(())
}

/// Maps 0, −1, 1, −2, … to 0, 1, 2, 3, ….
#[inline(always)]
fn zigzag<C: Code>(residual: C) -> C {
    residual << 1 ^ sign_mask(residual)
}

#[inline(always)]
fn unzigzag<C: Code>(mapped: C) -> C {
    mapped >> 1 ^ (mapped & C::ONE).wrapping_neg()
}
