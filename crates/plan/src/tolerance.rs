//! What a caller promises to put up with: an error bound, and a value that must stay exact.

use crate::{DType, Result, error::invalid};

/// How far a decoded value may be from its original.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// Not at all: every bit comes back.
    #[default]
    Lossless,
    /// At most this much. Zero is lossless.
    Absolute(f64),
    /// At most this fraction of `max − min` over the finite values that are not the fill.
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

/// A bound and a fill value, checked for one element type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    bound: Bound,
    fill_bits: Option<u64>,
}

impl Tolerance {
    /// Checks `bound`, and rounds `fill` to the nearest value of `dtype`.
    pub fn new(dtype: DType, bound: Bound, fill: Option<f64>) -> Result<Self> {
        if let Bound::Absolute(amount) | Bound::Relative(amount) = bound
            && !(amount >= 0.0 && amount.is_finite())
        {
            return Err(invalid!("the error bound is {amount}, but must be finite and at least 0"));
        }
        let fill_bits = match (fill, dtype) {
            // NaN and the infinities are always kept, so declaring one changes nothing.
            (None, _) => None,
            (Some(fill), _) if !fill.is_finite() => None,
            (Some(fill), DType::F64) => Some(fill.to_bits()),
            (Some(fill), DType::F32) if (fill as f32).is_finite() => {
                Some((fill as f32).to_bits().into())
            }
            (Some(fill), _) => return Err(invalid!("the fill value {fill:e} overflows {dtype}")),
        };
        Ok(Self { bound, fill_bits })
    }

    /// The bound.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The bits of the fill value, which is finite, in the element type.
    pub fn fill_bits(&self) -> Option<u64> {
        self.fill_bits
    }

    /// The same tolerance with its bound made absolute by [`Bound::resolve`].
    #[must_use]
    pub fn resolve(self, range: Option<(f64, f64)>) -> Self {
        Self { bound: Bound::Absolute(self.bound.resolve(range)), ..self }
    }
}
