//! The second stage: a block's codes to residuals, and back, in row-major order.

mod lorenzo;

use warpfuse_plan::{self as plan, Error, Result, WarpFusionSpec};

use crate::{PredictorTwin, geometry::Geometry, simd::Lane};

/// A spec's predictor, ready to run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Predictor {
    None,
    Lorenzo,
    External(PredictorTwin),
}

impl Predictor {
    /// Checks that there is a twin exactly if the spec needs one, and that it fits.
    pub fn of(spec: &WarpFusionSpec, twin: Option<&PredictorTwin>) -> Result<Self> {
        use plan::Predictor::{External, Lorenzo1D, Lorenzo2D, Lorenzo3D};
        let (predictor, shape) = (spec.predictor(), spec.predictor().block_shape());
        let refuse =
            |why: &str| Err(Error::InvalidArgument(format!("predictor {predictor} {why}")));
        match (predictor, twin) {
            (External(_), Some(twin)) if twin.block_shape() == shape => Ok(Self::External(*twin)),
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

    pub fn is_external(&self) -> bool {
        matches!(self, Self::External(_))
    }

    /// Replaces codes with residuals.
    pub fn forward<C: Lane>(&self, geometry: &Geometry, block: &mut [C]) {
        match self {
            Self::None => {}
            Self::Lorenzo => lorenzo::forward(geometry.extents, block),
            Self::External(twin) => (C::transforms(twin).forward)(block),
        }
    }

    /// Replaces residuals with codes.
    pub fn inverse<C: Lane>(&self, geometry: &Geometry, block: &mut [C]) {
        match self {
            Self::None => {}
            Self::Lorenzo => lorenzo::inverse(geometry.extents, block),
            Self::External(twin) => (C::transforms(twin).inverse)(block),
        }
    }
}
