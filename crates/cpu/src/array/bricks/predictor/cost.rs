//! What each set of axes would cost a block, judged from four samples in each brick.
//!
//! A vector here has a lane for each of eight bricks. In squares and cubes the even bricks come
//! first.

use fearless_simd::prelude::*;
use warpfuse_plan::block::SAMPLES;

use crate::{
    Code,
    array::bricks::geometry::{Geometry, LANES, STRIP_LEN},
    code::{mask_if, sign_bit},
    simd::{Lane, WIDTH, load, store, vectorised},
};

/// The number of subsets of three axes, which is also the number of corners of a cube.
const N_SETS: usize = 8;

/// For each set of axes and each brick, the sum of the magnitudes of four sampled differences.
pub(super) struct Samples<C> {
    totals: [[C; LANES]; N_SETS],
    n_sets: usize,
    /// The lanes whose bricks count.
    counted: u32,
}

impl<C: Lane> Samples<C> {
    /// Samples the whole strips in `block`. Any after them are taken for zeros. Only the bricks in
    /// `counted` add to a cost.
    #[inline(always)]
    pub fn of(geometry: &Geometry, block: &[C], mut counted: u32) -> Self {
        if geometry.extents[1] > 1 && counted != !0 {
            let brick_of = |lane: u32| lane / 8 * 8 + lane % 4 * 2 + lane / 4 % 2;
            counted =
                (0..32).fold(0, |lanes, lane| lanes | (counted >> brick_of(lane) & 1) << lane);
        }
        let mut samples = Self { totals: [[C::ZERO; _]; _], n_sets: 0, counted };
        samples.take(geometry, block);
        samples
    }

    /// The cost of each set of the block's axes.
    pub fn costs(&self) -> [u32; N_SETS] {
        vectorised!(_ => {
            let mut costs = [0; N_SETS];
            for (cost, totals) in costs.iter_mut().zip(&self.totals[..self.n_sets]) {
                *cost = cost_of(totals, self.counted);
            }
            costs
        })
    }

    fn take(&mut self, geometry: &Geometry, block: &[C]) {
        vectorised!(simd => match geometry.extents {
            [1, 1, _] => self.take_with::<_, 1>(simd, block),
            [1, _, _] => self.take_with::<_, 2>(simd, block),
            _ => self.take_with::<_, 3>(simd, block),
        });
    }

    #[inline(always)]
    fn take_with<S: Simd, const RANK: usize>(&mut self, simd: S, block: &[C]) {
        self.n_sets = 1 << RANK;
        for (column, strip) in (0..LANES).step_by(WIDTH).zip(block.as_chunks().0) {
            let bricks = Bricks::<S, C, RANK> { simd, strip };
            let mut totals = [C::Vector::<S>::splat(simd, C::ZERO); N_SETS];
            // Not a loop, so that each slot is a constant.
            let [a, b, c, d] = SAMPLES[RANK - 1];
            bricks.add_sizes(a as usize, &mut totals);
            bricks.add_sizes(b as usize, &mut totals);
            bricks.add_sizes(c as usize, &mut totals);
            bricks.add_sizes(d as usize, &mut totals);
            for (row, &total) in self.totals.iter_mut().zip(&totals[..1 << RANK]) {
                store(total, row, column);
            }
        }
    }
}

/// Estimates a block's size as the sum, over the `counted` bricks, of the logarithm of each one's
/// total. The unit is an eighth of a bit.
#[inline(always)]
pub(super) fn cost_of<C: Code>(totals: &[C; LANES], counted: u32) -> u32 {
    let mut cost = 0;
    for (brick_idx, total) in (0u32..).zip(totals) {
        let logarithm = (total.to_u64() as f32 + 1.0).to_bits() >> 20;
        cost += if counted >> brick_idx & 1 != 0 { logarithm } else { 0 };
    }
    cost
}

/// A strip of a block of `RANK` axes.
struct Bricks<'a, S, C, const RANK: usize> {
    simd: S,
    strip: &'a [C; STRIP_LEN],
}

impl<S: Simd, C: Lane, const RANK: usize> Bricks<'_, S, C, RANK> {
    #[inline(always)]
    fn add_sizes(&self, sample: usize, totals: &mut [C::Vector<S>; N_SETS]) {
        // At first, each set bit of an index into `corners` stands for one step back along an axis.
        // The loop below turns it into a difference along that axis.
        let zero = C::Vector::<S>::splat(self.simd, C::ZERO);
        let mut corners = [zero; N_SETS];
        for (corner, codes) in corners[..1 << RANK].iter_mut().enumerate() {
            *codes = self.codes_of(sample - (corner & 1) - 2 * (corner & 2) - 4 * (corner & 4));
        }
        let signs = zero - (corners[0] >> (<C as Code>::BITS - 1));
        totals[0] += (corners[0] ^ signs) - signs;

        // With their sign bits flipped, signed numbers compare as unsigned ones.
        let flip = C::Vector::<S>::splat(self.simd, sign_bit());
        for axis in 0..RANK {
            let bit = 1 << axis;
            for set in 0..bit {
                let (here, before) = (corners[set] ^ flip, corners[set + bit] ^ flip);
                totals[set + bit] += here.max(before) - here.min(before);
            }
            for i in 0..1 << RANK {
                if i & bit != 0 {
                    corners[i] = corners[i - bit] - corners[i];
                }
            }
        }
    }

    /// The code in a slot of each brick. It is blended from loads that each bring some of the codes
    /// to their lanes, which takes no shuffles.
    #[inline(always)]
    fn codes_of(&self, slot_idx: usize) -> C::Vector<S> {
        let (z, y, x) = (slot_idx / 16, slot_idx / 4, slot_idx % 4);
        // The slot's position in the first brick, and that of the first brick of each load.
        let (at, origins): (usize, &[usize]) = match RANK {
            1 => (slot_idx, &[0, 32, 64, 96, 128, 160, 192, 224]),
            2 => (32 * y + x, &[0, 8, 16, 24]),
            _ => (128 * z + 16 * (y % 4) + x, &[0, 8, 64, 72]),
        };
        let mut codes = C::Vector::<S>::splat(self.simd, C::ZERO);
        for (i, origin) in origins.iter().enumerate() {
            let lanes =
                C::Vector::<S>::from_fn(self.simd, |lane| mask_if(lane % origins.len() == i));
            codes |= load::<S, C::Vector<S>>(self.simd, self.strip, origin + at - i) & lanes;
        }
        codes
    }
}
