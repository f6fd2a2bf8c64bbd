//! The error bound that a caller asks for.

use crate::{DType, Number, Result, error::invalid};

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
    /// At most a fraction of the float's own magnitude, or an absolute amount if that is more. No
    /// value changes its sign, and zeros stay zeros.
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

    pub(super) fn checked(self) -> Result<Self> {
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
    pub(super) fn simplified(self, dtype: DType) -> Self {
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
