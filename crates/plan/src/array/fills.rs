//! The values that a caller has declared to mark missing data.

use std::{fmt, ops::Deref};

use crate::{DType, Result, error::invalid};

/// The bits of up to [`Fills::MAX_LEN`] values of one type, in the order that they were declared.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Fills {
    bits: [u64; Self::MAX_LEN],
    len: usize,
}

impl Fills {
    /// The most that an array can have.
    pub const MAX_LEN: usize = 8;

    /// Rounds each of `values` to `dtype`. Repeats are left out. So are NaN and the infinities,
    /// which are kept whether or not they are declared.
    pub fn of(dtype: DType, values: &[f64]) -> Result<Self> {
        let mut all_bits = Vec::new();
        for &value in values.iter().filter(|value| value.is_finite()) {
            let fault = if dtype.is_float() { "overflows" } else { "is not a value of" };
            let bits = dtype.bits_of(value);
            let bits = bits.ok_or_else(|| invalid!("the fill value {value:e} {fault} {dtype}"))?;
            if !all_bits.contains(&bits) {
                all_bits.push(bits);
            }
            if all_bits.len() > Self::MAX_LEN {
                return Err(invalid!("an array can have at most {} fill values", Self::MAX_LEN));
            }
        }
        Ok(Self::from_bits(&all_bits))
    }

    /// Whether an array of `dtype` can be given this fill.
    pub fn accept(dtype: DType, value: f64) -> bool {
        Self::is_ambiguous(dtype, value) || Self::of(dtype, &[value]).is_ok()
    }

    /// Whether `value` stands for several integers of `dtype`, which an `f64` cannot tell apart.
    pub(crate) fn is_ambiguous(dtype: DType, value: f64) -> bool {
        let is_coarse = ((1u64 << 53) as f64..=u64::MAX as f64).contains(&value.abs());
        is_coarse && dtype.is_integer() && dtype.size() == 8
    }

    /// Takes the bits of at most [`Fills::MAX_LEN`] values.
    pub(crate) fn from_bits(bits: &[u64]) -> Self {
        let mut fills = Self { len: bits.len(), ..Self::default() };
        fills.bits[..bits.len()].copy_from_slice(bits);
        fills
    }

    /// The fills as numbers.
    pub fn values(&self, dtype: DType) -> Vec<f64> {
        self.iter().map(|&bits| dtype.value_of(bits)).collect()
    }
}

impl Deref for Fills {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.bits[..self.len]
    }
}

impl fmt::Debug for Fills {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x?}", &**self)
    }
}
