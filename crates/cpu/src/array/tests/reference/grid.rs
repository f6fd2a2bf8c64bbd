//! "The grid" for every type, and what "Codes" and "Exceptions" say of single values.

use warpfuse_plan::DType;

use super::{pointwise::Pointwise, steps::Steps};
use crate::array::tests::{has_magnitudes, m_and_x, nearest, sign_bit, truncate};

pub struct Grid {
    pub dtype: DType,
    /// Whether b is 0.
    pub is_exact: bool,
    /// C, and the least magnitude of an outer code.
    c: f64,
    first_outer: i128,
    sizes: Sizes,
}

/// The map between magnitudes of values and of codes.
enum Sizes {
    Integers,
    /// Those of integers under a bound, with the step.
    Multiples(i128),
    Pointwise(Pointwise),
    /// Those of the 8-bit floats, which are the same.
    Bytes,
    F32(Steps<f32>),
    F64(Steps<f64>),
    Narrow {
        p: f64,
        two_to_m: i128,
    },
}

impl Grid {
    pub fn new(dtype: DType, bound: f64) -> Self {
        let (b, c, f, sizes) = match dtype {
            DType::F32 => {
                let steps = Steps::<f32>::new(bound);
                (steps.b.into(), steps.c.into(), Some(steps.f), Sizes::F32(steps))
            }
            DType::F64 => {
                let steps = Steps::<f64>::new(bound);
                (steps.b, steps.c, Some(steps.f), Sizes::F64(steps))
            }
            DType::F16 | DType::BF16 => {
                let ((m, x), mut p) = (m_and_x(dtype), dtype.value_of(1));
                while p <= bound && p < 2f64.powi((x - m).min(104)) {
                    p *= 2.0;
                }
                (bound, p * 2f64.powi(m), None, Sizes::Narrow { p, two_to_m: 1 << m })
            }
            _ if has_magnitudes(dtype) => (0.0, 0.0, None, Sizes::Bytes),
            _ => (0.0, 0.0, None, Sizes::Integers),
        };
        let first_outer = f.filter(|_| b > 0.0).map_or(i128::MAX, |f| (f - 1).max(1));
        Self { dtype, is_exact: b == 0.0, c, first_outer, sizes }
    }

    /// The grid of a frame with this quantiser.
    pub fn of(dtype: DType, quantiser: u8, bound: f64, fraction: f64) -> Self {
        let plain = Self::new(dtype, bound);
        let sizes = match quantiser {
            2 => Sizes::Pointwise(Pointwise::new(dtype, bound, fraction)),
            3 if bound >= 1.0 => {
                Sizes::Multiples(2 * (bound as i128).min((1 << (32 * plain.w() - 3)) - 1) + 1)
            }
            _ => return plain,
        };
        Self { dtype, is_exact: false, c: f64::INFINITY, first_outer: i128::MAX, sizes }
    }

    /// Whether `a < b`, as numbers.
    pub fn is_less(&self, a: u64, b: u64) -> bool {
        match self.sizes {
            Sizes::Multiples(_) => self.integer(a) < self.integer(b),
            _ => self.dtype.value_of(a) < self.dtype.value_of(b),
        }
    }

    fn integer(&self, x: u64) -> i128 {
        i128::from(x)
            - if self.dtype.is_signed() { 2 * i128::from(x & sign_bit(self.dtype)) } else { 0 }
    }

    /// The least and the greatest integer.
    fn ends(&self) -> (i128, i128) {
        let half = i128::from(sign_bit(self.dtype));
        if self.dtype.is_signed() { (-half, half - 1) } else { (0, 2 * half - 1) }
    }

    fn has_negative_zero(&self) -> bool {
        self.is_exact || matches!(&self.sizes, Sizes::Pointwise(it) if !it.has_floor)
    }

    pub fn magnitude_of(&self, code: i128) -> i128 {
        code.abs() - i128::from(code < 0 && self.has_negative_zero())
    }

    /// The code with the sign of `code`, and a magnitude that is `change` more unless it is 0.
    pub fn moved(&self, code: i128, change: i128) -> i128 {
        if self.magnitude_of(code) == 0 { code } else { code + code.signum() * change }
    }

    /// The words in a code.
    pub fn w(&self) -> usize {
        self.dtype.size().div_ceil(4)
    }

    /// The low 32·W bits, as a signed number.
    pub fn wrap(&self, n: i128) -> i128 {
        n << (128 - 32 * self.w()) >> (128 - 32 * self.w())
    }

    pub fn is_finite(&self, x: u64) -> bool {
        if let Sizes::Pointwise(pointwise) = &self.sizes {
            return !pointwise.is_past_the_grid(x & !sign_bit(self.dtype));
        }
        !self.dtype.is_float() || self.dtype.value_of(x).is_finite()
    }

    pub fn is_past_c(&self, x: u64) -> bool {
        !self.is_exact && self.dtype.value_of(x).abs() >= self.c
    }

    pub fn is_outer(&self, code: i128) -> bool {
        code.abs() >= self.first_outer
    }

    pub fn code(&self, x: u64) -> i128 {
        let sign = sign_bit(self.dtype);
        let (is_negative, size) = (x & sign != 0, x & !sign);
        let m = match self.sizes {
            Sizes::Integers if self.dtype.is_signed() => {
                return i128::from(size) - i128::from(x & sign);
            }
            Sizes::Integers => return self.wrap(x.into()),
            Sizes::Multiples(s) => {
                let (x, (least, greatest)) = (self.integer(x), self.ends());
                let nudge = if x == least || x == greatest { s - 1 } else { s / 2 };
                return self.wrap(x.signum() * ((x.abs() + nudge) / s));
            }
            Sizes::Pointwise(ref pointwise) => pointwise.magnitude(size),
            Sizes::Bytes => size.into(),
            Sizes::F32(ref steps) => steps.magnitude(f32::from_bits(size as u32)),
            Sizes::F64(ref steps) => steps.magnitude(f64::from_bits(size)),
            Sizes::Narrow { p, .. } if self.dtype.value_of(size) < self.c => {
                (self.dtype.value_of(size) / p).round_ties_even() as i128
            }
            Sizes::Narrow { two_to_m, .. } => i128::from(size) - self.bits_of_c() + two_to_m,
        };
        if is_negative { -m - i128::from(self.has_negative_zero()) } else { m }
    }

    pub fn value(&self, code: i128) -> u64 {
        let m = self.magnitude_of(code);
        let size = match self.sizes {
            Sizes::Integers => return truncate(self.dtype, code as u64),
            Sizes::Multiples(s) => {
                let code = if self.dtype.is_signed() {
                    code
                } else {
                    code.rem_euclid(1 << (32 * self.w()))
                };
                return truncate(self.dtype, (code * s).clamp(self.ends().0, self.ends().1) as u64);
            }
            Sizes::Pointwise(ref pointwise) => pointwise.size(m),
            Sizes::Bytes => m as u64 & 0x7f,
            Sizes::F32(ref steps) => steps.size(m).to_bits().into(),
            Sizes::F64(ref steps) => steps.size(m).to_bits(),
            Sizes::Narrow { p, two_to_m } if m < two_to_m => nearest(self.dtype, m as f64 * p),
            Sizes::Narrow { two_to_m, .. } => (m - two_to_m + self.bits_of_c()) as u64 & 0x7fff,
        };
        size | if code < 0 { sign_bit(self.dtype) } else { 0 }
    }

    fn bits_of_c(&self) -> i128 {
        nearest(self.dtype, self.c).into()
    }
}
