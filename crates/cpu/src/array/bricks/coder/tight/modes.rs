//! Each brick's *mode*, which gives its Rice parameter k and says which of its slots are coded.
//!
//! Mode 0 is a brick of zeros. Mode 1 is *sparse*: k is 0, and a *group byte* says which groups of
//! four slots are coded. Any greater mode codes every slot, and k is the mode less 2.

use std::iter::zip;

use crate::{
    Code,
    array::{
        bricks::{
            coder::{Coded, planes::Planes},
            geometry::{Geometry, LANES, Matrix, Row, mask_where, set_bits},
        },
        words::{Fault, Reader, Writer},
    },
    code::bit_width,
    simd::vectorised,
};

/// The slots that a bit of a group byte stands for.
pub(super) const GROUP_LEN: usize = 4;
pub(super) const ALL_GROUPS: u32 = 0xff;

/// The sparse mode, and the first of those that code every slot.
const SPARSE: u32 = 1;
const FIRST_DENSE: u32 = 2;
const MAX_SPARSE_GROUPS: u32 = 5;
/// The head keeps the base mode in its lowest bits, and the number of masks in the next three.
const BASE_BITS: u32 = 6;
const MAX_BASE: u32 = (1 << BASE_BITS) - 1;

/// The modes of a block's bricks. Bricks past its last have mode 0.
#[derive(Default)]
pub(super) struct Modes {
    modes: Row,
    /// The groups of each brick that are coded.
    pub groups: Row,
    /// For each brick, the bitwise or of its mapped residuals. Only the encoder fills this in.
    pub used_bits: [u64; LANES],
}

impl Modes {
    /// Chooses for mapped residuals that are as wide as `C`, given as their low and high halves,
    /// and writes their quotients.
    pub fn choose<C: Code>(&mut self, [low, high]: [&Matrix; 2], quotients: &mut Matrix) {
        vectorised!(_ => self.choose_each::<C>(low, high, quotients));
    }

    /// Each innermost loop is over the bricks, so that it is vectorised.
    #[inline(always)]
    fn choose_each<C: Code>(&mut self, low: &Matrix, high: &Matrix, quotients: &mut Matrix) {
        let mapped = |slot_idx: usize, brick_idx: usize| {
            let [low, high] = [low[slot_idx][brick_idx], high[slot_idx][brick_idx]];
            C::truncate(u64::from(high) << 32 | u64::from(low))
        };
        let (mut used_bits, mut groups) = ([C::ZERO; LANES], [0u32; LANES]);
        for group_idx in 0..LANES / GROUP_LEN {
            for brick_idx in 0..LANES {
                let mut bits = C::ZERO;
                for i in 0..GROUP_LEN {
                    bits = bits | mapped(group_idx * GROUP_LEN + i, brick_idx);
                }
                used_bits[brick_idx] = used_bits[brick_idx] | bits;
                groups[brick_idx] |= u32::from(bits != C::ZERO) << group_idx;
            }
        }
        let (mut widths, mut dropped, mut sums) = ([0; LANES], [0; LANES], [0u32; LANES]);
        for brick_idx in 0..LANES {
            self.used_bits[brick_idx] = used_bits[brick_idx].to_u64();
            widths[brick_idx] = bit_width(used_bits[brick_idx]) as u32;
            dropped[brick_idx] = n_dropped(widths[brick_idx]);
        }
        for slot_idx in 0..LANES {
            for (brick_idx, sum) in sums.iter_mut().enumerate() {
                *sum += (mapped(slot_idx, brick_idx) >> dropped[brick_idx]).to_u64() as u32;
            }
        }
        let mut ks = [0; LANES];
        for (brick_idx, groups) in groups.into_iter().enumerate() {
            let k = rice_k(widths[brick_idx], sums[brick_idx]);
            let is_sparse = (k == 0) & (groups.count_ones() <= MAX_SPARSE_GROUPS);
            self.modes[brick_idx] = if is_sparse { groups.min(SPARSE) } else { FIRST_DENSE + k };
            self.groups[brick_idx] = if is_sparse { groups } else { ALL_GROUPS };
            ks[brick_idx] = k;
        }
        for (slot_idx, row) in quotients.iter_mut().enumerate() {
            // Writing to a local row tells the compiler that the output does not overlap the input.
            let mut shifted = [0; LANES];
            for (brick_idx, quotient) in shifted.iter_mut().enumerate() {
                *quotient = (mapped(slot_idx, brick_idx) >> ks[brick_idx]).to_u64() as u32;
            }
            *row = shifted;
        }
    }

