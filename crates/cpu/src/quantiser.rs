//! The first stage: a block's values to codes on the grid, and back.

use std::iter::zip;

use crate::{
    Code,
    bits::Bits,
    code::{mask_if, sign_mask},
    geometry::MAX_LEN,
    grid::{CodeOf, Grid, NARROW_BITS},
    simd::{Lane, vectorised},
};

/// A grid, and the fill value that must stay apart from it.
#[derive(Clone, Copy)]
pub(crate) struct Quantiser<G: Grid> {
    grid: G,
    fill: Fill<G::Bits>,
}

/// What quantising found in a block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Findings {
    pub has_outer: bool,
    /// Some code is not narrow, or is that of a far value.
    pub has_large: bool,
    pub has_exceptions: bool,
    /// Some value failed the check against the bound, so the block must be raw.
    pub has_unsound: bool,
}

impl<G: Grid> Quantiser<G> {
    pub fn new(grid: G, fill_bits: Option<u64>) -> Self {
        Self { grid, fill: Fill::new(fill_bits.filter(|&bits| bits != 0)) }
    }

    /// Writes the code of each value. Exceptions get a 1 in `flags`, which means nothing unless
    /// there are some.
    pub fn quantise(
        &self,
        values: &[G::Bits],
        codes: &mut [CodeOf<G>],
        flags: &mut [u32],
    ) -> Findings {
        vectorised!(_ => {
            let mut far = Far::new();
            values.iter().for_each(|&value| far.add(value, self.is_far(value)));
            self.quantise_any(far.are_alike(), values, codes, flags)
        })
    }

    /// The short way to the same, which nearly all blocks take: `None` unless all codes are narrow
    /// and there is nothing to find but exceptions. What is `expected` changes only the speed.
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
        self.grid.has_short_way() && !self.fill.is_declared() && expected == Findings::default()
    }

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
            let (point, is_far) = (self.grid.quantise(value), self.is_far(value));
            let is_exception =
                self.is_special(value) | self.fill.is(point.decoded) | is_far & are_far_kept;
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

    /// Writes narrow codes, and returns whether they hold and there is nothing to find.
    #[inline(always)]
    pub fn quantise_plain(self, values: &[G::Bits], codes: &mut [u32]) -> bool {
        let mut all_hold = !CodeOf::<G>::ZERO;
        for (&value, code) in zip(values, codes) {
            let holds;
            (*code, _, holds) = self.grid.quantise_narrow(value);
            all_hold &= holds;
        }
        sign_mask(all_hold) != Code::ZERO
    }

    /// Takes all far values for exceptions, which is right if they are alike.
    #[inline(always)]
    fn quantise_masked(
        self,
        values: &[G::Bits],
        codes: &mut [u32],
        flags: &mut [u32],
    ) -> Option<Findings> {
        let (mut all_hold, mut any_flag, mut far) = (!CodeOf::<G>::ZERO, 0, Far::new());
        for (&value, (code, flag)) in zip(values, zip(codes, flags)) {
            let (own_code, decoded, holds) = self.grid.quantise_narrow(value);
            let is_far = self.is_far(value);
            *code = own_code;
            *flag = (is_far | self.fill.is(decoded)).into();
            any_flag |= *flag;
            all_hold &= holds | mask_if::<CodeOf<G>>(is_far);
            far.add(value, is_far);
        }
        let found = Findings { has_exceptions: any_flag != 0, ..Findings::default() };
        (sign_mask(all_hold) != Code::ZERO && far.are_alike()).then_some(found)
    }

    /// Replaces each value with what a decoder must give for it.
    pub fn snap(self, values: &mut [G::Bits]) {
        vectorised!(_ => for value in values {
            let point = self.grid.quantise(*value);
            let is_kept = self.is_special(*value) | self.fill.is(point.decoded) | !point.is_sound;
            *value = if is_kept { *value } else { point.decoded };
        });
    }

    /// Writes the value of each code.
    pub fn dequantise<C: Lane>(&self, codes: &[C], has_outer: bool, values: &mut [G::Bits]) {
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

    /// Whether a value is an exception whatever its code and its block.
    #[inline(always)]
    fn is_special(&self, value: G::Bits) -> bool {
        !self.grid.is_finite(value) | self.fill.is(value)
    }

    #[inline(always)]
    fn is_far(&self, value: G::Bits) -> bool {
        self.grid.is_far(value) | self.fill.is(value)
    }
}

/// An optional fill value, which is tested for without a branch.
#[derive(Clone, Copy)]
pub(crate) struct Fill<B: Bits> {
    bits: B::Code,
    /// All ones if there is no fill, or else zero.
    absence: B::Code,
}

impl<B: Bits> Fill<B> {
    pub fn new(bits: Option<u64>) -> Self {
        Self { bits: Code::truncate(bits.unwrap_or(0)), absence: mask_if(bits.is_none()) }
    }

    fn is_declared(&self) -> bool {
        self.absence == Code::ZERO
    }

    #[inline(always)]
    pub fn is(&self, value: B) -> bool {
        value.widen() ^ self.bits | self.absence == Code::ZERO
    }
}

/// The bits that some, and that all, of a block's far values have.
struct Far<B: Bits> {
    in_some: B::Code,
    in_all: B::Code,
}

impl<B: Bits> Far<B> {
    #[inline(always)]
    fn new() -> Self {
        Self { in_some: Code::ZERO, in_all: !B::Code::ZERO }
    }

    #[inline(always)]
    fn add(&mut self, value: B, is_far: bool) {
        let mask = mask_if::<B::Code>(is_far);
        self.in_some |= value.widen() & mask;
        self.in_all &= value.widen() | !mask;
    }

    /// Whether no two of them differ.
    #[inline(always)]
    fn are_alike(&self) -> bool {
        self.in_some & !self.in_all == Code::ZERO
    }
}
