//! "The grid" for every type, and what "Codes" and "Exceptions" say of single values.

use warpfuse_plan::DType;

use super::steps::Steps;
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

    /// The words in a code.
    pub fn w(&self) -> usize {
        self.dtype.size().div_ceil(4)
    }

    /// The low 32·W bits, as a signed number.
    pub fn wrap(&self, n: i128) -> i128 {
        n << (128 - 32 * self.w()) >> (128 - 32 * self.w())
    }

    pub fn is_finite(&self, x: u64) -> bool {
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
            Sizes::Bytes => size.into(),
            Sizes::F32(ref steps) => steps.magnitude(f32::from_bits(size as u32)),
            Sizes::F64(ref steps) => steps.magnitude(f64::from_bits(size)),
            Sizes::Narrow { p, .. } if self.dtype.value_of(size) < self.c => {
                (self.dtype.value_of(size) / p).round_ties_even() as i128
            }
            Sizes::Narrow { two_to_m, .. } => i128::from(size) - self.bits_of_c() + two_to_m,
        };
        if is_negative { -m - i128::from(self.is_exact) } else { m }
    }

    pub fn value(&self, code: i128) -> u64 {
        let m = if code < 0 && self.is_exact { -code - 1 } else { code.abs() };
        let size = match self.sizes {
            Sizes::Integers => return truncate(self.dtype, code as u64),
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
