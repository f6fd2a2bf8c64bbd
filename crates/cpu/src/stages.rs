//! What the blocks of a frame have in common.
//!
//! Codes are as wide as the element. But those of `f64` are nearly always small, and then a block is
//! *narrow*: its codes and residuals are held in 32 bits, which gives the same numbers in half the
//! time.

use warpfuse_plan::{Block, Result, WarpFusionSpec};

use crate::{
    Code, PredictorTwin, float::Float, geometry::Geometry, predictor::Predictor,
    quantiser::Quantiser,
};

pub(crate) struct Stages<F: Float> {
    pub geometry: Geometry,
    pub quantiser: Quantiser<F>,
    pub predictor: Predictor,
}

impl<F: Float> Stages<F> {
    pub fn new(
        spec: &WarpFusionSpec,
        twin: Option<&PredictorTwin>,
        quantiser: Quantiser<F>,
    ) -> Result<Self> {
        Ok(Self { geometry: Geometry::of(spec), quantiser, predictor: Predictor::of(spec, twin)? })
    }

    /// Whether blocks may be narrow. What an external predictor does may depend on the width.
    pub fn can_narrow(&self) -> bool {
        F::Code::BITS == u32::BITS || !self.predictor.is_external()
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
