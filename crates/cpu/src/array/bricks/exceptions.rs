//! Values that are stored bit for bit, beside the codes.

use std::iter::zip;

use warpfuse_plan::block::{HEAD_EXCEPTIONS, HEAD_SHARED_EXCEPTION};

use super::{
    flags::Flags,
    geometry::{Geometry, Row, mask_where, set_bits},
};
use crate::{
    Code,
    array::words::{Fault, Reader, Writer, words_in},
    bits::Bits,
    simd::vectorised,
};

const PART: &str = "exceptions";

/// A set of a block's slots.
pub(crate) struct Mask {
    /// For each brick, a bit for each of its slots that is in the set.
    pub slots: Row,
    /// The bricks that have any of them, and those that have all 32.
    any: u32,
    all: u32,
}

impl Mask {
    pub fn new(slots: Row) -> Self {
        let [none, all] =
            vectorised!(simd => [mask_where(simd, &slots, 0), mask_where(simd, &slots, !0)]);
        Self { slots, any: !none, all }
    }

    /// The words that [`Mask::write`] writes.
    pub fn n_words(&self) -> usize {
        2 + self.mixed().count_ones() as usize
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.write(self.any);
        writer.write(self.all);
        set_bits(self.mixed()).for_each(|brick_idx| writer.write(self.slots[brick_idx]));
    }

    pub fn read(geometry: &Geometry, reader: &mut Reader) -> Result<Self, Fault> {
        let (any, all): (u32, u32) = (reader.read(PART)?, reader.read(PART)?);
        if any & !geometry.all_bricks() != 0 {
            return Err(Fault::NoSuchBrick(PART));
        }
        if all & !any != 0 {
            return Err(Fault::AllOutsideAny);
        }
        let mut mask = Self { slots: [0; _], any, all };
        set_bits(all).for_each(|brick_idx| mask.slots[brick_idx] = !0);
        for brick_idx in set_bits(mask.mixed()) {
            mask.slots[brick_idx] = reader.read(PART)?;
        }
        Ok(mask)
    }

    /// The bricks that have some of their slots in it, but not all.
    #[inline(always)]
    fn mixed(&self) -> u32 {
        self.any & !self.all
    }

    /// The row-major position of each slot, by brick and then by slot.
    #[inline(always)]
    fn positions(&self, geometry: &Geometry) -> impl Iterator<Item = usize> {
        set_bits(self.any).flat_map(move |brick_idx| {
            set_bits(self.slots[brick_idx]).map(move |slot| geometry.position(brick_idx, slot))
        })
    }
}

/// Where a block's exceptions are. There is at least one.
pub(crate) struct Exceptions {
    pub mask: Mask,
    /// Whether they all have the same bits.
    is_shared: bool,
}

impl Exceptions {
    /// Finds the exceptions among a block's first `values` from their `flags`.
    pub fn find<B: Bits>(geometry: &Geometry, values: &[B], flags: &mut Flags) -> Self {
        flags.words[values.len()..geometry.len()].fill(0);
        let mask = Mask::new(flags.masks(geometry));
        vectorised!(_ => {
            let (mut in_some, mut in_all) = (B::Code::ZERO, !B::Code::ZERO);
            for (value, &flag) in zip(values, &*flags.words) {
                let mask = B::Code::truncate(flag.into()).wrapping_neg();
                in_some |= value.widen() & mask;
                in_all &= value.widen() | !mask;
            }
            Self { mask, is_shared: in_some == in_all }
        })
    }

    /// Their one value, if they all have the same.
    pub fn shared<B: Bits>(&self, geometry: &Geometry, values: &[B]) -> Option<B> {
        self.mask.positions(geometry).next().filter(|_| self.is_shared).map(|at| values[at])
    }

    /// The position of the first value that is neither an exception nor padding, going by brick and
    /// then by slot.
    pub fn first_other(&self, geometry: &Geometry, extents: [usize; 3]) -> Option<usize> {
        let inside = geometry.slots_inside(extents);
        (0..geometry.n_bricks).find_map(|brick_idx| {
            let slot_idx = set_bits(inside[brick_idx] & !self.mask.slots[brick_idx]).next()?;
            Some(geometry.position(brick_idx, slot_idx))
        })
    }

    /// The exceptions' bits of the head.
    pub fn head(&self) -> u32 {
        HEAD_EXCEPTIONS | if self.is_shared { HEAD_SHARED_EXCEPTION } else { 0 }
    }

    /// The words that [`Exceptions::write`] writes.
    pub fn n_words<C: Code>(&self) -> usize {
        self.mask.n_words() + self.n_stored() * words_in::<C>()
    }

    pub fn write<B: Bits>(&self, geometry: &Geometry, values: &[B], writer: &mut Writer) {
        self.mask.write(writer);
        for at in self.mask.positions(geometry).take(self.n_stored()) {
            writer.write(values[at].widen());
        }
    }

    /// Reads the exceptions that `head` announces into their places among a block's first `values`.
    pub fn patch<B: Bits>(
        geometry: &Geometry,
        head: u32,
        reader: &mut Reader,
        flags: &mut Flags,
        values: &mut [B],
    ) -> Result<(), Fault> {
        let mask = Mask::read(geometry, reader)?;
        if head & HEAD_SHARED_EXCEPTION != 0 {
            let bits: B::Code = reader.read(PART)?;
            flags.set_masks(geometry, &mask.slots);
            flags.fill(values, bits);
        } else {
            for at in mask.positions(geometry) {
                let value = B::low_bits_of(reader.read(PART)?);
                if let Some(held) = values.get_mut(at) {
                    *held = value;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn n_stored(&self) -> usize {
        let counts = self.mask.slots.iter().map(|slots| slots.count_ones() as usize);
        if self.is_shared { 1 } else { counts.sum() }
    }
}
