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
        let is_lossy =
            matches!(bound, Bound::Absolute(amount) | Bound::Relative(amount) if amount > 0.0);
        if is_lossy && !dtype.is_float() {
            return Err(invalid!(
                "{dtype} values are always kept exactly, and take no error bound"
            ));
        }
        let bound = if dtype.is_float() { bound } else { Bound::Lossless };
        // NaN and the infinities are always kept, so declaring one changes nothing.
        let fill_bits = fill.filter(|fill| fill.is_finite()).map(|fill| {
            let fault = if dtype.is_float() { "overflows" } else { "is not a value of" };
            dtype.bits_of(fill).ok_or_else(|| invalid!("the fill value {fill:e} {fault} {dtype}"))
        });
        let fill_bits = fill_bits.transpose()?;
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
