//! The third stage: a block's residuals to words, and back.

mod fast;
mod planes;
mod sparse;
mod tight;
mod transpose;

use warpfuse_plan::{
    Packing,
    block::{HEAD_CODER, HEAD_PLANES},
};

use self::{planes::Planes, tight::Tight};
use super::geometry::{Geometry, MAX_LEN};
use crate::{
    Code,
    array::words::{Fault, Reader, Writer},
    simd::Lane,
};

/// A coder, and the block that it is working on.
pub(crate) struct Coder {
    planes: Planes,
    /// What the `tight` coder keeps beside planes. The `fast` one needs nothing more.
    tight: Option<Box<Tight>>,
    /// Whether the current block is coded as `fast` codes it. `tight` does that too where it is
    /// smaller.
    has_planes: bool,
}

/// The result of coding a block's residuals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Coded {
    /// The coder's bits of the head, which are 0 exactly if all residuals are.
    pub head: u32,
    /// The words that [`Coder::write`] writes.
    pub n_words: usize,
}

impl Coder {
    pub fn new(packing: Packing) -> Self {
        let tight = match packing {
            Packing::BitPlanes => None,
            Packing::Rice => Some(Box::new(Tight::new())),
        };
        Self { planes: Planes::new(), has_planes: tight.is_none(), tight }
    }

    /// Whether this coder favours size over speed, so that the encoder may code a block in two ways
    /// and keep the smaller.
    pub fn is_thorough(&self) -> bool {
        self.tight.is_some()
    }

    /// The bits of a head that are this coder's.
    pub fn head_bits(&self) -> u32 {
        if self.tight.is_some() { HEAD_CODER | HEAD_PLANES } else { HEAD_CODER }
    }

    /// Codes a block's first `residuals`. The rest are zero.
    pub fn code<C: Code>(&mut self, geometry: &Geometry, residuals: &[C]) -> Coded {
        let Some(tight) = &mut self.tight else {
            return fast::code(&mut self.planes, geometry, residuals);
        };
        let coded = tight.code(&mut self.planes, geometry, residuals);
        self.has_planes = fast::n_words(&tight.used_bits()[..geometry.n_bricks]) < coded.n_words;
        if !self.has_planes {
            return coded;
        }
        let Coded { head, n_words } = fast::code(&mut self.planes, geometry, residuals);
        Coded { head: head | HEAD_PLANES, n_words }
    }

    /// Writes what was coded.
    pub fn write(&mut self, geometry: &Geometry, coded: Coded, writer: &mut Writer) {
        match self.tight.as_ref().filter(|_| !self.has_planes) {
            None => fast::write(&mut self.planes, coded.head, writer),
            Some(tight) => tight.write(&mut self.planes, geometry, coded.head, writer),
        }
    }

    /// Reads the words that `head` announces, for residuals of `max_bits`. Returns how many bits
    /// they have at most.
    pub fn read(
        &mut self,
        geometry: &Geometry,
        head: u32,
        max_bits: u32,
        reader: &mut Reader,
    ) -> Result<usize, Fault> {
        self.has_planes = self.tight.is_none() || head & HEAD_PLANES != 0;
        match self.tight.as_mut().filter(|_| !self.has_planes) {
            None => fast::read(&mut self.planes, geometry, head, max_bits, reader),
            Some(tight) => tight.read(&mut self.planes, geometry, head, max_bits, reader),
        }
    }

    /// Turns what was read into a block's residuals. Only the first `span` are needed.
    pub fn decode<C: Lane>(
        &mut self,
        geometry: &Geometry,
        span: usize,
        residuals: &mut [C; MAX_LEN],
    ) {
        self.planes.join(geometry, span, residuals);
        if let Some(tight) = self.tight.as_ref().filter(|_| !self.has_planes) {
            tight.add_quotients(geometry, residuals);
        }
    }
}
