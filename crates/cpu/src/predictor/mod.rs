//! The second stage: a block's codes to residuals, and back, in row-major order.

mod lorenzo;

use warpfuse_plan::{self as plan, Error, Result, WarpFusionSpec};

use crate::{PredictorTwin, float::Float, geometry::Geometry, simd::Lane, twin::Transforms};

/// A spec's predictor, ready to run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Predictor<C> {
    None,
    Lorenzo,
    External(Transforms<C>),
}

impl<C: Lane> Predictor<C> {
    /// Checks that there is a twin exactly if the spec needs one, and that it fits.
    pub fn of<F: Float<Code = C>>(
        spec: &WarpFusionSpec,
        twin: Option<&PredictorTwin>,
    ) -> Result<Self> {
        use plan::Predictor::{External, Lorenzo1D, Lorenzo2D, Lorenzo3D};
        let (predictor, shape) = (spec.predictor(), spec.predictor().block_shape());
        let refuse =
            |why: &str| Err(Error::InvalidArgument(format!("predictor {predictor} {why}")));
        match (predictor, twin) {
            (External(_), Some(twin)) if twin.block_shape() == shape => {
                Ok(Self::External(F::transforms(twin)))
            }
            (External(_), Some(twin)) => refuse(&format!(
                "uses {shape:?} blocks, but its twin was made for {:?} blocks",
                twin.block_shape()
            )),
            (External(_), None) => refuse("comes from another crate, and its twin was not given"),
            (_, Some(_)) => refuse("is built in, and takes no twin"),
            (plan::Predictor::None, None) => Ok(Self::None),
            (Lorenzo1D | Lorenzo2D | Lorenzo3D, None) => Ok(Self::Lorenzo),
            _ => Err(Error::Unsupported(format!("predictor {predictor}"))),
        }
    }

    /// Replaces codes with residuals.
    pub fn forward(&self, geometry: &Geometry, block: &mut [C]) {
        match self {
            Self::None => {}
            Self::Lorenzo => lorenzo::forward(geometry.extents, block),
            Self::External(transforms) => (transforms.forward)(block),
        }
    }

    /// Replaces residuals with codes.
    pub fn inverse(&self, geometry: &Geometry, block: &mut [C]) {
        match self {
            Self::None => {}
            Self::Lorenzo => lorenzo::inverse(geometry.extents, block),
            Self::External(transforms) => (transforms.inverse)(block),
        }
    }
}
