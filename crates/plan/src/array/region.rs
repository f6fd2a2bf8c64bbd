//! A box of an array, and the blocks that hold it.

use std::{iter, ops::Range};

use super::tiling::split_components;
use crate::{
    Access, Addressing, Block, Descriptor, Layout, Result, Tiling, error::invalid, memory,
};

/// The components are treated as a fourth axis of the tiling, after z, y and x. This is its number.
const COMPONENTS: usize = 3;

/// A box that lies inside an array: one range of indices for each axis, slowest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    descriptor: Descriptor,
    ranges: Vec<Range<usize>>,
    /// The array's axes that make up each of the tiling's `[z, y, x]`, and then its components.
    /// Each list goes slowest first.
    folds: [Vec<usize>; 4],
}

/// Values of a region that are neighbours along one axis of a block, and evenly spaced in a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Their positions along the block's axis.
    pub in_block: Range<usize>,
    /// What this axis adds to the first one's position in the buffer.
    pub delta: isize,
    /// The distance between them in the buffer.
    pub stride: isize,
}

impl Region {
    /// Checks a box against a described array. It may be empty.
    ///
    /// # Errors
    /// Unless there is one range for each axis, which does not end before it starts or after the
    /// axis.
    pub fn new(descriptor: &Descriptor, ranges: &[Range<usize>]) -> Result<Self> {
        let shape = descriptor.shape();
        if ranges.len() != shape.len() {
            return Err(invalid!("the shape {shape:?} needs {} ranges: {ranges:?}", shape.len()));
        }
        for (axis, (range, extent)) in iter::zip(ranges, shape).enumerate() {
            if range.start > range.end || range.end > *extent {
                return Err(invalid!(
                    "the range {range:?} is not within 0..{extent} on axis {axis}"
                ));
            }
        }
        let first_axis = 3 - descriptor.spec().predictor().block_shape().rank();
        let n_of_points = split_components(shape, descriptor.spec().n_components()).0.len();
        let mut folds = [const { Vec::new() }; 4];
        folds[COMPONENTS].extend(n_of_points..shape.len());
        for (from_last, axis) in (0..n_of_points).rev().filter(|&i| shape[i] != 1).enumerate() {
            folds[2usize.saturating_sub(from_last).max(first_axis)].insert(0, axis);
        }
        Ok(Self { descriptor: descriptor.clone(), ranges: ranges.to_vec(), folds })
    }

    /// The array that it is a part of.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// The range along each axis.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    /// The box's extents.
    pub fn shape(&self) -> Vec<usize> {
        self.ranges.iter().map(Range::len).collect()
    }

    /// The values in the box.
    pub fn n_values(&self) -> usize {
        self.ranges.iter().map(Range::len).product()
    }

    /// The blocks that hold a value of the box, rising. It takes time in proportion to their
    /// number.
    pub fn blocks(&self) -> Result<Vec<u32>> {
        if self.n_values() == 0 {
            return Ok(Vec::new());
        }
        let Tiling { block: [depth, height, width], counts: [nz, ny, nx], n_components, .. } =
            Tiling::of(&self.descriptor);
        let (block, counts) = ([depth, height, width, 1], [nz, ny, nx, n_components]);
        (0..=COMPONENTS).try_fold(vec![0], |outer, axis| {
            let from = |idx: usize| Some(self.next_inside(axis, idx * block[axis])? / block[axis]);
            let along = memory::collect(iter::successors(from(0), |idx| from(idx + 1)))?;
            // A descriptor has fewer than 2³¹ blocks.
            let within = |outer: u32| {
                along.iter().map(move |&idx| (outer as usize * counts[axis] + idx) as u32)
            };
            memory::collect(outer.into_iter().flat_map(within))
        })
    }

    /// Checks `layout` as that of an output of the box's shape in a buffer of `buffer_len`
    /// elements. Gives the position of the box's first value, and a stride for each axis. With
    /// them, each value has a position of its own inside the buffer.
    pub fn placement(&self, layout: &Layout, buffer_len: usize) -> Result<(usize, Vec<isize>)> {
        let shape = self.shape();
        Addressing::check(&shape, layout, buffer_len, Access::Write)?;
        Ok(match layout {
            Layout::Dense => {
                let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
                (0, (0..shape.len()).map(stride).collect())
            }
            Layout::Strided { offset, strides } => (*offset, strides.clone()),
        })
    }

    /// The parts of the box along axis 0, 1 or 2 of one of the array's blocks, given the strides of
    /// a [placement](Self::placement). The box must not be empty.
    pub fn runs(&self, block: &Block, axis: usize, strides: &[isize]) -> impl Iterator<Item = Run> {
        self.runs_within(block.origin[axis], block.extents[axis], axis, strides)
    }

    /// What a block's component adds to the positions of its values in such a placement, if the box
    /// has that component.
    pub fn component_delta(&self, block: &Block, strides: &[isize]) -> Option<isize> {
        Some(self.runs_within(block.component, 1, COMPONENTS, strides).next()?.delta)
    }

    fn runs_within(
        &self,
        origin: usize,
        extent: usize,
        axis: usize,
        strides: &[isize],
    ) -> impl Iterator<Item = Run> {
        let (mut from, end, shape) = (origin, origin + extent, self.descriptor.shape());
        iter::from_fn(move || {
            let start = self.next_inside(axis, from).filter(|&start| start < end)?;
            let (mut rest, mut delta) = (start, 0);
            for &i in self.folds[axis].iter().rev() {
                delta += (rest % shape[i] - self.ranges[i].start) as isize * strides[i];
                rest /= shape[i];
            }
            let fastest = self.folds[axis].last();
            from = end.min(start + fastest.map_or(1, |&i| self.ranges[i].end - start % shape[i]));
            let stride = fastest.map_or(1, |&i| strides[i]);
            Some(Run { in_block: start - origin..from - origin, delta, stride })
        })
    }

    /// The least position from `from` on, along an axis of the tiling, that is inside the box.
    fn next_inside(&self, axis: usize, from: usize) -> Option<usize> {
        // The loop takes in the array's axes that are folded into this one, fastest first. For
        // those taken in so far, `len` is the number of positions, `first` is the first position
        // inside the box, and `next` is the answer if the indices along the slower axes stay as
        // they are in `from`.
        let (mut len, mut first, mut next) = (1, 0, Some(0));
        for &i in self.folds[axis].iter().rev() {
            let (extent, range) = (self.descriptor.shape()[i], &self.ranges[i]);
            let index = from / len % extent;
            next = match next {
                Some(next) if range.contains(&index) => Some(index * len + next),
                _ => {
                    (range.start.max(index + 1)..range.end).next().map(|later| later * len + first)
                }
            };
            first += range.start * len;
            len *= extent;
        }
        next.filter(|_| from < len)
    }
}
