//! The Lorenzo predictor of any rank: differences along each axis, undone by running sums.
//!
//! Both take one pass over the block, or over its first rows.

use std::mem::replace;

use fearless_simd::prelude::*;

use crate::{
    Code,
    geometry::with_constant_extents,
    simd::{Lane, WIDTH, load, store, vectorised},
};

pub(super) fn forward<C: Lane>(extents: [usize; 3], block: &mut [C]) {
    vectorised!(simd => with_constant_extents!(extents, extents => {
        sweep::<_, C, Differences<_>>(simd, extents, block);
    }));
}

pub(super) fn inverse<C: Lane>(extents: [usize; 3], block: &mut [C]) {
    vectorised!(simd => with_constant_extents!(extents, extents => {
        sweep::<_, C, Sums<_>>(simd, extents, block);
    }));
}

/// One direction of the transform. `Self` is what it remembers of the row so far.
trait Direction<S: Simd, V: SimdInt<S>> {
    fn at_row_start(zero: V) -> Self;
    /// Transforms the next vector of the row along x.
    fn along(&mut self, vector: V) -> V;
    /// Transforms a vector along y or z, given and leaving what its neighbour there needs.
    fn across(memory: &mut V, vector: V) -> V;
}

#[inline(always)]
fn sweep<S: Simd, C: Lane, D: Direction<S, C::Vector<S>>>(
    simd: S,
    [nz, ny, nx]: [usize; 3],
    block: &mut [C],
) {
    let zero = C::Vector::<S>::splat(simd, C::ZERO);
    // Enough for a cube's layer, and for a square's row.
    let mut earlier_layer = [zero; 8 * 16 / WIDTH];
    for layer in block.chunks_mut(ny * nx) {
        let mut earlier_row = [zero; 32 / WIDTH];
        for (y, row) in layer.chunks_exact_mut(nx).enumerate() {
            let mut direction = D::at_row_start(zero);
            for x in 0..nx / WIDTH {
                let mut vector = direction.along(load(simd, row, x * WIDTH));
                if ny > 1 {
                    vector = D::across(&mut earlier_row[x], vector);
                }
                if nz > 1 {
                    vector = D::across(&mut earlier_layer[y * nx / WIDTH + x], vector);
                }
                store(vector, row, x * WIDTH);
            }
        }
    }
}

struct Differences<V>(V);

impl<S: Simd, V: SimdInt<S>> Direction<S, V> for Differences<V> {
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
struct Sums<V> {
    /// The total of each quad of the latest vector.
    totals: V,
    /// The total of the row before each of them.
    carries: V,
}

impl<S: Simd, V: SimdInt<S, Element: Lane>> Direction<S, V> for Sums<V> {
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
