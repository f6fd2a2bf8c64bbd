//! `docs/format.md` put into code as plainly as possible, a value and a bit at a time.
//!
//! It shares no arithmetic and no constants with the twin, so the two agree only if both follow
//! that page. Integers are `i128`, and wrap only where [`wrap`] says so.

mod decode;
mod encode;
mod grid;

pub use decode::decode;
pub use encode::encode;
pub use grid::Grid;

use crate::float::Float;

const EXTERNAL: u8 = 255;

/// The words in a value.
fn w<F: Float>() -> usize {
    size_of::<F>() / 4
}

/// The low 32·W bits, as a signed number.
fn wrap<F: Float>(n: i128) -> i128 {
    n << (128 - 32 * w::<F>()) >> (128 - 32 * w::<F>())
}

/// Every index below `extents`, in row-major order.
fn indices([nz, ny, nx]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..nz * ny * nx).map(move |i| [i / nx / ny, i / nx % ny, i % nx])
}

/// How an array is cut up, and predicted.
struct Blocks {
    predictor: u8,
    extents: [usize; 3],
    /// For each block and each position in it, the index in the array, or `None` at padding.
    places: Vec<Vec<Option<usize>>>,
    /// For each brick and each slot, the position in the block.
    bricks: Vec<Vec<usize>>,
}

impl Blocks {
    fn new(predictor: u8, block_shape: u8, e: usize, shape: &[usize]) -> Self {
        let (rank, block, brick) = match block_shape {
            0 => (1, [1, 1, 32 * e], [1, 1, 32]),
            1 => (2, [1, 32, 32], [1, 8, 4]),
            _ => (3, [8, 8, 16], [2, 4, 4]),
        };
        let mut axes: Vec<usize> = shape.iter().copied().filter(|&n| n != 1).collect();
        while axes.len() > rank {
            let first = axes.remove(0);
            axes[0] *= first;
        }
        while axes.len() < 3 {
            axes.insert(0, 1);
        }
        let cut = |whole: [usize; 3], part: [usize; 3]| -> Vec<Vec<Option<usize>>> {
            let place = |outer: [usize; 3], inner: [usize; 3]| {
                let [z, y, x] = [0, 1, 2].map(|axis| outer[axis] * part[axis] + inner[axis]);
                let is_inside = z < whole[0] && y < whole[1] && x < whole[2];
                is_inside.then_some((z * whole[1] + y) * whole[2] + x)
            };
            indices([0, 1, 2].map(|axis| whole[axis].div_ceil(part[axis])))
                .map(|outer| indices(part).map(|inner| place(outer, inner)).collect())
                .collect()
        };
        let bricks = cut(block, brick).into_iter().map(|b| b.into_iter().flatten().collect());
        let places = cut([axes[0], axes[1], axes[2]], block);
        Self { predictor, extents: block, places, bricks: bricks.collect() }
    }

    /// Pairs of a position and the one that predicts it, in the order of the running sums.
    fn neighbours(&self) -> Vec<(usize, usize)> {
        let [nz, ny, nx] = self.extents;
        let along = |axis: usize, stride: usize| {
            let later = indices(self.extents).enumerate().filter(move |(_, at)| at[axis] > 0);
            later.map(move |(i, _)| (i, i - stride))
        };
        match self.predictor {
            0 => Vec::new(),
            // The tests' own predictor: the code two places earlier in the row.
            EXTERNAL => (0..nz * ny * nx).filter(|i| i % nx >= 2).map(|i| (i, i - 2)).collect(),
            _ => along(0, ny * nx).chain(along(1, nx)).chain(along(2, 1)).collect(),
        }
    }
}
