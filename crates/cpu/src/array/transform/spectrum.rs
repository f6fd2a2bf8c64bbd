//! The encoder's way from a block's values to quantised coefficients.

use std::iter::zip;

use warpfuse_plan::transform::{BLOCK_LEN, DEAD_ZONE, SIGNIFICANT, SPREAD_BITS, STEPS};

use super::{
    geometry::Geometry,
    list::log2_of_ratio,
    passes::{self, Numbers},
    scale::{Scale, Value, middle},
};
use crate::{
    float::Float,
    simd::{WIDTH, non_zeros, set_bits, vectorised},
};

const MAX_SPREAD: f32 = (1 << SPREAD_BITS) as f32;

/// A block's coefficients, and the numbers that they come from or give back.
#[derive(Default)]
pub(super) struct Spectrum {
    numbers: Numbers,
    coefficients: Numbers,
}

impl Spectrum {
    /// Makes the quantised coefficients of `reals`, of which those that are not NaN lie in `range`.
    /// Returns the number of their step, and their offset in units. Fails if the range is too wide.
    ///
    /// Exceptions leave holes, and any plain filling would have edges that cost many coefficients.
    /// So they take what the block decodes to with a very coarse step, then with half that, and so
    /// on.
    pub fn analyse<T: Value>(
        &mut self,
        scale: &Scale<T>,
        geometry: &Geometry,
        reals: &[T::Real; BLOCK_LEN],
        range: [T::Real; 2],
        has_exceptions: bool,
    ) -> Option<(u32, i64)> {
        if scale.unit == T::Real::ZERO {
            self.coefficients.fill(0.0);
            return Some((0, 0));
        }
        let per_unit = T::Real::from_f32(1.0) / scale.unit;
        let centre = middle(range) * per_unit;
        // A range that overflows gives −∞, so the magnitude is taken to make that fail too.
        let spread = Some(range[1].mul_add(per_unit, -centre).to_f32().abs())
            .filter(|&spread| spread < MAX_SPREAD)?;
        let mut n_rounds = if has_exceptions { (4 * spread as u32 + 1).ilog2() } else { 0 };
        let centred = move |real: T::Real, guess: f32| {
            let number = real.mul_add(per_unit, -centre).to_f32();
            if number.is_nan() { guess } else { number }
        };
        vectorised!(_ => zip(&mut *self.numbers, reals).for_each(|(number, &real)| *number = centred(real, 0.0)));
        loop {
            passes::forward(geometry, &mut self.numbers, &mut self.coefficients);
            let significant = (scale.bound * per_unit).to_f32() * SIGNIFICANT;
            let step_idx = self.choose_step(geometry, 1.0 / significant);
            let step = (scale.step(step_idx) * per_unit).to_f32() * (1 << n_rounds) as f32;
            let (offset, shift) = self.take_offset(geometry, centre);
            self.quantise(1.0 / step);
            if n_rounds == 0 {
                return Some((step_idx, offset));
            }
            self.synthesise(geometry);
            vectorised!(_ => for row in geometry.rows() {
                for (number, &real) in zip(&mut self.numbers[row.clone()], &reals[row]) {
                    *number = centred(real, number.mul_add(step, shift).clamp(-MAX_SPREAD, MAX_SPREAD));
                }
            });
            n_rounds -= 1;
        }
    }

    /// Puts the quantised coefficients in the order of their list, among `integers` that are all 0.
    pub fn list(&self, geometry: &Geometry, integers: &mut [i32; BLOCK_LEN]) {
        let positions = geometry.coefficients.positions.as_chunks::<64>().0;
        vectorised!(simd => for (part, positions) in zip(self.coefficients.as_chunks::<64>().0, positions) {
            for i in set_bits(non_zeros(simd, bytemuck::cast_ref(part))) {
                integers[usize::from(positions[i]) % BLOCK_LEN] = part[i] as i32;
            }
        });
    }

    /// Takes the quantised coefficients through the inverse transform.
    pub fn synthesise(&mut self, geometry: &Geometry) -> &Numbers {
        passes::inverse(geometry, &mut self.coefficients, &mut self.numbers);
        &self.numbers
    }

    /// Coefficients that are dropped add little error. So the fewer that matter, the larger the
    /// step can be before values need corrections.
    fn choose_step(&self, geometry: &Geometry, per_significant: f32) -> u32 {
        let n_rows = BLOCK_LEN / geometry.shape.side();
        let sixteenths: u32 = vectorised!(_ => {
            let mut energies = [0.0; 32 * WIDTH];
            for frequency in self.coefficients.chunks_exact(n_rows) {
                for (energy, coefficient) in zip(&mut energies, frequency) {
                    let share = (coefficient.abs() * per_significant).lesser(1.0);
                    *energy = share.mul_add(share, *energy);
                }
            }
            energies.iter().map(|energy| (16.0 * energy) as u32).sum()
        });
        log2_of_ratio(16 * geometry.n_values() as u32, sixteenths + 1).min(STEPS.len() as u32 - 1)
    }

    /// Moves the first tile's mean, as a whole number of units, out of the coefficients. Returns
    /// that number, and how far it is from `centre`.
    fn take_offset<R: Float>(&mut self, geometry: &Geometry, centre: R) -> (i64, f32) {
        let side = geometry.shape.side();
        let gain = |place| (geometry.tile_extents(place).iter().product::<usize>() as f32).sqrt();
        let mean = centre + R::from_f32(self.coefficients[0] * (1.0 / gain(0)));
        let offset = mean.into().round_ties_even();
        let shift = (R::from_f64(offset) - centre).to_f32();
        for first in (0..BLOCK_LEN).step_by(geometry.shape.tile_len()) {
            let constant = &mut self.coefficients[first / side];
            *constant = (-shift).mul_add(gain(first), *constant);
        }
        (offset as i64, shift)
    }

    fn quantise(&mut self, per_step: f32) {
        vectorised!(_ => for coefficient in &mut *self.coefficients {
            let steps = *coefficient * per_step;
            *coefficient = if steps.abs() >= DEAD_ZONE { steps.round_ties_even() } else { 0.0 };
        });
    }
}
