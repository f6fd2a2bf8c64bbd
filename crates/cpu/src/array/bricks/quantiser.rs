//! The first stage: a block's values to codes on the grid, and back.

use std::iter::zip;

use warpfuse_plan::{DType, Guarantee};

use super::{
    fences::Fences,
    geometry::MAX_LEN,
    grid::{CodeOf, Grid, NARROW_BITS},
};
use crate::{
    Code,
    bits::Bits,
    code::{mask_if, sign_mask},
    simd::{Lane, vectorised},
};

/// A grid, and the values that must stay exact on it.
#[derive(Clone, Copy)]
pub(crate) struct Quantiser<G: Grid> {
    grid: G,
    fences: Option<Fences<G>>,
}

/// What quantising found in a block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Findings {
    /// Some code is [outer](Grid::inner_value).
    pub has_outer: bool,
    /// Some code is not [narrow](NARROW_BITS), or belongs to a [far](Grid::is_far) value.
    pub has_large: bool,
    pub has_exceptions: bool,
    /// Some value failed the check against the bound, so the block must be raw.
    pub has_unsound: bool,
}

impl<G: Grid> Quantiser<G> {
    pub fn new(grid: G, dtype: DType, guarantee: &Guarantee) -> Self {
        Self { grid, fences: Fences::new(grid, dtype, guarantee) }
    }

    /// Writes the code of each value. Exceptions get a 1 in `flags`, which means nothing unless
    /// there are some.
    pub fn quantise(
        &self,
        values: &[G::Bits],
        codes: &mut [CodeOf<G>],
        flags: &mut [u32],
    ) -> Findings {
        self.flag_fenced(values, flags);
        vectorised!(_ => {
            let (grid, mut far) = (self.grid, Alike::new());
            for (&value, &flag) in zip(values, &*flags) {
                far.add(value, grid.is_far(value) | (flag != 0));
            }
            self.quantise_any(far.are_alike(), values, codes, flags)
        })
    }

    /// A quicker [`Quantiser::quantise`], which works for nearly all blocks. It gives `None` unless
    /// every value either has a narrow, ordinary code or is an exception. `expected` is what the
    /// previous block held, and only decides what is tried first.
    pub fn quantise_narrow(
        &self,
        values: &[G::Bits],
        codes: &mut [u32; MAX_LEN],
        flags: &mut [u32],
        expected: Findings,
    ) -> Option<Findings> {
        if !self.grid.has_short_way() || expected.has_outer || expected.has_large {
            return None;
        }
        if self.may_be_plain(expected) && vectorised!(_ => self.quantise_plain(values, codes)) {
            return Some(Findings::default());
        }
        vectorised!(_ => self.quantise_masked(values, codes, flags))
    }

    /// Whether [`Quantiser::quantise_plain`] may be used, and is worth trying.
    pub fn may_be_plain(&self, expected: Findings) -> bool {
        self.grid.has_short_way() && expected == Findings::default()
    }

    /// Quantises any block. `flags` must come from [`Quantiser::flag_fenced`]. If `are_far_kept`,
    /// the far values become exceptions.
    #[inline(always)]
    fn quantise_any(
        self,
        are_far_kept: bool,
        values: &[G::Bits],
        codes: &mut [CodeOf<G>],
        flags: &mut [u32],
    ) -> Findings {
        let (mut found, mut used_bits) = (Findings::default(), CodeOf::<G>::ZERO);
        for (&value, (code, flag)) in zip(values, zip(codes, flags)) {
            let (point, is_far) =
                (self.grid.quantise(self.stand_in(value)), self.grid.is_far(value));
            let is_exception = (*flag != 0) | !self.grid.is_finite(value) | is_far & are_far_kept;
            *code = if is_exception { Code::ZERO } else { point.code };
            *flag = is_exception.into();
            used_bits |= *code ^ sign_mask(*code);
            found.has_exceptions |= is_exception;
            found.has_large |= !is_exception & is_far;
            found.has_outer |= !is_exception & point.is_outer;
            found.has_unsound |= !is_exception & !point.is_sound;
        }
        found.has_large |= size_of::<G::Bits>() == 8 && used_bits >> NARROW_BITS != Code::ZERO;
        found
    }

    /// Writes a narrow code for each value. Returns whether they are all valid, in which case the
    /// block has no [`Findings`].
    #[inline(always)]
    pub fn quantise_plain(self, values: &[G::Bits], codes: &mut [u32]) -> bool {
        let mut all_hold = !CodeOf::<G>::ZERO;
        for (&value, code) in zip(values, codes) {
            let holds;
            (*code, holds) = self.narrow(value);
            all_hold &= holds;
        }
        sign_mask(all_hold) != Code::ZERO
    }

