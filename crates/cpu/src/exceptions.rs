//! Values that are stored bit for bit, beside the codes.

use std::iter::zip;

use warpfuse_plan::block::{HEAD_EXCEPTIONS, HEAD_SHARED_EXCEPTION};

use crate::{
    Code,
    float::Float,
    geometry::{Geometry, MAX_LEN, Row, nonzero_mask, set_bits},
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
    /// Finds the exceptions among `values` from their `flags`.
    #[inline(always)]
    pub fn find<F: Float>(geometry: &Geometry, values: &[F], flags: &[u32; MAX_LEN]) -> Self {
        let slots = slot_masks(geometry, flags);
        let (mut in_some, mut in_all) = (F::Code::ZERO, !F::Code::ZERO);
        for (value, &flag) in zip(values, flags) {
            let mask = F::Code::truncate(flag.into()).wrapping_neg();
            in_some = in_some | value.bits() & mask;
            in_all = in_all & (value.bits() | !mask);
        }
        let all = !nonzero_mask(&slots.map(|mask| !mask));
        Self { slots, any: nonzero_mask(&slots), all, is_shared: in_some == in_all }
    }

    /// Gives each exception the code of a value near it, so that it costs the predictor little.
    #[inline(always)]
    pub fn lend_codes<C: Code>(
        &self,
        geometry: &Geometry,
        extents: [usize; 3],
        codes: &mut [C; MAX_LEN],
    ) {
        let mut lenders = self.slots.map(|mask| !mask);
        if extents != geometry.extents {
            let mut is_inside = [1; MAX_LEN];
            geometry.clear_padding(&mut is_inside[..geometry.len()], extents);
            zip(&mut lenders, slot_masks(geometry, &is_inside)).for_each(|(a, b)| *a &= b);
        }
        let first_lender = |brick_idx: usize| {
            set_bits(lenders[brick_idx]).next().map(|slot| geometry.position(brick_idx, slot))
        };
        let of_block = (0..geometry.n_bricks).find_map(first_lender);
        let Some(of_block) = of_block else { return };
        for brick_idx in set_bits(self.any) {
            let first = first_lender(brick_idx).unwrap_or(of_block);
            for slot_idx in set_bits(self.slots[brick_idx]) {
                let earlier = lenders[brick_idx] & !(!0 << slot_idx);
                let nearest = earlier.checked_ilog2();
                let from = nearest.map_or(first, |at| geometry.position(brick_idx, at as usize));
                codes[geometry.position(brick_idx, slot_idx)] = codes[from];
            }
        }
    }

    /// The exceptions' bits of the head.
    #[inline(always)]
    pub fn head(&self) -> u32 {
        HEAD_EXCEPTIONS | if self.is_shared { HEAD_SHARED_EXCEPTION } else { 0 }
    }

    /// The words that [`Exceptions::write`] writes.
    #[inline(always)]
    pub fn n_words<C: Code>(&self) -> usize {
        2 + self.mixed().count_ones() as usize + self.n_stored() * words_in::<C>()
    }

    #[inline(always)]
    pub fn write<F: Float>(&self, geometry: &Geometry, values: &[F], writer: &mut Writer) {
        writer.write(self.any);
        writer.write(self.all);
        set_bits(self.mixed()).for_each(|brick_idx| writer.write(self.slots[brick_idx]));
        for at in self.positions(geometry).take(self.n_stored()) {
            writer.write(values[at].bits());
        }
    }

    /// Reads the exceptions that `head` announces into their places in `values`.
    #[inline(always)]
    pub fn patch<F: Float>(
        geometry: &Geometry,
        head: u32,
        reader: &mut Reader,
        values: &mut [F; MAX_LEN],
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
        let mut exceptions = Self { slots: [!0; _], any, all, is_shared };
        for brick_idx in set_bits(exceptions.mixed()) {
            exceptions.slots[brick_idx] = reader.read(PART)?;
        }
        if is_shared {
            let value = F::from_bits(reader.read(PART)?);
            exceptions.positions(geometry).for_each(|at| values[at] = value);
        } else {
            for at in exceptions.positions(geometry) {
                values[at] = F::from_bits(reader.read(PART)?);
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

/// The slots of each brick whose flag is 1.
#[inline(always)]
fn slot_masks(geometry: &Geometry, flags: &[u32; MAX_LEN]) -> Row {
    let mut matrix = [[0; _]; _];
    geometry.to_matrix(flags, &mut matrix);
    let mut masks = [0; _];
    for (slot_idx, row) in matrix.iter().enumerate() {
        zip(&mut masks, row).for_each(|(mask, flag)| *mask |= flag << slot_idx);
    }
    masks
}
