//! The basis, by Jacobi's rotations in numbers of about 100 bits.

use std::{
    iter::zip,
    ops::{Add, Mul, Sub},
    sync::LazyLock,
};

/// The rows of B for a length from 1 to 32.
pub fn basis(len: usize) -> &'static [Vec<f32>] {
    static BASES: LazyLock<Vec<Vec<Vec<f32>>>> = LazyLock::new(|| {
        let round = |entry: &f64| (entry * 16_777_216.0).round() as f32 / 16_777_216.0;
        let round_row = |row: &Vec<f64>| row.iter().map(round).collect();
        (0..=32).map(|len| unrounded_basis(len).iter().map(round_row).collect()).collect()
    });
    &BASES[len]
}

/// The unit eigenvectors, in the order of B's rows.
pub fn unrounded_basis(len: usize) -> Vec<Vec<f64>> {
    let halves = [eigenvectors(len, len.div_ceil(2), 1.0), eigenvectors(len, len / 2, -1.0)];
    let row = |k: usize| {
        let row = &halves[k % 2][k / 2];
        row.iter().map(|entry| entry.0 * row[0].0.signum()).collect()
    };
    (0..len).map(row).collect()
}

/// The eigenvectors that are `mirror` times their own reverse, by rising eigenvalue.
fn eigenvectors(len: usize, n_rows: usize, mirror: f64) -> Vec<Vec<Wide>> {
    let (one, rough_root) = (Wide::from(1.0), Wide::from(0.5f64.sqrt()));
    let root_of_half = rough_root * (Wide::from(1.5) - rough_root * rough_root);
    let mut rows = vec![vec![Wide::from(0.0); len]; n_rows];
    for (i, row) in rows.iter_mut().enumerate() {
        row[len - 1 - i] = root_of_half * mirror.into();
        row[i] = if i == len - 1 - i { one } else { root_of_half };
    }
    let mut widest_turn = 1.0f64;
    while widest_turn > 1e-22 {
        widest_turn = 0.0;
        for (p, q) in (0..n_rows).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let [pp, pq, qq] = [(p, p), (p, q), (q, q)].map(|(a, b)| form(&rows[a], &rows[b]));
            let angle = (2.0 * pq.0 / (pp - qq).0).atan() / 2.0;
            // The angle may be rough, but this sine and cosine belong to each other in full precision.
            let t = Wide::from((angle / 2.0).tan());
            let scale = (one + t * t).reciprocal();
            let (cos, sin) = ((one - t * t) * scale, (t + t) * scale);
            (rows[p], rows[q]) = zip(&rows[p], &rows[q])
                .map(|(&a, &b)| (cos * a + sin * b, cos * b - sin * a))
                .unzip();
            widest_turn = widest_turn.max(angle.abs());
        }
    }
    rows.sort_by(|a, b| form(a, a).0.total_cmp(&form(b, b).0));
    rows
}

/// aᵀ (D₂ᵀD₂ + 3·D₄ᵀD₄) b.
fn form(a: &[Wide], b: &[Wide]) -> Wide {
    let once = |v: &[Wide]| Vec::from_iter(v.windows(2).map(|pair| pair[1] - pair[0]));
    let twice = |v: &[Wide]| once(&once(v));
    let dot = |a: &[Wide], b: &[Wide]| zip(a, b).fold(Wide::from(0.0), |sum, (&a, &b)| sum + a * b);
    let (a, b) = (twice(a), twice(b));
    dot(&a, &b) + Wide::from(3.0) * dot(&twice(&a), &twice(&b))
}

/// A number as the nearest f64, and what that leaves over.
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Wide {
    fn exact_sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let from_b = sum - a;
        Self(sum, (a - (sum - from_b)) + (b - from_b))
    }

    fn reciprocal(self) -> Self {
        let rough = Self::from(1.0 / self.0);
        rough * (Self::from(2.0) - self * rough)
    }
}

impl From<f64> for Wide {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self(sum, lost) = Self::exact_sum(self.0, other.0);
        Self::exact_sum(sum, lost + (self.1 + other.1))
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self(-other.0, -other.1)
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.0 * other.0;
        let lost = self.0.mul_add(other.0, -product);
        Self::exact_sum(product, lost + (self.0 * other.1 + self.1 * other.0))
    }
}
