//! The transform of a block, one axis at a time. A *pencil* is a line of a tile's values along that
//! axis, and sixteen of them are transformed at once.

use std::{array, iter::zip};

use fearless_simd::{f32x8, prelude::*};
use warpfuse_plan::transform::{BLOCK_LEN, Transform, basis};

use super::geometry::{Geometry, row_major};
use crate::simd::{Aligned, WIDTH, vectorised};

/// A number for each position of a block.
pub(super) type Numbers = Aligned<[f32; BLOCK_LEN]>;
/// The pencils that are transformed side by side, so that one load of a weight serves them all.
const LANES: usize = 16;
/// The sums that are kept in registers at a time.
const N_SUMS: usize = 4;
type Vector = [f32; LANES];

/// Turns a block's values, which must be 0 at padding, into its coefficients. It overwrites the
/// values.
pub(super) fn forward(geometry: &Geometry, values: &mut Numbers, coefficients: &mut Numbers) {
    match geometry.shape {
        Transform::Planes => Passes::<32, 16, false>::run(geometry, values, coefficients),
        Transform::Cubes => Passes::<16, 8, false>::run(geometry, values, coefficients),
    }
}

/// The inverse, which overwrites the coefficients. Padding comes out as 0.
pub(super) fn inverse(geometry: &Geometry, coefficients: &mut Numbers, values: &mut Numbers) {
    match geometry.shape {
        Transform::Planes => Passes::<32, 16, true>::run(geometry, values, coefficients),
        Transform::Cubes => Passes::<16, 8, true>::run(geometry, values, coefficients),
    }
}

/// The passes over tiles of side `N`, which is twice `HALF`.
struct Passes<const N: usize, const HALF: usize, const IS_INVERSE: bool>;

impl<const N: usize, const HALF: usize, const IS_INVERSE: bool> Passes<N, HALF, IS_INVERSE> {
    const SHAPE: Transform = if N == 16 { Transform::Cubes } else { Transform::Planes };
    const N_ROWS: usize = BLOCK_LEN / N;

    fn run(geometry: &Geometry, values: &mut Numbers, turned: &mut Numbers) {
        let first_axis = if N == 16 { 0 } else { 1 };
        for i in first_axis..3 {
            let axis = if IS_INVERSE { 2 + first_axis - i } else { i };
            if axis == 2 && !IS_INVERSE {
                vectorised!(simd => Self::turn(simd, values, turned));
            }
            Self::along(geometry, axis, if axis == 2 { turned } else { values });
            if axis == 2 && IS_INVERSE {
                vectorised!(simd => Self::turn(simd, values, turned));
            }
        }
    }

    /// Transforms every pencil along an axis.
    fn along(geometry: &Geometry, axis: usize, numbers: &mut Numbers) {
        let vectors: &mut [Vector; BLOCK_LEN / LANES] = bytemuck::cast_mut(&mut **numbers);
        let whole: &[[f32; N]; N] = basis(N).as_chunks().0.try_into().expect("a basis is square");
        let row_stride = row_major(Self::SHAPE, N) / LANES;
        let stride = [N * N / LANES, row_stride, Self::N_ROWS / LANES][axis];
        let short_len = Some(geometry.extents[axis] % N).filter(|&len| len > 0);
        let short = short_len.map(Self::short_weights);
        vectorised!(_ => for idx in 0..Self::N_ROWS / LANES {
            let place = match axis {
                0 => idx * LANES,
                1 => idx * LANES / N * N * N + idx * LANES % N,
                _ => idx * LANES * N,
            };
            let first = if axis == 2 { idx } else { row_major(Self::SHAPE, place) / LANES };
            let mut pencils = Pencils { vectors: &mut *vectors, first, stride };
            let tile_start = Self::SHAPE.position(place)[axis] / N * N;
            match geometry.extents[axis].saturating_sub(tile_start) {
                0 => {}
                len if len < N => Self::short(&mut pencils, short.as_ref().expect("it is the last tile")),
                _ if IS_INVERSE => Self::whole_inverse(&mut pencils, whole),
                _ => Self::whole_forward(&mut pencils, whole),
            }
        });
    }

    /// Even frequencies see only the sums of mirrored values, and odd ones only their differences.
    #[inline(always)]
    fn whole_forward(pencils: &mut Pencils, basis: &[[f32; N]; N]) {
        let mut halves = [[[0.0; LANES]; HALF]; 2];
        let [sums, differences] = &mut halves;
        for (i, (sum, difference)) in zip(sums, differences).enumerate() {
            (*sum, *difference) = butterfly(*pencils.at(i), *pencils.at(N - 1 - i));
        }
        for first in (0..N).step_by(N_SUMS) {
            let mut sums = [[0.0; LANES]; N_SUMS];
            for i in 0..HALF {
                for j in 0..N_SUMS {
                    sums[j] = mul_add(basis[first + j][i], halves[j % 2][i], sums[j]);
                }
            }
            for (j, &sum) in sums.iter().enumerate() {
                *pencils.at(first + j) = sum;
            }
        }
    }

