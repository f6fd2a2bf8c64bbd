//! Differences along a set of axes, undone by running sums.
//!
//! Both take one pass over the block, or over its first rows.

use std::mem::replace;

use fearless_simd::prelude::*;

use super::Axes;
use crate::{
    Code,
    array::bricks::geometry::with_constant_extents,
    simd::{Lane, WIDTH, load, store, vectorised},
};

/// Transforms the first `n_rows` of each layer of `block`.
pub(super) fn sweep<C: Lane, D: Direction>(
    extents: [usize; 3],
    axes: Axes,
    n_rows: usize,
    block: &mut [C],
) {
    if axes == Axes::NONE {
        return;
    }
    vectorised!(simd => with_constant_extents!(extents, extents => {
        if axes == Axes::spanned_by(extents) && n_rows == extents[1] {
            sweep_with::<_, C, D::Pass<_, _>>(simd, extents, Axes::ALL, extents[1], block);
        } else {
            sweep_with::<_, C, D::Pass<_, _>>(simd, extents, axes, n_rows, block);
        }
    }));
}

/// Transforms along y and z only the codes at x = 0.
pub(super) fn sweep_first_column<C: Lane, D: Direction>(
    [_, ny, nx]: [usize; 3],
    axes: Axes,
    n_rows: usize,
    block: &mut [C],
) {
    let mut earlier_layer = [C::ZERO; 32];
    for layer in block.chunks_mut(ny * nx) {
        let mut earlier_row = C::ZERO;
        for (row, earlier_layer) in layer.chunks_mut(nx).zip(&mut earlier_layer[..n_rows]) {
            if axes.has(Axes::Y) {
                row[0] = D::step(&mut earlier_row, row[0]);
            }
            if axes.has(Axes::Z) {
                row[0] = D::step(earlier_layer, row[0]);
            }
        }
    }
}

/// Which way a transform goes.
pub(super) trait Direction {
    type Pass<S: Simd, V: SimdInt<S, Element: Lane>>: Pass<S, V>;

    /// [`Pass::across`] for one code.
    fn step<C: Code>(memory: &mut C, code: C) -> C;
}

/// From codes to residuals.
pub(super) struct Forward;

impl Direction for Forward {
    type Pass<S: Simd, V: SimdInt<S, Element: Lane>> = Differences<V>;

    fn step<C: Code>(earlier: &mut C, code: C) -> C {
        code.wrapping_sub(replace(earlier, code))
    }
}

/// From residuals to codes.
pub(super) struct Inverse;

impl Direction for Inverse {
    type Pass<S: Simd, V: SimdInt<S, Element: Lane>> = Sums<V>;

    fn step<C: Code>(sum: &mut C, residual: C) -> C {
        *sum = sum.wrapping_add(residual);
        *sum
    }
}

/// A direction on vectors. `Self` is what it remembers of the row so far.
pub(super) trait Pass<S: Simd, V: SimdInt<S>> {
    fn at_row_start(zero: V) -> Self;
    /// Transforms the next vector of the row along x.
    fn along(&mut self, vector: V) -> V;
    /// Transforms a vector along y or z. `memory` holds what the previous vector along that axis
    /// left, and is updated for the next.
    fn across(memory: &mut V, vector: V) -> V;
}

#[inline(always)]
fn sweep_with<S: Simd, C: Lane, D: Pass<S, C::Vector<S>>>(
    simd: S,
    [nz, ny, nx]: [usize; 3],
    axes: Axes,
    n_rows: usize,
    block: &mut [C],
) {
    let zero = C::Vector::<S>::splat(simd, C::ZERO);
    // Enough for a cube's layer, and for a square's row.
    let mut earlier_layer = [zero; 8 * 16 / WIDTH];
    for layer in block.chunks_mut(ny * nx) {
        let mut earlier_row = [zero; 32 / WIDTH];
        for (y, row) in layer.chunks_exact_mut(nx).take(n_rows).enumerate() {
            let mut pass = D::at_row_start(zero);
            for x in 0..nx / WIDTH {
                let mut vector = load(simd, row, x * WIDTH);
                if axes.has(Axes::X) {
                    vector = pass.along(vector);
                }
                if ny > 1 && axes.has(Axes::Y) {
                    vector = D::across(&mut earlier_row[x], vector);
                }
                if nz > 1 && axes.has(Axes::Z) {
                    vector = D::across(&mut earlier_layer[y * nx / WIDTH + x], vector);
                }
                store(vector, row, x * WIDTH);
            }
        }
    }
}

pub(super) struct Differences<V>(V);

impl<S: Simd, V: SimdInt<S>> Pass<S, V> for Differences<V> {
    #[inline(always)]
    fn at_row_start(zero: V) -> Self {
        Self(zero)
    }

    #[inline(always)]
    fn along(&mut self, codes: V) -> V {
        codes - replace(&mut self.0, codes).slide::<{ WIDTH - 1 }>(codes)
    }

    #[inline(always)]
    fn across(earlier: &mut V, codes: V) -> V {
        codes - replace(earlier, codes)
    }
}

/// Sums within each *quad* of four residuals first, since shuffles that stay inside one are cheap.
pub(super) struct Sums<V> {
    /// The total of each quad of the latest vector.
    totals: V,
    /// The total of the row before each of them.
    carries: V,
}

impl<S: Simd, V: SimdInt<S, Element: Lane>> Pass<S, V> for Sums<V> {
    #[inline(always)]
    fn at_row_start(zero: V) -> Self {
        Self { totals: zero, carries: zero }
    }

    #[inline(always)]
    fn along(&mut self, mut sums: V) -> V {
        sums += shuffle(sums, |i| (i % 4 >= 1).then(|| i - 1));
        sums += shuffle(sums, |i| (i % 4 >= 2).then(|| i - 2));
        let totals = shuffle(sums, |i| Some(i | 3));
        self.carries += self.totals + self.totals.slide::<4>(totals);
        self.totals = totals;
        sums + self.carries
    }

    #[inline(always)]
    fn across(sums: &mut V, residuals: V) -> V {
        *sums += residuals;
        *sums
    }
}

/// A vector whose lane `i` is lane `source(i)` of `vector`, or zero.
#[inline(always)]
fn shuffle<S: Simd, V: SimdInt<S, Element: Lane>>(
    vector: V,
    source: impl Fn(usize) -> Option<usize>,
) -> V {
    let mut shuffled = vector;
    for i in 0..WIDTH {
        shuffled[i] = source(i).map_or(Code::ZERO, |i| vector[i]);
    }
    shuffled
}