    /// Writes narrow codes, and flags each value that has none as an exception. That is right only
    /// if those values are all the same, and are far or missing. Otherwise it gives `None`.
    #[inline(always)]
    fn quantise_masked(
        self,
        values: &[G::Bits],
        codes: &mut [u32],
        flags: &mut [u32],
    ) -> Option<Findings> {
        let mut masked = Alike::new();
        for (&value, (code, flag)) in zip(values, zip(codes, flags)) {
            let (own_code, holds) = self.narrow(value);
            let is_masked = sign_mask(holds) == Code::ZERO;
            *code = own_code;
            *flag = is_masked.into();
            masked.add(value, is_masked);
        }
        let is_missing = |value| self.fences.is_some_and(|fences| fences.is_missing(value));
        let mask = masked.one_value();
        let is_mask = mask.is_none_or(|value| self.grid.is_far(value) || is_missing(value));
        let found = Findings { has_exceptions: mask.is_some(), ..Findings::default() };
        (masked.are_alike() && is_mask).then_some(found)
    }

    /// Replaces each value with what a decoder must give for it. `flags` is scratch.
    pub fn snap(self, values: &mut [G::Bits], flags: &mut [u32]) {
        self.flag_fenced(values, flags);
        vectorised!(_ => for (value, &flag) in zip(values, &*flags) {
            let point = self.grid.quantise(self.stand_in(*value));
            let is_kept = (flag != 0) | !self.grid.is_finite(*value) | !point.is_sound;
            *value = if is_kept { *value } else { self.clamped(point.decoded) };
        });
    }

    /// See [`Grid::close_gap`].
    pub fn close_gap<C: Lane>(&self, codes: &mut [C]) -> C {
        self.grid.close_gap(codes)
    }

    /// Writes the value of each code of a block that has this gap.
    pub fn dequantise<C: Lane>(
        &self,
        codes: &[C],
        (has_outer, gap): (bool, CodeOf<G>),
        values: &mut [G::Bits],
    ) {
        vectorised!(_ => {
            let this = Self { grid: self.grid.with_gap(gap), ..*self };
            if has_outer {
                for (&code, value) in zip(codes, values) {
                    *value = this.clamped(this.grid.value(code.resize()));
                }
            } else {
                for (&code, value) in zip(codes, values) {
                    *value = this.clamped(this.grid.inner_value(code));
                }
            }
        });
    }

    /// The value of the code 0.
    pub fn zero(&self) -> G::Bits {
        self.clamped(G::Bits::default())
    }

    /// Sets `flags` to 1 for the values that the fences make exceptions, and to 0 for the others.
    fn flag_fenced(&self, values: &[G::Bits], flags: &mut [u32]) {
        match &self.fences {
            Some(fences) => fences.flag_exceptions(values, flags),
            None => flags[..values.len()].fill(0),
        }
    }

    /// A narrow code, and a word whose sign bit is set if that is the value's code.
    #[inline(always)]
    fn narrow(&self, value: G::Bits) -> (u32, CodeOf<G>) {
        let (code, holds) = self.grid.quantise_narrow(value);
        let Some(fences) = &self.fences else { return (code, holds) };
        (code, holds & mask_if::<CodeOf<G>>(fences.is_clear(value)))
    }

    #[inline(always)]
    fn stand_in(&self, value: G::Bits) -> G::Bits {
        let Some(fences) = &self.fences else { return value };
        fences.stand_in(value)
    }

    #[inline(always)]
    fn clamped(&self, decoded: G::Bits) -> G::Bits {
        let Some(fences) = &self.fences else { return decoded };
        fences.clamp(decoded)
    }
}

/// Finds whether some chosen values of a block all have the same bits.
struct Alike<B: Bits> {
    in_some: B::Code,
    in_all: B::Code,
}

impl<B: Bits> Alike<B> {
    #[inline(always)]
    fn new() -> Self {
        Self { in_some: Code::ZERO, in_all: !B::Code::ZERO }
    }

    #[inline(always)]
    fn add(&mut self, value: B, is_chosen: bool) {
        let mask = mask_if::<B::Code>(is_chosen);
        self.in_some |= value.widen() & mask;
        self.in_all &= value.widen() | !mask;
    }

    /// Whether no two of them differ.
    #[inline(always)]
    fn are_alike(&self) -> bool {
        self.in_some & !self.in_all == Code::ZERO
    }

    /// Their value, if there are some and they are alike.
    #[inline(always)]
    fn one_value(&self) -> Option<B> {
        (self.in_some == self.in_all).then(|| B::low_bits_of(self.in_some))
    }
}
