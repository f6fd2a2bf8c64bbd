//! A *packed* block does not code its *holes*: its zeros, or else its one missing value. Masks say
//! where they are, and the other codes move up, by brick and then by slot, to fill the first slots.

use std::iter::zip;

use warpfuse_plan::block::{
    FULL_BRICK_COST, HEAD_EXCEPTIONS, HEAD_PACKED, HEAD_SECOND_MASK, HEAD_SHARED_EXCEPTION,
    MIN_HOLES, MIXED_BRICK_COST,
};

use super::{
    exceptions::Mask,
    flags::Flags,
    geometry::{Geometry, LANES, MAX_LEN, Row, set_bits},
};
use crate::{
    Code,
    array::words::{Fault, Reader, Writer, words_in},
    bits::Bits,
    code::{mask_if, sign_mask},
    simd::vectorised,
};

/// The bits that the head of every packed block has.
pub(super) const HEAD_HOLES: u32 = HEAD_PACKED | HEAD_EXCEPTIONS | HEAD_SHARED_EXCEPTION;

/// A block's holes, as one or two masks, each with the value that its slots have. The first mask
/// also covers the padding. The second is for −0 in a block that has both zeros.
pub(super) struct Holes<B> {
    first: (Mask, B),
    second: Option<(Mask, B)>,
}

impl<B: Bits> Holes<B> {
    /// The holes of a block of `extents`, in which these `slots` all have one `value`.
    pub fn new(geometry: &Geometry, extents: [usize; 3], mut slots: Row, value: B) -> Self {
        let inside = geometry.slots_inside(extents);
        zip(&mut slots[..geometry.n_bricks], inside).for_each(|(slots, inside)| *slots |= !inside);
        Self { first: (Mask::new(slots), value), second: None }
    }

    /// The holes that a block's zeros make, or `None` if it has no zeros. `codes` is the whole
    /// block, with the first code repeated in its padding.
    pub fn of_zeros<C: Code>(
        geometry: &Geometry,
        extents: [usize; 3],
        (codes, has_magnitudes): (&[C], bool),
        flags: &mut Flags,
    ) -> Option<Self> {
        let is_zero = |code: C| code ^ sign_mask(code) & mask_if(has_magnitudes) == C::ZERO;
        if !vectorised!(_ => codes.iter().fold(false, |any, &code| any | is_zero(code))) {
            return None;
        }
        let mut slots_of = |wanted: C| {
            let words = &mut flags.words[..codes.len()];
            vectorised!(_ => for (flag, &code) in zip(&mut *words, codes) {
                *flag = (code == wanted).into();
            });
            geometry.clear_padding(words, extents);
            let is_found = vectorised!(_ => words.iter().fold(0, |any, flag| any | flag) != 0);
            is_found.then(|| flags.masks(geometry))
        };
        let negative_zero = B::low_bits_of(B::top_bit());
        match (slots_of(C::ZERO), has_magnitudes.then(|| slots_of(!C::ZERO)).flatten()) {
            (Some(positive), negative) => Some(Self {
                second: negative.map(|slots| (Mask::new(slots), negative_zero)),
                ..Self::new(geometry, extents, positive, B::default())
            }),
            (None, negative) => {
                negative.map(|slots| Self::new(geometry, extents, slots, negative_zero))
            }
        }
    }

    /// Whether the zeros cost so much that the block should be packed without a trial. Each is
    /// assumed to take `precision` bits if it is coded. Together that must exceed what packing
    /// costs in masks and in worse prediction.
    pub fn are_costly(&self, geometry: &Geometry, precision: usize) -> bool {
        let [n_holes, n_mixed, n_bricks] = self.count(geometry);
        n_holes * precision > MIXED_BRICK_COST * n_mixed + FULL_BRICK_COST * (n_bricks - n_mixed)
    }

