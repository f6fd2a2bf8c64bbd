//! How an array is folded to three axes and cut into blocks.

use std::{array, ops::Range};

use crate::{Descriptor, WarpFusionSpec};

/// The blocks of an array, numbered in row-major order and then by component. Every triple is
/// `[z, y, x]`, and counts points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// The array's extents, without the axes of the components or of extent 1. The leading axes
    /// that a block does not span are folded into the first that it does.
    pub extents: [usize; 3],
    /// A whole block's extents.
    pub block: [usize; 3],
    /// The number of blocks along each axis.
    pub counts: [usize; 3],
    /// The values of each point. A block has one of them.
    pub n_components: usize,
}

/// The part of an array that one block covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The position of its first value in the folded array.
    pub origin: [usize; 3],
    /// Its extents, which the array's far edges may clip.
    pub extents: [usize; 3],
    /// Which of its points' values it has.
    pub component: usize,
}

/// Consecutive values that are also consecutive blocks. Compressed as an array of its own, a slab
/// gives the same blocks, byte for byte, as it does inside the whole array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slab {
    /// The slab as an array.
    pub descriptor: Descriptor,
    /// Its values in the whole array, in row-major order.
    pub values: Range<usize>,
    /// Its blocks in the whole array.
    pub blocks: Range<usize>,
}

impl Tiling {
    /// The tiling of a described array.
    pub fn of(descriptor: &Descriptor) -> Self {
        descriptor.tiling
    }

    pub(super) fn new(spec: &WarpFusionSpec, shape: &[usize]) -> Self {
        let first_axis = 3 - spec.predictor().block_shape().rank();
        let mut extents = [1; 3];
        let n_components = spec.n_components();
        let long_axes =
            split_components(shape, n_components).0.iter().rev().filter(|&&extent| extent != 1);
        for (from_last, extent) in long_axes.enumerate() {
            extents[2usize.saturating_sub(from_last).max(first_axis)] *= extent;
        }
        let block = spec.block_extents();
        let counts = array::from_fn(|axis| extents[axis].div_ceil(block[axis]));
        Self { extents, block, counts, n_components }
    }

    /// The same tiling with the components folded into x. So x counts values instead of points, and
    /// the blocks that hold the components of the same points become one block.
    #[must_use]
    pub fn joined(mut self) -> Self {
        self.extents[2] *= self.n_components;
        self.block[2] *= self.n_components;
        Self { n_components: 1, ..self }
    }

    /// The shape of an array that holds a box of the [joined](Self::joined) tiling.
    pub fn shape_of(&self, [nz, ny, nx]: [usize; 3]) -> Vec<usize> {
        let components = Some(self.n_components).filter(|&n| n > 1);
        [nz, ny, nx / self.n_components].into_iter().chain(components).collect()
    }

    /// The number of blocks.
    pub fn n_blocks(&self) -> usize {
        self.counts.iter().product::<usize>() * self.n_components
    }

    /// The values in a whole block.
    pub fn block_len(&self) -> usize {
        self.block.iter().product()
    }

    /// The block numbered `block_idx`, which must be below [`Tiling::n_blocks`].
    pub fn block(&self, block_idx: usize) -> Block {
        let [_, ny, nx] = self.counts;
        let (idx, component) = (block_idx / self.n_components, block_idx % self.n_components);
        let position = [idx / nx / ny, idx / nx % ny, idx % nx];
        let origin: [usize; 3] = array::from_fn(|axis| position[axis] * self.block[axis]);
        let extents =
            array::from_fn(|axis| self.block[axis].min(self.extents[axis] - origin[axis]));
        Block { origin, extents, component }
    }

    /// The numbers of the blocks whose first point lies in a run of the array's points.
    pub fn blocks_starting_in(self, run: Range<usize>) -> impl Iterator<Item = usize> {
        let Self { extents: [_, ny, nx], block: [depth, height, width], counts, n_components } =
            self;
        let rows = run.start / nx..run.end.div_ceil(nx);
        let first_rows = rows.filter(move |row| row / ny % depth == 0 && row % ny % height == 0);
        first_rows.flat_map(move |row| {
            let first = (row / ny / depth * counts[1] + row % ny / height) * counts[2];
            let from = |at: usize| first + at.saturating_sub(row * nx).min(nx).div_ceil(width);
            from(run.start) * n_components..from(run.end) * n_components
        })
    }
}

/// Splits a shape into the axes that number the points and those of their components. The latter
/// are the fewest last axes that hold `n_components` values or more.
pub(super) fn split_components(shape: &[usize], n_components: usize) -> (&[usize], &[usize]) {
    let holds_them = |&at: &usize| {
        shape[at..].iter().fold(1, |n: usize, &it| n.saturating_mul(it)) >= n_components
    };
    shape.split_at((0..=shape.len()).rev().find(holds_them).unwrap_or(0))
}

/// The axes longer than 1 that a shape has before those of its components.
pub fn n_axes_of_points(shape: &[usize], n_components: usize) -> usize {
    split_components(shape, n_components).0.iter().filter(|&&extent| extent > 1).count()
}

impl Block {
    /// The values that lie inside the array.
    pub fn n_values(&self) -> usize {
        self.extents.iter().product()
    }
}

impl Slab {
    /// Cuts an array along its slowest axis into slabs of at most `max_values`, or of one layer of
    /// blocks if that is more. An empty array has none.
    pub fn cut(descriptor: &Descriptor, max_values: usize) -> Vec<Self> {
        let tiling @ Tiling { extents, block, counts, n_components } = Tiling::of(descriptor);
        if descriptor.n_values() == 0 {
            return Vec::new();
        }
        let axis = extents.iter().position(|&extent| extent > 1).unwrap_or(2);
        let row_values = extents[axis + 1..].iter().product::<usize>() * n_components;
        let layer_blocks = counts[axis + 1..].iter().product::<usize>() * n_components;
        let n_rows = (max_values / row_values / block[axis]).max(1) * block[axis];
        let slab_from = |start: usize| {
            let end = extents[axis].min(start.saturating_add(n_rows));
            let mut shape = extents;
            shape[axis] = end - start;
            shape[2] *= n_components;
            Self {
                descriptor: Descriptor::new(descriptor.spec().clone(), &tiling.shape_of(shape))
                    .expect("a part of a valid shape is valid"),
                values: start * row_values..end * row_values,
                blocks: start / block[axis] * layer_blocks
                    ..end.div_ceil(block[axis]) * layer_blocks,
            }
        };
        (0..extents[axis]).step_by(n_rows).map(slab_from).collect()
    }
}
