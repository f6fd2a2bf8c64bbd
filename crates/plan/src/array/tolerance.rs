//! What a caller will put up with, and what a frame then guarantees.

use crate::{DType, Fills, Result, Stakes, Survey, error::invalid};

/// How far a decoded value may be from its original.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// Not at all: every bit comes back.
    #[default]
    Lossless,
    /// At most this much. Zero is lossless.
    Absolute(f64),
    /// At most this fraction of `max − min` over the valid values: those that are finite, and are
    /// neither a fill nor a marker far outside the rest.
    Relative(f64),
}

impl Bound {
    /// The absolute bound for data whose least and greatest values are `range`, or that has no
    /// finite values. It is never above the bound in exact arithmetic.
    pub fn resolve(self, range: Option<(f64, f64)>) -> f64 {
        match (self, range) {
            (Self::Absolute(bound), _) => bound.abs(),
            (Self::Relative(fraction), Some((min, max))) => {
                let rounded = ((max - min).min(f64::MAX) * fraction).min(f64::MAX).abs();
                // Each of the two roundings above adds less than one unit in the last place.
                f64::from_bits(rounded.to_bits().saturating_sub(2))
            }
            (Self::Relative(_), None) | (Self::Lossless, _) => 0.0,
        }
    }
}

/// What a frame's header says of how its values come back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guarantee {
    /// The absolute bound; 0 if the frame is lossless.
    pub bound: f64,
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
    /// They are values like any other.
    Ordinary,
    /// They must be exact, and a survey has yet to find them.
    Wanted,
    Found([u64; 2]),
}

impl Tolerance {
    /// Checks `bound`, and rounds each of `fills` to `dtype`. A relative bound keeps the extremes.
    pub fn new(dtype: DType, bound: Bound, fills: &[f64]) -> Result<Self> {
        if let Bound::Absolute(amount) | Bound::Relative(amount) = bound
            && !(amount >= 0.0 && amount.is_finite())
        {
            return Err(invalid!("the error bound is {amount}, but must be finite and at least 0"));
        }
        let exact = Self { fills: Fills::of(dtype, fills)?, ..Self::lossless(dtype) };
        match bound {
            Bound::Lossless | Bound::Absolute(0.0) | Bound::Relative(0.0) => Ok(exact),
            Bound::Absolute(_) | Bound::Relative(_) if !dtype.is_float() => {
                Err(invalid!("{dtype} values are always kept exactly, and take no error bound"))
            }
            Bound::Absolute(_) => Ok(Self { bound, ..exact }),
            Bound::Relative(_) => Ok(Self { bound, extremes: Extremes::Wanted, ..exact }),
        }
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

    /// The bound, which is [`Bound::Lossless`] if 0 was asked for.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The fraction of the range, if the bound is relative.
    pub fn fraction(&self) -> Option<f64> {
        match self.bound {
            Bound::Relative(fraction) => Some(fraction),
            Bound::Absolute(_) | Bound::Lossless => None,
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
            Bound::Absolute(_) | Bound::Relative(_) => Self { extremes: Extremes::Wanted, ..self },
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
            Bound::Lossless | Bound::Absolute(_) => self,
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
        let range = survey().valid_range(if is_relative { Stakes::High } else { Stakes::Low });
        let bits = <[f64; 2]>::from(range.unwrap_or_default())
            .map(|value| self.dtype.bits_of(value).expect("a survey holds values of this type"));
        Self { extremes: Extremes::Found(bits), ..self.with_range(range) }
    }

    /// The same with the absolute bound and the bits of the extremes that a device's survey gave.
    #[must_use]
    pub fn settled_as(self, bound: f64, extremes: [u64; 2]) -> Self {
        Self { bound: Bound::Absolute(bound), extremes: Extremes::Found(extremes), ..self }
    }

    /// What a frame guarantees. Whatever a survey has yet to decide is 0, so the header has its
    /// final length.
    pub fn guarantee(&self) -> Guarantee {
        let extremes = match self.extremes {
            Extremes::Ordinary => None,
            Extremes::Wanted => Some([0; 2]),
            Extremes::Found(bits) => Some(bits),
        };
        Guarantee { bound: self.bound.resolve(None), fills: self.fills, extremes }
    }
}
