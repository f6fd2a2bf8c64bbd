//! The pointwise grid of `docs/format.md`.

use warpfuse_plan::DType;

use crate::array::tests::{m_and_x, nearest, sign_bit};

/// The names are the format's.
pub struct Pointwise {
    dtype: DType,
    pub has_floor: bool,
    s: i128,
    t: i128,
    f: i128,
    /// The bits of C, and its last place.
    c: i128,
    u: f64,
}

impl Pointwise {
    pub fn new(dtype: DType, absolute: f64, fraction: f64) -> Self {
        let (m, x) = m_and_x(dtype);
        let s = 2 * ((fraction * 2f64.powi(m)) as i128).min((1 << (m - 1)) - 1) + 1;
        let a = if absolute >= f64::MIN_POSITIVE { absolute } else { 0.0 };
        let last = if dtype == DType::BF16 { 237 } else { 2 * x - 1 };
        // Each product is exact, or is infinite and so over the bound.
        let (mut k, mut u) = (1, dtype.value_of(1));
        while k < last && a > 0.0 && s as f64 * u / 2.0 <= a {
            (k, u) = (k + 1, 2.0 * u);
        }
        let t = ((2.0 * (a / u)) as i128).clamp(1, s);
        let t = if t % 2 == 0 { t - 1 } else { t };
        let f = ((1 << m) + t - 1) / t;
        Self { dtype, has_floor: a > 0.0, s, t, f, c: i128::from(k) << m, u }
    }

    /// Whether a magnitude lies past the last point.
    pub fn is_past_the_grid(&self, size: u64) -> bool {
        let greatest = i128::from(nearest(self.dtype, f64::INFINITY)) - 1;
        i128::from(size) > self.c + (greatest - self.c) / self.s * self.s
    }

    pub fn magnitude(&self, size: u64) -> i128 {
        match i128::from(size) - self.c {
            ..0 => {
                let n = (self.dtype.value_of(size) / self.u).round_ties_even() as i128;
                (n + self.t / 2) / self.t
            }
            past => self.f + (past + self.s / 2) / self.s,
        }
    }

    pub fn size(&self, m: i128) -> u64 {
        match m < self.f {
            true => nearest(self.dtype, (m * self.t) as f64 * self.u),
            false => (self.c + (m - self.f) * self.s) as u64 & (sign_bit(self.dtype) - 1),
        }
    }
}
