//! The transform's basis for each length: the eigenvectors of a penalty on roughness.
//!
//! The DCT is the eigenvectors of a penalty on first differences. This one weighs second and fourth
//! differences, so that a ramp takes one coefficient and a smooth curve few, with no overlap
//! between blocks.

use std::{iter::zip, sync::OnceLock};

/// The differences that are penalised, each with its weight.
const PENALTIES: [(f64, &[f64]); 2] =
    [(1.0, &[1.0, -2.0, 1.0]), (3.0, &[1.0, -4.0, 6.0, -4.0, 1.0])];
/// Entries are rounded to multiples of 1 over this, so that any accurate solver gives the same.
const SCALE: f64 = (1 << 24) as f64;
/// The sweeps of Jacobi's method. For every length, it converges in half as many.
const N_SWEEPS: usize = 16;

/// The `len` × `len` matrix whose rows are the basis vectors, by rising frequency. Even rows are
/// symmetric, and odd ones antisymmetric.
///
/// # Panics
/// If `len` is over 32.
pub fn basis(len: usize) -> &'static [f32] {
    static BASES: [OnceLock<Vec<f32>>; 33] = [const { OnceLock::new() }; _];
    BASES[len].get_or_init(|| {
        let (even, odd) = (smoothest_first(len, 1.0), smoothest_first(len, -1.0));
        let rows = (0..len).map(|k| if k % 2 == 0 { &even[k / 2] } else { &odd[k / 2] });
        let rounded = |row: &Vec<f64>| {
            Vec::from_iter(
                row.iter().map(|x| ((x * row[0].signum() * SCALE).round() / SCALE) as f32 + 0.0),
            )
        };
        rows.flat_map(rounded).collect()
    })
}

/// The symmetric eigenvectors if `parity` is 1, or the antisymmetric ones if it is −1, by rising
/// eigenvalue.
fn smoothest_first(len: usize, parity: f64) -> Vec<Vec<f64>> {
    let mirrored_pair = |i: usize| {
        let mut vector = vec![0.0; len];
        vector[i] = 1.0;
        vector[len - 1 - i] += parity;
        let norm = dot(&vector, &vector).sqrt();
        (norm > 0.0).then(|| Vec::from_iter(vector.iter().map(|x| x / norm)))
    };
    let mut vectors = Vec::from_iter((0..len.div_ceil(2)).filter_map(mirrored_pair));
    // Rotating pairs until their differences are orthogonal never forms the penalty's matrix, whose
    // rounding would blur the smoothest vectors.
    let mut differences = Vec::from_iter(vectors.iter().map(|vector| differences_of(vector)));
    for _ in 0..N_SWEEPS {
        for (p, q) in (0..vectors.len()).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let (a, b) = (&differences[p], &differences[q]);
            let cotangent = (dot(b, b) - dot(a, a)) / (2.0 * dot(a, b));
            if cotangent.abs() < 1e100 {
                let tangent =
                    cotangent.signum() / (cotangent.abs() + (1.0 + cotangent * cotangent).sqrt());
                rotate(&mut differences, [p, q], tangent);
                rotate(&mut vectors, [p, q], tangent);
            }
        }
    }
    let mut pairs = Vec::from_iter(zip(differences.iter().map(|d| dot(d, d)), vectors));
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.into_iter().map(|(_, vector)| vector).collect()
}

/// The numbers whose squares add up to a vector's penalty.
fn differences_of(vector: &[f64]) -> Vec<f64> {
    let weighted = |&(weight, taps): &(f64, &'static [f64])| {
        vector.windows(taps.len()).map(move |window| weight.sqrt() * dot(window, taps))
    };
    PENALTIES.iter().flat_map(weighted).collect()
}

fn rotate(rows: &mut [Vec<f64>], pair: [usize; 2], tangent: f64) {
    let [first, second] = rows.get_disjoint_mut(pair).expect("the rows differ");
    let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
    for (a, b) in zip(first, second) {
        (*a, *b) = (cosine * (*a - tangent * *b), cosine * (*b + tangent * *a));
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    zip(a, b).map(|(a, b)| a * b).sum()
}
