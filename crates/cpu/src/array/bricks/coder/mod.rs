//! The third stage: a block's residuals to words, and back.

mod fast;
mod planes;
mod sparse;
mod tight;
mod transpose;

use warpfuse_plan::Packing;

use self::{planes::Planes, tight::Tight};
use super::geometry::{Geometry, MAX_LEN};
use crate::{
    Code,
    array::words::{Fault, Reader, Writer},
    code::sign_mask,
    simd::Lane,
};

/// A coder, and the block that it is working on.
pub(crate) struct Coder {
    planes: Planes,
    /// What the `tight` coder keeps beside planes. The `fast` one needs nothing more.
    tight: Option<Box<Tight>>,
}

/// What coding a block's residuals came to.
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
        Self { planes: Planes::new(), tight }
    }

    /// Codes a block's first `residuals`. The rest are zero.
    pub fn code<C: Code>(&mut self, geometry: &Geometry, residuals: &[C]) -> Coded {
        match &mut self.tight {
            None => fast::code(&mut self.planes, geometry, residuals),
            Some(tight) => tight.code(&mut self.planes, geometry, residuals),
        }
    }

    /// Writes what was coded.
    pub fn write(&mut self, geometry: &Geometry, coded: Coded, writer: &mut Writer) {
        match &self.tight {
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
        match &mut self.tight {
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
        if let Some(tight) = &self.tight {
            tight.add_quotients(geometry, residuals);
        }
    }
}

/// Maps 0, −1, 1, −2, … to 0, 1, 2, 3, ….
#[inline(always)]
fn zigzag<C: Code>(residual: C) -> C {
    residual << 1 ^ sign_mask(residual)
}
