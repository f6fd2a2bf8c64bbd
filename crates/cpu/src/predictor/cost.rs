//! What each set of axes would cost a block, judged from four samples in each brick.
//!
//! A vector here has a lane for each of eight bricks. Costs sum over all bricks, so it does not
//! matter which lane has which.

use fearless_simd::prelude::*;
use warpfuse_plan::block::SAMPLES;

use crate::{
    Code,
    code::sign_bit,
    geometry::{Geometry, LANES, MAX_LEN},
    simd::{Lane, WIDTH, load, store, vectorised},
};

/// The sets of three axes, and the corners of a cube.
const N_SETS: usize = 8;
/// Where the totals keep the samples' magnitudes, in the sense of *peak*.
const MAGNITUDES: usize = N_SETS;

/// The sum of each brick's four sizes, for each set of axes.
pub(super) struct Samples<C> {
    totals: [[C; LANES]; N_SETS + 1],
    n_sets: usize,
    n_bricks: usize,
}

impl<C: Lane> Samples<C> {
    #[inline(always)]
    pub fn of(geometry: &Geometry, block: &[C; MAX_LEN]) -> Self {
        let mut samples =
            Self { totals: [[C::ZERO; _]; _], n_sets: 0, n_bricks: geometry.n_bricks };
        samples.take(geometry, block);
        samples
    }

    /// The cost of each set of the block's axes.
    pub fn costs(&self) -> [u32; N_SETS] {
        vectorised!(_ => {
            let mut costs = [0; N_SETS];
            for (cost, totals) in costs.iter_mut().zip(&self.totals[..self.n_sets]) {
                *cost = cost_of(totals, self.n_bricks);
            }
            costs
        })
    }

    /// The cost of counting down from `peak`.
    pub fn cost_below(&self, peak: C) -> u32 {
        vectorised!(_ => {
            let mut totals = self.totals[MAGNITUDES];
            totals.iter_mut().for_each(|total| *total = (peak << 2u32).wrapping_sub(*total));
            cost_of(&totals, self.n_bricks)
        })
    }

    fn take(&mut self, geometry: &Geometry, block: &[C; MAX_LEN]) {
        vectorised!(simd => match geometry.extents {
            [1, 1, _] => self.take_with::<_, 1>(simd, geometry, block),
            [1, _, _] => self.take_with::<_, 2>(simd, geometry, block),
            _ => self.take_with::<_, 3>(simd, geometry, block),
        });
    }

    #[inline(always)]
    fn take_with<S: Simd, const RANK: usize>(
        &mut self,
        simd: S,
        geometry: &Geometry,
        block: &[C; MAX_LEN],
    ) {
        self.n_sets = 1 << RANK;
        for column in (0..geometry.n_bricks.min(LANES)).step_by(WIDTH) {
            let bricks = Bricks::<S, C, RANK> { simd, geometry, block, column };
            let mut totals = [C::Vector::<S>::splat(simd, C::ZERO); N_SETS + 1];
            // Not a loop, so that each slot is a constant.
            let [a, b, c, d] = SAMPLES[RANK - 1];
            bricks.add_sizes(a as usize, &mut totals);
            bricks.add_sizes(b as usize, &mut totals);
            bricks.add_sizes(c as usize, &mut totals);
            bricks.add_sizes(d as usize, &mut totals);
            for (row, &total) in self.totals.iter_mut().zip(&totals[..1 << RANK]) {
                store(total, row, column);
            }
            store(totals[MAGNITUDES], &mut self.totals[MAGNITUDES], column);
        }
    }
}

/// The sum over the bricks of a logarithm, in eighths of a bit.
#[inline(always)]
fn cost_of<C: Code>(totals: &[C; LANES], n_bricks: usize) -> u32 {
    let mut cost = 0;
    for (brick_idx, total) in (0u32..).zip(totals) {
        let logarithm = (total.to_u64() as f32 + 1.0).to_bits() >> 20;
        cost += if brick_idx < n_bricks as u32 { logarithm } else { 0 };
    }
    cost
}

/// Eight bricks of a block of `RANK` axes, from brick `column` on.
struct Bricks<'a, S, C, const RANK: usize> {
    simd: S,
    geometry: &'a Geometry,
    block: &'a [C; MAX_LEN],
    column: usize,
}

impl<S: Simd, C: Lane, const RANK: usize> Bricks<'_, S, C, RANK> {
    #[inline(always)]
    fn add_sizes(&self, sample: usize, totals: &mut [C::Vector<S>; N_SETS + 1]) {
        // Each bit of an index stands for a step back along an axis, and later for a difference.
        let zero = C::Vector::<S>::splat(self.simd, C::ZERO);
        let mut corners = [zero; N_SETS];
        [corners[1], corners[0]] = self.pair_ending_at(sample);
        if RANK >= 2 {
            [corners[3], corners[2]] = self.pair_ending_at(sample - 4);
        }
        if RANK == 3 {
            [corners[5], corners[4]] = self.pair_ending_at(sample - 16);
            [corners[7], corners[6]] = self.pair_ending_at(sample - 20);
        }
        let signs = zero - (corners[0] >> (<C as Code>::BITS - 1));
        totals[MAGNITUDES] += corners[0] ^ signs;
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

    /// The codes of an odd slot's neighbour before it, and its own.
    #[inline(always)]
    fn pair_ending_at(&self, slot_idx: usize) -> [C::Vector<S>; 2] {
        if RANK == 1 {
            let bricks = &self.block[self.column * LANES..][..WIDTH * LANES];
            let mut pair = [C::Vector::<S>::splat(self.simd, C::ZERO); 2];
            for lane in 0..WIDTH {
                pair[0][lane] = bricks[lane * LANES + slot_idx - 1];
                pair[1][lane] = bricks[lane * LANES + slot_idx];
            }
            return pair;
        }
        let (row, x) = (slot_idx / 4 * 4, slot_idx % 4);
        let low = pick(self.rows(0, row), self.rows(2, row), [x - 1, x]);
        let high = pick(self.rows(4, row), self.rows(6, row), [x - 1, x]);
        [pick(low, high, [0, 2]), pick(low, high, [1, 3])]
    }

    /// Four slots of a brick, and the same of the next.
    #[inline(always)]
    fn rows(&self, brick_idx: usize, slot_idx: usize) -> C::Vector<S> {
        let at = self.geometry.position(self.column + brick_idx, slot_idx);
        load(self.simd, self.block, at / WIDTH * WIDTH)
    }
}

/// From each four lanes, two of `a` and then the same two of `b`.
#[inline(always)]
fn pick<S: Simd, V: SimdInt<S>>(a: V, b: V, lanes: [usize; 2]) -> V {
    let mut picked = a;
    for i in 0..WIDTH {
        let from = i / 4 * 4 + lanes[i % 2];
        picked[i] = if i % 4 < 2 { a[from] } else { b[from] };
    }
    picked
}
