//! "The grid", and steps 2 and 7 of "What the encoder chooses".

use super::wrap;
use crate::{
    float::Float,
    tests::{bits, float},
};

/// The grid's constants, by the format's names.
pub struct Grid<F> {
    pub b: F,
    pub c: F,
    pub s: F,
    pub t: F,
    pub f: i128,
    fine: i128,
    own: i128,
}

impl<F: Float> Grid<F> {
    pub fn new(bound: f64) -> Self {
        let (m, x) = (F::MANTISSA_BITS as i32, F::MAX_EXPONENT as i32);
        let two_to = |n| F::from_f64(2f64.powi(n));
        let floor2 = |value: F| float::<F>(bits(value) >> m << m);

        let mut b = F::from_f64(bound);
        if b.into() > bound {
            b = float(bits(b) - 1);
        }
        let b = min(b, two_to(x - 3));
        let c = floor2(min(b * two_to(m + 1), two_to(x)));
        let (mut s, mut t, mut f) = (F::ZERO, F::ZERO, 0);
        if b >= float(1 << m) {
            s = b * F::from_f64(127.0 / 64.0);
            t = floor2(min(b * two_to(m - 7), two_to(x)));
            f = round_product(t, two_to(0) / s) + 1;
        }
        let fine = f - int(t + c);
        Self { b, c, s, t, f, fine, own: if b == F::ZERO { 0 } else { fine + (1 << m) } }
    }

    pub fn code(&self, x: F) -> i128 {
        let m = if x.abs() < self.t {
            round_product(x.abs(), F::from_f64(1.0) / self.s)
        } else if x.abs() < self.c {
            int(x.abs() + self.c) + self.fine
        } else {
            int(x.abs()) + self.own
        };
        let is_negative = wrap::<F>(int(x)) < 0;
        if is_negative { -m - i128::from(self.b == F::ZERO) } else { m }
    }

    pub fn magnitude(&self, code: i128) -> i128 {
        if code < 0 && self.b == F::ZERO { -code - 1 } else { code.abs() }
    }

    pub fn value(&self, code: i128) -> F {
        let m = self.magnitude(code);
        let size = if m < self.f {
            min(F::from_f64(m as f64) * self.s, self.t)
        } else if m < int(self.c) + self.own {
            float::<F>((m - self.fine) as u64) - self.c
        } else {
            float((m - self.own) as u64)
        };
        float(bits(size) | u64::from(code < 0) << (8 * size_of::<F>() - 1))
    }
}

fn int<F: Float>(value: F) -> i128 {
    bits(value).into()
}

fn min<F: Float>(a: F, b: F) -> F {
    if a < b { a } else { b }
}

/// The integer nearest to the exact product, with ties to even.
fn round_product<F: Float>(a: F, b: F) -> i128 {
    let parts = |value: F| {
        let bits = int::<f64>(value.into());
        let (exponent, mantissa) = (bits >> 52, bits % (1 << 52));
        if exponent == 0 { (mantissa, -1074) } else { (mantissa + (1 << 52), exponent - 1075) }
    };
    let ((a, a_exponent), (b, b_exponent)) = (parts(a), parts(b));
    let one = 1 << (-a_exponent - b_exponent).min(120);
    let (whole, rest) = (a * b / one, a * b % one);
    whole + i128::from(2 * rest > one || 2 * rest == one && whole % 2 == 1)
}
