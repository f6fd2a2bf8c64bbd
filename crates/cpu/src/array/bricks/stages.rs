//! What the blocks of a frame have in common.
//!
//! The codes of 64-bit values are nearly always small, and then a block is *narrow*: its codes and
//! residuals are held in 32 bits, which gives the same numbers in half the time.

use warpfuse_plan::{Block, Header, Packing, Prediction, Result};

use super::grid::{CodeOf, Grid};
use super::{
    decoder::Decoder, encoder::Encoder, form::Forms, geometry::Geometry, predictor::Predictor,
    quantiser::Quantiser,
};
use crate::array::codec::{BlockDecoder, BlockEncoder, Codec};
use crate::{Code, PredictorTwin};

pub(crate) struct Stages<G: Grid> {
    pub geometry: Geometry,
    pub quantiser: Quantiser<G>,
    pub predictor: Predictor,
    pub forms: Forms,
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
            predictor: Predictor::of(spec, prediction, twin)?,
            forms: Forms::of(spec.dtype()),
            packing,
        })
    }

    /// Whether blocks may be narrow. What an external predictor does may depend on the width, and
    /// so do the form of floats and their pointwise codes.
    pub fn can_narrow(&self) -> bool {
        let has_float_forms = self.predictor.is_lossless() && self.forms.has_magnitudes;
        CodeOf::<G>::BITS == u32::BITS
            || !(self.predictor.is_external() || has_float_forms || G::IS_POINTWISE)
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
