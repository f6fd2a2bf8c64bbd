//! What the blocks of a frame have in common.
//!
//! The codes of 64-bit values are nearly always small, and then a block is *narrow*: its codes and
//! residuals are held in 32 bits, which gives the same numbers in half the time.

use warpfuse_plan::{Block, Coder, Header, Result};

use crate::{
    Code, PredictorTwin,
    geometry::Geometry,
    grid::{CodeOf, Grid},
    predictor::Predictor,
    quantiser::Quantiser,
};

pub(crate) struct Stages<G: Grid> {
    pub geometry: Geometry,
    pub quantiser: Quantiser<G>,
    pub predictor: Predictor,
    pub coder: Coder,
}

/// Evaluates `$body` with the stages of a header whose values are `$bits`, or returns an error.
macro_rules! with_stages {
    ($bits:ty, $header:expr, $twin:expr, $stages:ident => $body:expr) => {{
        let dtype = $header.descriptor.spec().dtype();
        if let Some(grid) = <$bits as Bits>::Lossy::lossy(dtype, $header.guarantee.bound) {
            let $stages = Stages::new($header, $twin, grid)?;
            $body
        } else {
            let grid = $crate::grid::Exact::<$bits>::new(dtype);
            let $stages = Stages::new($header, $twin, grid)?;
            $body
        }
    }};
}
pub(crate) use with_stages;

impl<G: Grid> Stages<G> {
    pub fn new(header: &Header, twin: Option<&PredictorTwin>, grid: G) -> Result<Self> {
        let spec = header.descriptor.spec();
        Ok(Self {
            geometry: Geometry::of(spec),
            quantiser: Quantiser::new(grid, spec.dtype(), &header.guarantee),
            predictor: Predictor::of(spec, twin, G::IS_EXACT)?,
            coder: spec.coder(),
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