    #[inline(always)]
    pub fn k(&self, brick_idx: usize) -> u32 {
        self.modes[brick_idx].saturating_sub(FIRST_DENSE)
    }

    pub fn n_planes(&self) -> usize {
        vectorised!(_ => (0..LANES).fold(0, |most, brick_idx| most.max(self.k(brick_idx)))) as usize
    }

    /// Sets the masks of the planes, and returns the words that they name.
    pub fn mask_planes(&self, planes: &mut Planes) -> usize {
        vectorised!(simd => {
            let mut bricks = !(mask_where(simd, &self.modes, 0) | mask_where(simd, &self.modes, SPARSE));
            let mut n_words = 0;
            for (mode, (mask, _)) in zip(FIRST_DENSE.., planes.iter_mut()) {
                bricks &= !mask_where(simd, &self.modes, mode);
                *mask = bricks;
                n_words += bricks.count_ones() as usize;
            }
            n_words
        })
    }

    /// The modes' bits of the head, and the words that [`Modes::write`] writes.
    pub fn code(&self, geometry: &Geometry) -> Coded {
        let (base, greatest) = vectorised!(_ => {
            let modes = self.modes[..geometry.n_bricks].iter();
            modes.fold((MAX_BASE, 0), |(base, most), &mode| (base.min(mode), most.max(mode)))
        });
        let (n_masks, n_sparse) = (bit_width(greatest - base), self.sparse().count_ones() as usize);
        Coded {
            head: base | (n_masks as u32) << BASE_BITS,
            n_words: n_masks + n_sparse.div_ceil(4),
        }
    }

    pub fn write(&self, geometry: &Geometry, head: u32, writer: &mut Writer) {
        let (base, n_masks) = fields(head);
        vectorised!(simd => for n in 0..n_masks {
            let mut bits = self.modes;
            bits.iter_mut().for_each(|mode| *mode = mode.wrapping_sub(base) >> n & 1);
            writer.write(mask_where(simd, &bits, 1) & geometry.all_bricks());
        });
        let sparse = self.sparse();
        let bytes = writer.take(sparse.count_ones().div_ceil(4) as usize).as_flattened_mut();
        bytes.fill(0);
        zip(bytes, set_bits(sparse)).for_each(|(byte, i)| *byte = self.groups[i] as u8);
    }

    pub fn read(
        &mut self,
        geometry: &Geometry,
        head: u32,
        max_bits: u32,
        reader: &mut Reader,
    ) -> Result<(), Fault> {
        let ((base, n_masks), limit) = (fields(head), max_bits - 1 + FIRST_DENSE);
        let masks = reader.take(n_masks as usize, "masks")?;
        let greatest = vectorised!(_ => {
            let mut modes = [base; LANES];
            for (n, &mask) in masks.iter().enumerate() {
                for (brick_idx, mode) in modes.iter_mut().enumerate() {
                    *mode += (u32::from_le_bytes(mask) >> brick_idx & 1) << n;
                }
            }
            modes[geometry.n_bricks..].fill(0);
            self.modes = modes;
            for (groups, mode) in zip(&mut self.groups, modes) {
                *groups = if mode < FIRST_DENSE { 0 } else { ALL_GROUPS };
            }
            modes.into_iter().fold(0, u32::max)
        });
        if greatest > limit {
            return Err(Fault::Mode { mode: greatest, limit });
        }
        let sparse = self.sparse();
        let bytes = reader.take(sparse.count_ones().div_ceil(4) as usize, "group bytes")?;
        zip(bytes.as_flattened(), set_bits(sparse))
            .for_each(|(&byte, i)| self.groups[i] = byte.into());
        Ok(())
    }

    /// The bricks that have a group byte.
    fn sparse(&self) -> u32 {
        vectorised!(simd => mask_where(simd, &self.modes, SPARSE))
    }
}

/// The base mode and the number of masks.
fn fields(head: u32) -> (u32, u32) {
    (head & MAX_BASE, head >> BASE_BITS & 7)
}

/// The low bits that a brick's sum leaves out, so that it fits 32 bits.
#[inline(always)]
fn n_dropped(width: u32) -> u32 {
    width.saturating_sub(27)
}

/// The least k that leaves each quotient under 32, and their sum at most 64.
#[inline(always)]
fn rice_k(width: u32, sum: u32) -> u32 {
    let least = width.saturating_sub(5);
    // Each quotient is under 32 already, so four more bits are always enough.
    let scaled = sum >> (least - n_dropped(width));
    let mut k = least;
    for extra in 0..4 {
        k += u32::from(scaled >> extra > 64);
    }
    k
}
