//! The `tight` coder: a Rice code for each brick. The low k bits of the mapped residuals go in
//! planes, and their *quotients*, the bits above, in unary.

mod modes;
mod unary;

use std::iter::zip;

use self::{
    modes::{GROUP_LEN, Modes},
    unary::{MAX_WORDS, Quotients, Unary},
};
use super::{Coded, planes::Planes};
use crate::{
    Code,
    array::{
        bricks::geometry::{Geometry, LANES, MAX_LEN, Matrix},
        words::{Fault, Reader, Writer},
    },
    code::{bit_width, unzigzag},
    simd::{Aligned, vectorised},
};

/// Where the head keeps the number of unary words.
const HEAD_UNARY_SHIFT: u32 = 9;

pub(super) struct Tight {
    modes: Modes,
    unary: Unary,
    /// The encoder's quotients, with a row for each slot.
    by_slot: Aligned<Matrix>,
    /// The decoder's quotients, with a row for each brick.
    by_brick: Quotients,
}

impl Tight {
    pub fn new() -> Self {
        let (by_slot, by_brick) = (Aligned([[0; _]; _]), Quotients::new());
        Self { modes: Modes::default(), unary: Unary::default(), by_slot, by_brick }
    }

    pub fn code<C: Code>(
        &mut self,
        planes: &mut Planes,
        geometry: &Geometry,
        residuals: &[C],
    ) -> Coded {
        match planes.arrange(geometry, residuals) {
            [] => {
                self.modes = Modes::default();
                self.by_slot.fill([0; _]);
            }
            [low] => self.modes.choose::<u32>([low, low], &mut self.by_slot),
            [low, high, ..] => self.modes.choose::<u64>([low, high], &mut self.by_slot),
        }
        let n_unary = self.unary.code(&self.modes, &self.by_slot);
        planes.split_low_bits(self.modes.n_planes());
        let Coded { head, n_words } = self.modes.code(geometry);
        let n_words = n_words + self.modes.mask_planes(planes) + n_unary;
        Coded { head: head | (n_unary as u32) << HEAD_UNARY_SHIFT, n_words }
    }

    /// For each brick of the block that was last coded, the bitwise or of its mapped residuals.
    pub fn used_bits(&self) -> &[u64; LANES] {
        &self.modes.used_bits
    }

    pub fn write(&self, planes: &mut Planes, geometry: &Geometry, head: u32, writer: &mut Writer) {
        self.modes.write(geometry, head, writer);
        planes.write(writer);
        self.unary.write(writer);
    }

    pub fn read(
        &mut self,
        planes: &mut Planes,
        geometry: &Geometry,
        head: u32,
        max_bits: u32,
        reader: &mut Reader,
    ) -> Result<usize, Fault> {
        let n_unary = usize::from(head as u16 >> HEAD_UNARY_SHIFT);
        if n_unary > MAX_WORDS {
            return Err(Fault::Unary("too many words"));
        }
        self.modes.read(geometry, head, max_bits, reader)?;
        planes.n_planes = self.modes.n_planes();
        self.modes.mask_planes(planes);
        planes.read(reader)?;
        let used_bits = self.by_brick.read(&self.modes, reader.take(n_unary, "unary codes")?)?;
        Ok(planes.n_planes + bit_width(used_bits))
    }

    /// Completes the residuals that were made from the planes alone. Undoing the sign mapping
    /// distributes over exclusive or, so it can be done to the two parts separately.
    pub fn add_quotients<C: Code>(&self, geometry: &Geometry, residuals: &mut [C; MAX_LEN]) {
        vectorised!(_ => for brick_idx in 0..geometry.n_bricks.min(LANES) {
            let k = self.modes.k(brick_idx);
            let mut parts = [C::ZERO; LANES];
            for (part, &quotient) in zip(&mut parts, self.by_brick.of(brick_idx)) {
                *part = unzigzag(C::truncate(quotient.into()) << k);
            }
            for (group_idx, parts) in parts.as_chunks::<GROUP_LEN>().0.iter().enumerate() {
                let at = geometry.position(brick_idx, group_idx * GROUP_LEN) / GROUP_LEN;
                let group = &mut residuals.as_chunks_mut::<GROUP_LEN>().0[at];
                zip(group, parts).for_each(|(residual, &part)| *residual = *residual ^ part);
            }
        });
    }
}
