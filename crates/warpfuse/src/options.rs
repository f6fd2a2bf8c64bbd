//! How to compress.

use warpfuse_plan::Tolerance;

use crate::{Bound, Coder, DType, Descriptor, Predictor, Result, WarpFusionSpec};

/// How to compress. The default is lossless, with the predictor chosen from the shape.
///
/// NaN, with its payload, and the infinities always come back bit for bit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    bound: Bound,
    fill: Option<f64>,
    predictor: Option<Predictor>,
    coder: Coder,
    elems_per_lane: Option<usize>,
}

impl Options {
    /// Keeps every finite value within `bound` of its original, in exact arithmetic.
    pub fn new(bound: Bound) -> Self {
        Self { bound, ..Self::default() }
    }

    /// Replaces the bound.
    #[must_use]
    pub fn with_bound(self, bound: Bound) -> Self {
        Self { bound, ..self }
    }

    /// Declares the value that marks missing data, which is rounded to the array's type. It comes
    /// back bit for bit and does not count toward a relative bound's range. Unless it is zero, no
    /// other value decodes to it.
    #[must_use]
    pub fn with_fill(self, fill: f64) -> Self {
        Self { fill: Some(fill), ..self }
    }

    /// Uses this predictor whatever the shape.
    #[must_use]
    pub fn with_predictor(self, predictor: Predictor) -> Self {
        Self { predictor: Some(predictor), ..self }
    }

    /// Uses this coder.
    #[must_use]
    pub fn with_coder(self, coder: Coder) -> Self {
        Self { coder, ..self }
    }

    /// Sets the block size, as [`WarpFusionSpec::with_elems_per_lane`] does. Below 32, the default
    /// predictor is [`Predictor::Adaptive1D`].
    #[must_use]
    pub fn with_elems_per_lane(self, elems_per_lane: usize) -> Self {
        Self { elems_per_lane: Some(elems_per_lane), ..self }
    }

    /// The bound.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The fill value, as it was declared.
    pub fn fill(&self) -> Option<f64> {
        self.fill
    }

    /// What these options choose for an array, and so the most that its frame can take.
    ///
    /// # Errors
    /// If the bound is negative or not finite, the fill overflows `dtype`, the block size does not
    /// suit the predictor, or the shape is too large.
    pub fn descriptor(&self, dtype: DType, shape: &[usize]) -> Result<Descriptor> {
        Ok(self.resolve(dtype, shape)?.0)
    }

    pub(crate) fn resolve(&self, dtype: DType, shape: &[usize]) -> Result<(Descriptor, Tolerance)> {
        let elems_per_lane = self.elems_per_lane.unwrap_or(32);
        let predictor = match &self.predictor {
            Some(predictor) => predictor.clone(),
            None if elems_per_lane != 32 => Predictor::Adaptive1D,
            None => Descriptor::auto(dtype, shape)?.spec().predictor().clone(),
        };
        let spec = WarpFusionSpec::new(dtype, predictor)
            .with_coder(self.coder)
            .with_elems_per_lane(elems_per_lane)?;
        Ok((Descriptor::new(spec, shape)?, Tolerance::new(dtype, self.bound, self.fill)?))
    }
}
