//! The first stage: a block's values to codes on the grid, and back.

use std::iter::zip;

use crate::{
    Code,
    float::Float,
    grid::{Grid, Point},
    simd::vectorised,
};

/// A grid, and the fill value that must stay apart from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quantiser<F: Float> {
    grid: Grid<F>,
    /// The fill's bits. Without a fill, or with +0.0, they are those of an infinity, which is an
    /// exception anyway.
    fill: F::Code,
}

/// What quantising found in a block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    pub has_outer: bool,
    pub has_exceptions: bool,
    /// Some value failed the check against the bound, so the block must be raw.
    pub has_unsound: bool,
}

impl<F: Float> Quantiser<F> {
    pub fn new(bound: f64, fill_bits: Option<u64>) -> Self {
        let fill = fill_bits.filter(|&bits| bits != 0);
        Self { grid: Grid::new(bound), fill: fill.map_or(F::INFINITY.bits(), F::Code::truncate) }
    }

    /// Writes the code of each value. Exceptions get 0, and a 1 in `flags`, which means
    /// nothing unless there are some.
    pub fn quantise(&self, values: &[F], codes: &mut [F::Code], flags: &mut [u32]) -> Findings {
        if self.grid.has_steps() && vectorised!(_ => self.quantise_inner(values, codes)) {
            return Findings::default();
        }
        vectorised!(_ => self.quantise_any(values, codes, flags))
    }

    #[inline(always)]
    fn quantise_any(self, values: &[F], codes: &mut [F::Code], flags: &mut [u32]) -> Findings {
        let mut found = Findings::default();
        for (&value, (code, flag)) in zip(values, zip(codes, flags)) {
            let point = self.grid.quantise(value);
            let is_exception = !value.is_finite() | self.meets_fill(value, &point);
            *code = if is_exception { F::Code::ZERO } else { point.code };
            *flag = is_exception.into();
            found.has_exceptions |= is_exception;
            found.has_outer |= !is_exception & point.is_outer;
            found.has_unsound |= !is_exception & !point.is_sound;
        }
        found
    }

    /// The short way, which nearly all blocks take. False if there is anything to find.
    #[inline(always)]
    fn quantise_inner(self, values: &[F], codes: &mut [F::Code]) -> bool {
        let mut is_plain = true;
        for (&value, code) in zip(values, codes) {
            let point = self.grid.quantise_inner(value);
            *code = point.code;
            is_plain &= !point.is_outer & point.is_sound & !self.meets_fill(value, &point);
        }
        is_plain
    }

    /// Replaces each value with what a decoder must give for it.
    pub fn snap(self, values: &mut [F]) {
        vectorised!(_ => for value in values {
            let point = self.grid.quantise(*value);
            let is_kept = !value.is_finite() | self.meets_fill(*value, &point) | !point.is_sound;
            *value = if is_kept { *value } else { point.decoded };
        });
    }

    /// Writes the value of each code.
    pub fn dequantise(&self, codes: &[F::Code], has_outer: bool, values: &mut [F]) {
        vectorised!(_ => {
            let grid = self.grid;
            if has_outer {
                for (&code, value) in zip(codes, values) {
                    *value = grid.value(code);
                }
            } else {
                for (&code, value) in zip(codes, values) {
                    *value = grid.inner_value(code);
                }
            }
        });
    }

    #[inline(always)]
    fn meets_fill(&self, value: F, point: &Point<F>) -> bool {
        (value.bits() == self.fill) | (point.decoded.bits() == self.fill)
    }
}
