//! What a caller will put up with, and what a frame then guarantees.

use crate::{DType, Fills, Number, Result, Stakes, Survey, error::invalid};

/// How far a decoded value may be from its original.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// Not at all: every bit comes back.
    #[default]
    Lossless,
    /// At most this much. Zero is lossless, and for integers so is anything under 1.
    Absolute(f64),
    /// At most this fraction of `max − min` over the valid values: those that are finite, and are
    /// neither a fill nor a marker far outside the rest.
    Relative(f64),
    /// At most a fraction of the float's own magnitude, or an absolute amount if that is more. No value
    /// changes its sign, and zeros stay zeros.
    Pointwise {
        /// The fraction, which is under 1.
        fraction: f64,
        /// The amount, or 0. Values that are about this small may come back as 0.
        absolute: f64,
    },
}

impl Bound {
    /// The bound that the options `abs`, `rel` and `pointwise` ask for. With none, it is lossless.
    ///
    /// # Errors
    /// If `rel` comes with another, or an amount is out of range.
    pub fn new(abs: Option<f64>, rel: Option<f64>, pointwise: Option<f64>) -> Result<Self> {
        match (abs, rel, pointwise) {
            (None, None, None) => Self::Lossless,
            (Some(amount), None, None) => Self::Absolute(amount),
            (None, Some(fraction), None) => Self::Relative(fraction),
            (_, None, Some(fraction)) => Self::Pointwise { fraction, absolute: abs.unwrap_or(0.0) },
            (Some(_), Some(_), _) => return Err(invalid!("give abs or rel, but not both")),
            (None, Some(_), Some(_)) => {
                return Err(invalid!("give pointwise or rel, but not both"));
            }
        }
        .checked()
    }

    fn checked(self) -> Result<Self> {
        let amount = match self {
            Self::Lossless => 0.0,
            Self::Pointwise { fraction, .. } if !(0.0..1.0).contains(&fraction) => {
                let range = "at least 0 and under 1: 1% is 0.01";
                return Err(invalid!("the pointwise bound is {fraction}, but must be {range}"));
            }
            Self::Absolute(amount)
            | Self::Relative(amount)
            | Self::Pointwise { absolute: amount, .. } => amount,
        };
        if !(amount >= 0.0 && amount.is_finite()) {
            return Err(invalid!("the error bound is {amount}, but must be finite and at least 0"));
        }
        Ok(self)
    }

    /// Whether it allows no error, whatever the values.
    pub fn is_zero(self) -> bool {
        matches!(
            self,
            Self::Lossless
                | Self::Absolute(0.0)
                | Self::Relative(0.0)
                | Self::Pointwise { fraction: 0.0, absolute: 0.0 }
        )
    }

    /// Whether arrays of `dtype` can be given this bound.
    pub fn suits(self, dtype: DType) -> bool {
        match self {
            _ if self.is_zero() => true,
            _ if self.pointwise() == 0.0 => dtype.is_float() || dtype.is_integer(),
            _ => !dtype.is_integer() && dtype != DType::Bool,
        }
    }

    /// The fraction of each value's magnitude that it allows, which is 0 unless it is pointwise.
    pub fn pointwise(self) -> f64 {
        match self {
            Self::Pointwise { fraction, .. } => fraction.abs(),
            Self::Lossless | Self::Absolute(_) | Self::Relative(_) => 0.0,
        }
    }

    /// The simplest bound that allows values of `dtype` the same errors.
    fn simplified(self, dtype: DType) -> Self {
        match (self, Number::of(dtype)) {
            (Self::Pointwise { fraction, .. }, Number::Float(float))
                if fraction * (1u64 << float.mantissa_bits()) as f64 >= 1.0 =>
            {
                self
            }
            (Self::Pointwise { absolute, .. }, _) => Self::Absolute(absolute).simplified(dtype),
            // The 8-bit floats are rounded already, so nothing more is lost of them.
            _ if !dtype.is_float() && !dtype.is_integer() => Self::Lossless,
            (Self::Absolute(..1.0), _) if dtype.is_integer() => Self::Lossless,
            (Self::Absolute(0.0) | Self::Relative(0.0), _) => Self::Lossless,
            _ => self,
        }
    }

    /// The absolute bound for data whose least and greatest values are `range`, or that has no
    /// finite values. It is never above the bound in exact arithmetic. Of a pointwise bound, it is
    /// the absolute part.
    pub fn resolve(self, range: Option<(f64, f64)>) -> f64 {
        match (self, range) {
            (Self::Absolute(bound) | Self::Pointwise { absolute: bound, .. }, _) => bound.abs(),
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
    /// The error that any value may have.
    pub bound: f64,
    /// The fraction of its magnitude that a value's error may be, if that is more. If both are 0, the
    /// frame is lossless.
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
    /// They are values like any other.
    Ordinary,
    /// They must be exact, and a survey has yet to find them.
    Wanted,
    Found([u64; 2]),
}

impl Tolerance {
    /// Checks `bound`, and rounds each of `fills` to `dtype`. A relative bound keeps the extremes.
    /// A fill of 2⁵³ or more does not say which 64-bit integer it is, so then all of them are kept.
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