    /// Most pencils end in zeros, which add nothing.
    #[inline(always)]
    fn whole_inverse(pencils: &mut Pencils, basis: &[[f32; N]; N]) {
        let len = pencils.len_without_zeros(N);
        if len == 0 {
            return;
        }
        let mut halves = [[[0.0; LANES]; HALF]; 2];
        for (parity, half) in halves.iter_mut().enumerate() {
            for (part, out) in half.as_chunks_mut::<N_SUMS>().0.iter_mut().enumerate() {
                let mut sums = [[0.0; LANES]; N_SUMS];
                for k in (0..len / 2).map(|k| (2 * k + parity) % N) {
                    let coefficients = *pencils.at(k);
                    for i in 0..N_SUMS {
                        sums[i] = mul_add(basis[k][N_SUMS * part + i], coefficients, sums[i]);
                    }
                }
                *out = sums;
            }
        }
        for (i, (&even, &odd)) in zip(&halves[0], &halves[1]).enumerate() {
            (*pencils.at(i), *pencils.at(N - 1 - i)) = butterfly(even, odd);
        }
    }

    /// An axis of `len` values has a basis of its own, whose coefficient k lies at k × N / `len`.
    /// This gives the weight that each input has in each output.
    fn short_weights(len: usize) -> [[f32; N]; N] {
        let mut weights = [[0.0; N]; N];
        for (k, row) in basis(len).chunks_exact(len.max(1)).enumerate() {
            let frequency = k * N / len;
            for (i, &weight) in row.iter().enumerate() {
                let (input, output) = if IS_INVERSE { (frequency, i) } else { (i, frequency) };
                weights[input][output] = weight;
            }
        }
        weights
    }

    #[inline(always)]
    fn short(pencils: &mut Pencils, weights: &[[f32; N]; N]) {
        let len = pencils.len_without_zeros(N);
        if len == 0 {
            return;
        }
        let mut outputs = [[0.0; LANES]; N];
        for (part, out) in outputs.as_chunks_mut::<N_SUMS>().0.iter_mut().enumerate() {
            let mut sums = [[0.0; LANES]; N_SUMS];
            for (input, weights) in weights[..len].iter().enumerate() {
                let vector = *pencils.at(input);
                for (sum, &weight) in zip(&mut sums, &weights[N_SUMS * part..][..N_SUMS]) {
                    *sum = mul_add(weight, vector, *sum);
                }
            }
            *out = sums;
        }
        (0..N).for_each(|i| *pencils.at(i) = outputs[i]);
    }

    /// Copies from `values` to `turned`, or back for the inverse, by squares of 8 × 8.
    #[inline(always)]
    fn turn<S: Simd>(simd: S, values: &mut Numbers, turned: &mut Numbers) {
        let (from, to) = if IS_INVERSE { (turned, values) } else { (values, turned) };
        for row in (0..Self::N_ROWS).step_by(WIDTH) {
            for x in (0..N).step_by(WIDTH) {
                let in_values = (row_major(Self::SHAPE, row * N + x), row_major(Self::SHAPE, N));
                let in_turned = (x * Self::N_ROWS + row, Self::N_ROWS);
                let (source, target) =
                    if IS_INVERSE { (in_turned, in_values) } else { (in_values, in_turned) };
                let mut square = [f32x8::splat(simd, 0.0); WIDTH];
                for i in 0..WIDTH {
                    square[i] = f32x8::from_slice(simd, &from[source.0 + i * source.1..][..WIDTH]);
                }
                for _ in 0..WIDTH.ilog2() {
                    let before = square;
                    for i in 0..WIDTH / 2 {
                        (square[2 * i], square[2 * i + 1]) =
                            before[i].interleave(before[i + WIDTH / 2]);
                    }
                }
                for i in 0..WIDTH {
                    square[i].store_slice(&mut to[target.0 + i * target.1..][..WIDTH]);
                }
            }
        }
    }
}

/// Pencils side by side.
struct Pencils<'a> {
    vectors: &'a mut [Vector; BLOCK_LEN / LANES],
    first: usize,
    stride: usize,
}

impl Pencils<'_> {
    #[inline(always)]
    fn at(&mut self, i: usize) -> &mut Vector {
        &mut self.vectors[(self.first + i * self.stride) % (BLOCK_LEN / LANES)]
    }

    /// `len`, less the trailing groups of four positions at which every pencil is zero.
    #[inline(always)]
    fn len_without_zeros(&mut self, mut len: usize) -> usize {
        while len > 0 && self.are_zero(len - 4) {
            len -= 4;
        }
        len
    }

    /// Whether they are all zero at the four positions from `first` on.
    #[inline(always)]
    fn are_zero(&mut self, first: usize) -> bool {
        let mut bits = [0; LANES];
        for i in first..first + 4 {
            let vector = *self.at(i);
            bits = array::from_fn(|lane| bits[lane] | vector[lane].to_bits());
        }
        bits.map(|bits| bits << 1) == [0; LANES]
    }
}

#[inline(always)]
fn mul_add(weight: f32, vector: Vector, sum: Vector) -> Vector {
    array::from_fn(|lane| weight.mul_add(vector[lane], sum[lane]))
}

#[inline(always)]
fn butterfly(a: Vector, b: Vector) -> (Vector, Vector) {
    (array::from_fn(|lane| a[lane] + b[lane]), array::from_fn(|lane| a[lane] - b[lane]))
}
