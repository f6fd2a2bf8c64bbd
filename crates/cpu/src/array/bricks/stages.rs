//! What the blocks of a frame have in common.
//!
//! The codes of 64-bit values are nearly always small, and then a block is *narrow*: its codes and
//! residuals are held in 32 bits, which gives the same numbers in half the time.

use warpfuse_plan::{Block, Header, Packing, Prediction, Result};

use super::grid::{CodeOf, Grid};
use super::{
    decoder::Decoder, encoder::Encoder, geometry::Geometry, predictor::Predictor,
    quantiser::Quantiser,
};
use crate::array::codec::{BlockDecoder, BlockEncoder, Codec};
use crate::{Code, PredictorTwin};

pub(crate) struct Stages<G: Grid> {
    pub geometry: Geometry,
    pub quantiser: Quantiser<G>,
    pub predictor: Predictor,
    pub packing: Packing,
}

impl<G: Grid> Stages<G> {
    pub fn new(
        header: &Header,
        grid: G,
        (prediction, packing, twin): (Prediction, Packing, Option<&PredictorTwin>),
    ) -> Result<Self> {
        let spec = header.descriptor.spec();
        Ok(Self {
            geometry: Geometry::of(spec),
            quantiser: Quantiser::new(grid, spec.dtype(), &header.guarantee),
            predictor: Predictor::of(spec, prediction, twin, G::IS_EXACT)?,
            packing,
        })
    }

    /// Whether blocks may be narrow. What an external predictor does may depend on the width.
    pub fn can_narrow(&self) -> bool {
        CodeOf::<G>::BITS == u32::BITS || !self.predictor.is_external()
    }

    /// How many of a block's positions the stages must work on. Only padding follows them.
    pub fn span(&self, block: &Block) -> usize {
        let ([nz, ny, _], [_, height, width]) = (block.extents, self.geometry.extents);
        if self.predictor.is_external() {
            self.geometry.len()
        } else {
            ((nz - 1) * height + ny) * width
        }
    }
}

impl<G: Grid> Codec<G::Bits> for Stages<G> {
    fn encoder(&self) -> Box<dyn BlockEncoder<G::Bits> + '_> {
        Box::new(Encoder::new(self))
    }

    fn decoder(&self) -> Box<dyn BlockDecoder<G::Bits> + '_> {
        Box::new(Decoder::new(self))
    }
}