    /// Whether packing is worth a try for a block that takes `n_words` without it. The holes must
    /// be many, and seem to cost twice as much as their masks would.
    pub fn may_pay(&self, geometry: &Geometry, n_words: usize) -> bool {
        let [n_holes, n_mixed, n_bricks] = self.count(geometry);
        n_holes >= MIN_HOLES * n_bricks && n_holes * n_words > MIXED_BRICK_COST * n_mixed * n_bricks
    }

    /// Counts over the bricks that hold at least one value. Returns the holes in those bricks, the
    /// number of them that have a hole, and the number of them in all.
    fn count(&self, geometry: &Geometry) -> [usize; 3] {
        self.kept(geometry).filter(|&kept| kept != 0).fold(
            [0; 3],
            |[n_holes, n_mixed, n_bricks], kept| {
                [
                    n_holes + kept.count_zeros() as usize,
                    n_mixed + usize::from(kept != !0),
                    n_bricks + 1,
                ]
            },
        )
    }

    /// Moves the codes up into `packed`, and returns the slots of each brick that they fill. The
    /// other slots repeat the first code. At least one slot must not be a hole.
    pub fn pack<C: Code>(
        &self,
        geometry: &Geometry,
        codes: &[C; MAX_LEN],
        packed: &mut [C; MAX_LEN],
    ) -> Row {
        let mut n_kept = 0;
        self.for_each_kept(geometry, |from, to| {
            if n_kept == 0 {
                packed.fill(codes[from]);
            }
            packed[to] = codes[from];
            n_kept += 1;
        });
        std::array::from_fn(|brick_idx| {
            ((1u64 << usize::saturating_sub(n_kept, LANES * brick_idx).min(LANES)) - 1) as u32
        })
    }

    /// Undoes [`Holes::pack`] on decoded values, and gives the holes their values.
    pub fn unpack(&self, geometry: &Geometry, flags: &mut Flags, values: &mut [B; MAX_LEN]) {
        let packed = *values;
        for (mask, value) in self.masks() {
            flags.set_masks(geometry, &mask.slots);
            flags.fill(values, value.widen());
        }
        self.for_each_kept(geometry, |to, from| values[to] = packed[from]);
    }

    /// The holes' bits of the head.
    pub fn head(&self) -> u32 {
        HEAD_HOLES | if self.second.is_some() { HEAD_SECOND_MASK } else { 0 }
    }

    /// The words that [`Holes::write`] writes.
    pub fn n_words(&self) -> usize {
        self.masks().map(|(mask, _)| mask.n_words() + words_in::<B::Code>()).sum()
    }

    pub fn write(&self, writer: &mut Writer) {
        for (mask, value) in self.masks() {
            mask.write(writer);
            writer.write(value.widen());
        }
    }

    pub fn read(geometry: &Geometry, head: u32, reader: &mut Reader) -> Result<Self, Fault> {
        let mut read =
            || Ok((Mask::read(geometry, reader)?, B::low_bits_of(reader.read("exceptions")?)));
        Ok(Self { first: read()?, second: (head & HEAD_SECOND_MASK != 0).then(read).transpose()? })
    }

    fn masks(&self) -> impl Iterator<Item = &(Mask, B)> {
        std::iter::once(&self.first).chain(&self.second)
    }

    /// The slots of each brick that are not holes.
    fn kept(&self, geometry: &Geometry) -> impl Iterator<Item = u32> {
        let of_brick =
            |idx: usize| self.masks().fold(!0, |kept, (mask, _)| kept & !mask.slots[idx]);
        (0..geometry.n_bricks).map(of_brick)
    }

    /// Calls `visit` with the position of each value that is not a hole, and its position once
    /// packed.
    #[inline(always)]
    fn for_each_kept(&self, geometry: &Geometry, mut visit: impl FnMut(usize, usize)) {
        let mut rank = 0;
        for (brick_idx, kept) in self.kept(geometry).enumerate() {
            for slot_idx in set_bits(kept) {
                let packed = geometry.position(rank / LANES % LANES, rank % LANES);
                visit(geometry.position(brick_idx, slot_idx), packed);
                rank += 1;
            }
        }
    }
}
