//! The second stage: a block's codes to residuals, and back, in row-major order.

mod adaptive;
mod cost;
mod origin;
mod sweep;

use std::mem::take;

use warpfuse_plan::{Error, Prediction, Result, WarpFusionSpec, block::HEAD_ADAPTIVE};

pub(crate) use self::adaptive::Choice;
use self::origin::Origins;
use self::sweep::{Forward, Inverse, sweep};
use super::geometry::{Geometry, MAX_LEN, Row, mask_where};
use crate::{
    PredictorTwin,
    simd::{Lane, vectorised},
};

/// How much of a block the encoder's predictor works on.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// The number of positions, from the first, whose residuals are needed. A lossless block needs
    /// them all.
    pub span: usize,
    /// The codes from here on are taken for zero. It is at least `span`.
    pub n_given: usize,
    /// The bricks that may sway its choices.
    pub counted: u32,
}

impl Reach {
    /// The reach of a lossless block whose own codes are in these `slots`. Only full bricks and the
    /// first are counted, because the repeated codes in the other slots would make the block seem
    /// smooth.
    pub fn lossless(geometry: &Geometry, slots: &Row) -> Self {
        let counted = vectorised!(simd => mask_where(simd, slots, !0)) & geometry.all_bricks() | 1;
        Self { span: geometry.len(), n_given: geometry.len(), counted }
    }
}

/// A spec's predictor, ready to run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Predictor {
    None,
    Lorenzo,
    Adaptive(Origins),
    External(PredictorTwin),
}

impl Predictor {
    /// Checks that there is a twin exactly if the spec needs one, and that it fits.
    pub fn of(
        spec: &WarpFusionSpec,
        prediction: Prediction,
        twin: Option<&PredictorTwin>,
    ) -> Result<Self> {
        let (predictor, shape) = (spec.predictor(), spec.predictor().block_shape());
        let refuse =
            |why: &str| Err(Error::InvalidArgument(format!("predictor {predictor} {why}")));
        match (prediction, twin) {
            (Prediction::External, Some(twin)) if twin.block_shape() == shape => {
                Ok(Self::External(*twin))
            }
            (Prediction::External, Some(twin)) => refuse(&format!(
                "uses {shape:?} blocks, but its twin was made for {:?} blocks",
                twin.block_shape()
            )),
            (Prediction::External, None) => {
                refuse("comes from another crate, and its twin was not given")
            }
            (_, Some(_)) => refuse("is built in, and takes no twin"),
            (Prediction::None, None) => Ok(Self::None),
            (Prediction::Lorenzo, None) => Ok(Self::Lorenzo),
            (Prediction::Adaptive, None) => Ok(Self::Adaptive(Origins::of(spec))),
        }
    }

    pub fn is_external(&self) -> bool {
        matches!(self, Self::External(_))
    }

    pub fn is_lossless(&self) -> bool {
        matches!(self, Self::Adaptive(Origins::All))
    }

    fn is_adaptive(&self) -> bool {
        matches!(self, Self::Adaptive(_))
    }

    /// Replaces codes with residuals. Returns the predictor's bits of the head, and the *anchor*:
    /// the one code that is stored apart from the residuals.
    pub fn forward<C: Lane>(
        &self,
        geometry: &Geometry,
        reach: Reach,
        codes: &mut [C; MAX_LEN],
    ) -> (u32, C) {
        let (extents, block) = (geometry.extents, &mut codes[..reach.span]);
        match *self {
            Self::None => {}
            Self::Lorenzo => {
                sweep::<C, Forward>(extents, Axes::spanned_by(extents), extents[1], block);
            }
            Self::Adaptive(origins) => {
                let (choice, anchor) = adaptive::forward(geometry, origins, reach, codes);
                return (choice.head(), anchor);
            }
            Self::External(twin) => (C::transforms(&twin).forward)(block),
        }
        (0, take(&mut block[0]))
    }

    /// What a block's head says of its prediction, or `None` if that is not allowed.
    pub fn choice(&self, geometry: &Geometry, head: u32) -> Option<Choice> {
        let choice = Choice::of_head(geometry, self.is_lossless(), head)?;
        (self.is_adaptive() || head & HEAD_ADAPTIVE == 0).then_some(choice)
    }

    /// Replaces residuals with codes.
    pub fn inverse<C: Lane>(
        &self,
        geometry: &Geometry,
        choice: Choice,
        anchor: C,
        block: &mut [C],
    ) {
        let extents = geometry.extents;
        if self.is_adaptive() {
            return adaptive::inverse(extents, choice, anchor, block);
        }
        block[0] = anchor;
        match self {
            Self::None | Self::Adaptive(_) => {}
            Self::Lorenzo => {
                sweep::<C, Inverse>(extents, Axes::spanned_by(extents), extents[1], block);
            }
            Self::External(twin) => (C::transforms(twin).inverse)(block),
        }
    }
}

/// A set of axes, numbered as the format numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axes(u32);

impl Axes {
    const NONE: Self = Self(0);
    const X: Self = Self(1);
    const Y: Self = Self(2);
    const Z: Self = Self(4);
    const ALL: Self = Self(7);

    #[inline(always)]
    fn spanned_by([nz, ny, _]: [usize; 3]) -> Self {
        Self(1 | u32::from(ny > 1) << 1 | u32::from(nz > 1) << 2)
    }

    #[inline(always)]
    fn has(self, axes: Self) -> bool {
        self.0 & axes.0 == axes.0
    }

    fn without(self, axes: Self) -> Self {
        Self(self.0 & !axes.0)
    }

    fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// Every subset of a block's axes, from the lowest number.
    fn subsets(self) -> impl Iterator<Item = Self> {
        (0..=self.0).map(Self)
    }
}
