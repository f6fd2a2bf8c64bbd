//! The magnitudes of "f32 and f64", and step 2 of "Codes".

use crate::{Code, float::Float};

/// The grid's constants, by the format's names.
pub struct Steps<F> {
    pub b: F,
    pub c: F,
    s: F,
    pub t: F,
    pub f: i128,
    fine: i128,
    own: i128,
}

impl<F: Float> Steps<F> {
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

    pub fn magnitude(&self, x: F) -> i128 {
        if x < self.t {
            round_product(x, F::from_f64(1.0) / self.s)
        } else if x < self.c {
            int(x + self.c) + self.fine
        } else {
            int(x) + self.own
        }
    }

    pub fn size(&self, m: i128) -> F {
        if m < self.f {
            min(F::from_f64(m as f64) * self.s, self.t)
        } else if m < int(self.c) + self.own {
            float::<F>((m - self.fine) as u64) - self.c
        } else {
            float((m - self.own) as u64)
        }
    }
}

fn bits<F: Float>(value: F) -> u64 {
    value.bits().to_u64()
}

fn float<F: Float>(bits: u64) -> F {
    F::from_bits(Code::truncate(bits))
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
