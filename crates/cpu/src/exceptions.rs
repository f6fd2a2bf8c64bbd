//! Values that are stored bit for bit, beside the codes.

use std::{hint::select_unpredictable, iter::zip};

use bytemuck::cast_slice_mut;
use warpfuse_plan::block::{HEAD_EXCEPTIONS, HEAD_SHARED_EXCEPTION};

use crate::{
    Code,
    flags::Flags,
    float::Float,
    geometry::{Geometry, LANES, MAX_LEN, Row, mask_where, set_bits},
    simd::vectorised,
    words::{Fault, Reader, Writer, words_in},
};

/// Where a block's exceptions are. There is at least one.
pub(crate) struct Exceptions {
    /// The slots that are exceptions, for each brick.
    slots: Row,
    any: u32,
    all: u32,
    /// Whether they all have the same bits.
    is_shared: bool,
}

impl Exceptions {
    /// Finds the exceptions among a block's first `values` from their `flags`.
    pub fn find<F: Float>(geometry: &Geometry, values: &[F], flags: &mut Flags) -> Self {
        flags.words[values.len()..geometry.len()].fill(0);
        let slots = flags.masks(geometry);
        vectorised!(simd => {
            let (mut in_some, mut in_all) = (F::Code::ZERO, !F::Code::ZERO);
            for (value, &flag) in zip(values, &*flags.words) {
                let mask = F::Code::truncate(flag.into()).wrapping_neg();
                in_some |= value.bits() & mask;
                in_all &= value.bits() | !mask;
            }
            let (any, all) = (!mask_where(simd, &slots, 0), mask_where(simd, &slots, !0));
            Self { slots, any, all, is_shared: in_some == in_all }
        })
    }

    /// Gives each exception the code of a value near it, so that it costs the predictor little.
    pub fn lend_codes<C: Code>(
        &self,
        geometry: &Geometry,
        extents: [usize; 3],
        flags: &Flags,
        codes: &mut [C; MAX_LEN],
    ) {
        let mut lenders = geometry.slots_inside(extents);
        zip(&mut lenders, &self.slots).for_each(|(lenders, exceptions)| *lenders &= !exceptions);
        let first_lender = |brick_idx: usize| {
            set_bits(lenders[brick_idx]).next().map(|slot| geometry.position(brick_idx, slot))
        };
        // If the block has no lender, the exceptions keep their code of 0.
        let Some(of_block) = (0..geometry.n_bricks).find_map(first_lender) else { return };
        let lent = codes[of_block];
        flags.fill(&mut codes[..geometry.len()], lent);
        for brick_idx in set_bits(self.mixed()) {
            let Some(first) = first_lender(brick_idx) else { continue };
            let (mut lent, lenders) = (codes[first], lenders[brick_idx]);
            for slot_idx in 0..LANES {
                // Padding is given a code too, which does no harm.
                let code = &mut codes[geometry.position(brick_idx, slot_idx)];
                lent = select_unpredictable(lenders >> slot_idx & 1 != 0, *code, lent);
                *code = lent;
            }
        }
    }

    /// The exceptions' bits of the head.
    pub fn head(&self) -> u32 {
        HEAD_EXCEPTIONS | if self.is_shared { HEAD_SHARED_EXCEPTION } else { 0 }
    }

    /// The words that [`Exceptions::write`] writes.
    pub fn n_words<C: Code>(&self) -> usize {
        2 + self.mixed().count_ones() as usize + self.n_stored() * words_in::<C>()
    }

    pub fn write<F: Float>(&self, geometry: &Geometry, values: &[F], writer: &mut Writer) {
        writer.write(self.any);
        writer.write(self.all);
        set_bits(self.mixed()).for_each(|brick_idx| writer.write(self.slots[brick_idx]));
        for at in self.positions(geometry).take(self.n_stored()) {
            writer.write(values[at].bits());
        }
    }

    /// Reads the exceptions that `head` announces into their places among a block's first `values`.
    pub fn patch<F: Float>(
        geometry: &Geometry,
        head: u32,
        reader: &mut Reader,
        flags: &mut Flags,
        values: &mut [F],
    ) -> Result<(), Fault> {
        const PART: &str = "exceptions";
        let (any, all): (u32, u32) = (reader.read(PART)?, reader.read(PART)?);
        if any & !geometry.all_bricks() != 0 {
            return Err(Fault::NoSuchBrick(PART));
        }
        if all & !any != 0 {
            return Err(Fault::AllOutsideAny);
        }
        let is_shared = head & HEAD_SHARED_EXCEPTION != 0;
        let mut exceptions = Self { slots: [0; _], any, all, is_shared };
        set_bits(all).for_each(|brick_idx| exceptions.slots[brick_idx] = !0);
        for brick_idx in set_bits(exceptions.mixed()) {
            exceptions.slots[brick_idx] = reader.read(PART)?;
        }
        if is_shared {
            let bits: F::Code = reader.read(PART)?;
            flags.set_masks(geometry, &exceptions.slots);
            flags.fill(cast_slice_mut(values), bits);
        } else {
            for at in exceptions.positions(geometry) {
                let value = F::from_bits(reader.read(PART)?);
                if let Some(held) = values.get_mut(at) {
                    *held = value;
                }
            }
        }
        Ok(())
    }

    /// The bricks that hold both exceptions and other slots.
    #[inline(always)]
    fn mixed(&self) -> u32 {
        self.any & !self.all
    }

    #[inline(always)]
    fn n_stored(&self) -> usize {
        if self.is_shared { 1 } else { self.slots.iter().map(|m| m.count_ones() as usize).sum() }
    }

    /// The row-major position of each exception, by brick and then by slot.
    #[inline(always)]
    fn positions(&self, geometry: &Geometry) -> impl Iterator<Item = usize> {
        set_bits(self.any).flat_map(move |brick_idx| {
            set_bits(self.slots[brick_idx]).map(move |slot| geometry.position(brick_idx, slot))
        })
    }
}
