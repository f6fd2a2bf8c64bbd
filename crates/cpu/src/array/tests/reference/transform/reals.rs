//! A frame's constants, and arithmetic in its reals.
//!
//! An f32 real is held in an f64. A sum, product or quotient of two that is taken in f64 and then
//! rounded is the one that f32 gives, since f64 has more than twice the bits. Only `fma` is not.

use half::{bf16, f16};
use warpfuse_plan::DType;

pub struct Reals {
    pub dtype: DType,
    pub b: f64,
    pub u: f64,
    pub limits: [f64; 2],
}

pub const INFINITIES: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl Reals {
    pub fn new(dtype: DType, bound: f64, extremes: Option<[u64; 2]>) -> Self {
        let (b, reach) = match dtype {
            DType::F64 => (bound, 996),
            _ if f64::from(bound as f32) > bound => ((bound as f32).next_down().into(), 100),
            _ => ((bound as f32).into(), 100),
        };
        let u = f64::from_bits(b.to_bits() >> 52 << 52);
        let is_usable = (2f64.powi(-reach)..=2f64.powi(reach)).contains(&u);
        let (b, u) = if is_usable { (b, u) } else { (0.0, 0.0) };
        let limits = extremes.filter(|_| bound != 0.0);
        let limits = limits.map_or(INFINITIES, |ends| ends.map(|end| dtype.value_of(end) + 0.0));
        Self { dtype, b, u, limits }
    }

    /// W.
    pub fn w(&self) -> usize {
        self.dtype.size().div_ceil(4)
    }

    /// R, for a block of so many values.
    pub fn r(&self, n_values: usize) -> usize {
        (n_values * self.dtype.size()).div_ceil(4)
    }

    pub fn real(&self, x: f64) -> f64 {
        if self.dtype == DType::F64 { x } else { (x as f32).into() }
    }

    pub fn fma(&self, a: f64, b: f64, c: f64) -> f64 {
        match self.dtype {
            DType::F64 => a.mul_add(b, c),
            _ => (a as f32).mul_add(b as f32, c as f32).into(),
        }
    }

    /// The bits of `x`, clamped to `limits` and narrowed.
    pub fn narrow(&self, x: f64, [low, high]: [f64; 2]) -> u64 {
        let x = if x.is_nan() || x.total_cmp(&low).is_lt() { low } else { x };
        let x = if x.total_cmp(&high).is_gt() { high } else { x };
        match self.dtype {
            DType::F16 => f16::from_f32(x as f32).to_bits().into(),
            DType::BF16 => bf16::from_f32(x as f32).to_bits().into(),
            DType::F32 => (x as f32).to_bits().into(),
            _ => x.to_bits(),
        }
    }

    /// The bits of each value of an empty block.
    pub fn empty(&self) -> u64 {
        self.narrow(0.0, self.limits)
    }

    /// b × (t / 16).
    pub fn step(&self, number_of_t: usize) -> f64 {
        self.real(self.b * ([32.0, 35.0, 40.0, 45.0, 52.0, 59.0, 67.0, 77.0][number_of_t] / 16.0))
    }

    /// |h| and p.
    pub fn half_and_pitch(&self, is_fine: bool) -> (f32, f64) {
        match is_fine {
            true => (0.0, self.real(self.b * (127.0 / 64.0))),
            false => (0.5, self.real(self.b * (127.0 / 128.0))),
        }
    }
}
