//! The promises for one array: a bound together with the values that must stay exact.
//!
//! A [`Tolerance`] is what the caller asked for. Once all that depends on the values is decided, it
//! gives the [`Guarantee`] that the frame's header states.

use crate::{Bound, DType, Fills, Result, Stakes, Survey, error::invalid};

/// What a frame's header says of how its values come back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guarantee {
    /// The error that any value may have.
    pub bound: f64,
    /// The fraction of its magnitude that a value's error may be, if that is more. If both are 0,
    /// the frame is lossless.
    pub pointwise: f64,
    /// Values that come back exactly, and that no other value decodes to.
    pub fills: Fills,
    /// The bits of the least and the greatest valid value. They and all values outside them come
    /// back exactly, and the others stay between them.
    pub extremes: Option<[u64; 2]>,
}

/// A bound and what must stay exact under it, checked for one element type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    dtype: DType,
    bound: Bound,
    fills: Fills,
    extremes: Extremes,
    is_padded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Extremes {
    /// The least and the greatest value need not come back exactly.
    Ordinary,
    /// They must be exact, and a survey has yet to find them.
    Wanted,
    Found([u64; 2]),
}

impl Tolerance {
    /// Checks `bound`, and rounds each of `fills` to `dtype`. A relative bound keeps the extremes.
    /// A fill of 2⁵³ or more does not say which 64-bit integer it is, so an array with such a fill
    /// is lossless.
    pub fn new(dtype: DType, bound: Bound, fills: &[f64]) -> Result<Self> {
        if !bound.checked()?.suits(dtype) {
            return Err(match dtype.is_integer() {
                true => invalid!("a pointwise bound is for floats; {dtype} takes abs or rel"),
                false => {
                    invalid!("{dtype} values are always kept exactly, and take no error bound")
                }
            });
        }
        if fills.iter().any(|&fill| Fills::is_ambiguous(dtype, fill)) {
            return Ok(Self::lossless(dtype));
        }
        let (bound, fills) = (bound.simplified(dtype), Fills::of(dtype, fills)?);
        let tolerance = Self { bound, fills, ..Self::lossless(dtype) };
        Ok(if tolerance.fraction().is_some() { tolerance.with_exact_extremes() } else { tolerance })
    }

    /// Every bit comes back, and there are no fills.
    pub fn lossless(dtype: DType) -> Self {
        Self {
            dtype,
            bound: Bound::Lossless,
            fills: Fills::default(),
            extremes: Extremes::Ordinary,
            is_padded: false,
        }
    }

    /// The bound, which is [`Bound::Lossless`] if what was asked for allows no error.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The fraction of the range, if the bound is relative.
    pub fn fraction(&self) -> Option<f64> {
        match self.bound {
            Bound::Relative(fraction) => Some(fraction),
            Bound::Absolute(_) | Bound::Pointwise { .. } | Bound::Lossless => None,
        }
    }

    /// The fill values, which are finite.
    pub fn fills(&self) -> Fills {
        self.fills
    }

    /// The same with exact extremes, which a lossless array has anyway.
    #[must_use]
    pub fn with_exact_extremes(self) -> Self {
        match self.bound {
            Bound::Lossless => self,
            Bound::Absolute(_) | Bound::Relative(_) | Bound::Pointwise { .. } => {
                Self { extremes: Extremes::Wanted, ..self }
            }
        }
    }

    /// The same for an array that is padded with zeros, which must not pass for an extreme.
    #[must_use]
    pub fn with_padding(self) -> Self {
        Self { is_padded: true, ..self }
    }

    /// Whether zeros are left out of the survey.
    pub fn is_padded(&self) -> bool {
        self.is_padded
    }

    /// The finite values that a survey must leave out.
    pub fn unsurveyed(&self) -> Vec<f64> {
        self.fills.values(self.dtype).into_iter().chain(self.is_padded.then_some(0.0)).collect()
    }

    /// The same with a relative bound made absolute by [`Bound::resolve`].
    #[must_use]
    pub fn with_range(self, range: Option<(f64, f64)>) -> Self {
        match self.bound {
            Bound::Lossless | Bound::Absolute(_) | Bound::Pointwise { .. } => self,
            Bound::Relative(_) => {
                Self { bound: Bound::Absolute(self.bound.resolve(range)), ..self }
            }
        }
    }

    /// Whether the values must be surveyed before they can be compressed.
    pub fn needs_survey(&self) -> bool {
        self.extremes == Extremes::Wanted
    }

    /// The same with all that depends on the values decided. `survey` is called only if needed, and
    /// must cover the finite values that are not [`unsurveyed`](Self::unsurveyed).
    #[must_use]
    pub fn settle(self, survey: impl FnOnce() -> Survey) -> Self {
        if !self.needs_survey() {
            return self;
        }
        let is_relative = matches!(self.bound, Bound::Relative(_));
        let stakes = if is_relative { Stakes::High } else { Stakes::Low };
        let range = survey().valid_range(self.dtype, stakes);
        let bits = <[f64; 2]>::from(range.unwrap_or_default())
            .map(|value| self.dtype.bits_of(value).expect("a survey holds values of this type"));
        Self { extremes: Extremes::Found(bits), ..self.with_range(range) }
    }

    /// The same with the absolute bound and the bits of the extremes that a device's survey gave.
    #[must_use]
    pub fn settled_as(self, bound: f64, extremes: [u64; 2]) -> Self {
        let bound = if self.fraction().is_some() { Bound::Absolute(bound) } else { self.bound };
        Self { bound, extremes: Extremes::Found(extremes), ..self }
    }

    /// What a frame guarantees. Whatever a survey has yet to decide is 0, so the header has its
    /// final length.
    pub fn guarantee(&self) -> Guarantee {
        let extremes = match self.extremes {
            Extremes::Ordinary => None,
            Extremes::Wanted => Some([0; 2]),
            Extremes::Found(bits) => Some(bits),
        };
        let (bound, pointwise) = (self.bound.resolve(None), self.bound.pointwise());
        Guarantee { bound, pointwise, fills: self.fills, extremes }
    }
}
