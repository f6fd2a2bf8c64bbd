//! The first stage: a block's values to codes on the grid, and back.

use std::iter::zip;

use crate::{
    Code,
    code::{mask_if, sign_mask},
    float::Float,
    geometry::MAX_LEN,
    grid::{Grid, NARROW_BITS},
    simd::{Lane, vectorised},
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
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Findings {
    pub has_outer: bool,
    /// Some code is not narrow.
    pub has_wide: bool,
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
        vectorised!(_ => self.quantise_any(values, codes, flags))
    }

    /// The short way to the same, which nearly all blocks take: `None` unless all codes are narrow
    /// and there is nothing to find but exceptions. What is `expected` changes only the speed.
    pub fn quantise_narrow(
        &self,
        values: &[F],
        codes: &mut [u32; MAX_LEN],
        flags: &mut [u32],
        expected: Findings,
    ) -> Option<Findings> {
        if !self.grid.has_steps() || expected.has_outer || expected.has_wide {
            return None;
        }
        if self.may_be_plain(expected) && vectorised!(_ => self.quantise_plain(values, codes)) {
            return Some(Findings::default());
        }
        vectorised!(_ => self.quantise_masked(values, codes, flags))
    }

    /// Whether [`Quantiser::quantise_plain`] may be used, and is worth trying.
    pub fn may_be_plain(&self, expected: Findings) -> bool {
        self.grid.has_steps() && self.fill == F::INFINITY.bits() && expected == Findings::default()
    }

    #[inline(always)]
    fn quantise_any(self, values: &[F], codes: &mut [F::Code], flags: &mut [u32]) -> Findings {
        let (mut found, mut used_bits) = (Findings::default(), F::Code::ZERO);
        for (&value, (code, flag)) in zip(values, zip(codes, flags)) {
            let point = self.grid.quantise(value);
            let is_exception = self.is_special(value) | (point.decoded.bits() == self.fill);
            *code = if is_exception { F::Code::ZERO } else { point.code };
            *flag = is_exception.into();
            used_bits |= *code ^ sign_mask(*code);
            found.has_exceptions |= is_exception;
            found.has_outer |= !is_exception & point.is_outer;
            found.has_unsound |= !is_exception & !point.is_sound;
        }
        Findings { has_wide: used_bits >> NARROW_BITS != F::Code::ZERO, ..found }
    }

    /// Writes narrow codes, and returns whether they hold and there is nothing to find.
    #[inline(always)]
    pub fn quantise_plain(self, values: &[F], codes: &mut [u32]) -> bool {
        let mut all_hold = !F::Code::ZERO;
        for (&value, code) in zip(values, codes) {
            let holds;
            (*code, _, holds) = self.grid.quantise_narrow(value);
            all_hold &= holds;
        }
        sign_mask(all_hold) != F::Code::ZERO
    }

    #[inline(always)]
    fn quantise_masked(
        self,
        values: &[F],
        codes: &mut [u32],
        flags: &mut [u32],
    ) -> Option<Findings> {
        let (mut all_hold, mut any_flag) = (!F::Code::ZERO, 0);
        for (&value, (code, flag)) in zip(values, zip(codes, flags)) {
            let (own_code, decoded, holds) = self.grid.quantise_narrow(value);
            let is_special = self.is_special(value);
            let is_exception = is_special | (decoded.bits() == self.fill);
            *code = if is_exception { 0 } else { own_code };
            *flag = is_exception.into();
            any_flag |= *flag;
            all_hold &= holds | mask_if::<F::Code>(is_special);
        }
        let found = Findings { has_exceptions: any_flag != 0, ..Findings::default() };
        (sign_mask(all_hold) != F::Code::ZERO).then_some(found)
    }

    /// Replaces each value with what a decoder must give for it.
    pub fn snap(self, values: &mut [F]) {
        vectorised!(_ => for value in values {
            let point = self.grid.quantise(*value);
            let is_kept = self.is_special(*value) | (point.decoded.bits() == self.fill) | !point.is_sound;
            *value = if is_kept { *value } else { point.decoded };
        });
    }

    /// Writes the value of each code.
    pub fn dequantise<C: Lane>(&self, codes: &[C], has_outer: bool, values: &mut [F]) {
        vectorised!(_ => {
            let grid = self.grid;
            if has_outer {
                for (&code, value) in zip(codes, values) {
                    *value = grid.value(code.resize());
                }
            } else {
                for (&code, value) in zip(codes, values) {
                    *value = grid.inner_value(code);
                }
            }
        });
    }

    /// Whether a value is an exception whatever its code.
    #[inline(always)]
    fn is_special(&self, value: F) -> bool {
        !value.is_finite() | (value.bits() == self.fill)
    }
}
