//! Where an array's values lie in a buffer, and the proof that they all lie inside it.

use super::tiling::split_components;
use crate::{Descriptor, Result, error::invalid};

/// Where an array's values lie in a buffer. Offsets and strides count elements, not bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Row-major, filling the buffer.
    #[default]
    Dense,
    /// The value at `index` is at `offset + Σ index[axis] × strides[axis]`.
    Strided {
        /// The position of the array's first value.
        offset: usize,
        /// One stride for each axis, slowest first.
        strides: Vec<isize>,
    },
}

/// What a call does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It reads, so values may share a position.
    Read,
    /// It writes, so each value needs a position of its own.
    Write,
}

/// An axis of a strided array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of values along it.
    pub extent: usize,
    /// The distance between them, in elements.
    pub stride: isize,
}

/// A layout that was checked against a buffer, in terms of the folded axes of a
/// [`Tiling`](crate::Tiling). Every position that it gives for a value is inside the buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Addressing {
    offset: usize,
    strides: [isize; 3],
    folded_axis: usize,
    unfolded: Vec<Axis>,
    /// The axes of a point's components, fastest first.
    components: Vec<Axis>,
}

impl Addressing {
    /// Checks `layout` against a buffer of `buffer_len` elements.
    pub fn new(
        descriptor: &Descriptor,
        layout: &Layout,
        buffer_len: usize,
        access: Access,
    ) -> Result<Self> {
        let (offset, axes) = Self::check(descriptor.shape(), layout, buffer_len, access)?;
        let rank = descriptor.spec().predictor().block_shape().rank();
        let (_, of_components) =
            split_components(descriptor.shape(), descriptor.spec().n_components());
        let n_axes = of_components.iter().filter(|&&extent| extent > 1).count();
        let (components, axes) = axes.split_at(n_axes.min(axes.len()));
        let (inner, outer) = axes.split_at(axes.len().min(rank - 1));
        let mut strides = [0, 0, 1];
        for (from_last, axis) in inner.iter().enumerate() {
            strides[2 - from_last] = axis.stride;
        }
        let mut unfolded = merge(outer);
        if let [only] = unfolded[..] {
            strides[3 - rank] = only.stride;
            unfolded.clear();
        } else if !unfolded.is_empty() {
            strides[3 - rank] = 0;
        }
        Ok(Self { offset, strides, folded_axis: 3 - rank, unfolded, components: components.into() })
    }

    /// Checks `layout` for a shape that is no larger than a descriptor's. Gives the offset, and the
    /// axes longer than 1, fastest first.
    pub(crate) fn check(
        shape: &[usize],
        layout: &Layout,
        buffer_len: usize,
        access: Access,
    ) -> Result<(usize, Vec<Axis>)> {
        Ok(match layout {
            Layout::Dense => (0, dense_axes(shape, buffer_len)?),
            Layout::Strided { offset, strides } => {
                (*offset, strided_axes(shape, *offset, strides, buffer_len, access)?)
            }
        })
    }

    /// The position of the array's first value.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The strides of the folded axes, as `[z, y, x]`.
    pub fn strides(&self) -> [isize; 3] {
        self.strides
    }

    /// Empty, unless the axes that were folded into one have no common stride. Then these are those
    /// axes, fastest first, and the folded axis has stride 0.
    pub fn unfolded(&self) -> &[Axis] {
        &self.unfolded
    }

    /// Whether the values along x are next to each other.
    pub fn has_dense_rows(&self) -> bool {
        self.strides[2] == 1
    }

    /// The axes of a point's components, fastest first.
    pub fn components(&self) -> &[Axis] {
        &self.components
    }

    /// How far a component lies from the first of its point.
    pub fn component_offset(&self, component: usize) -> isize {
        offset_along(&self.components, component)
    }

    /// The position of a component of the point at `[z, y, x]`, which must be inside the folded
    /// array.
    #[inline]
    pub fn position(&self, at: [usize; 3], component: usize) -> usize {
        let strided: isize = (0..3).map(|axis| at[axis] as isize * self.strides[axis]).sum();
        let unfolded = offset_along(&self.unfolded, at[self.folded_axis]);
        self.offset.wrapping_add_signed(strided + unfolded + self.component_offset(component))
    }
}

/// How far the value number `idx` of some axes lies from their first.
#[inline]
fn offset_along(fastest_first: &[Axis], mut idx: usize) -> isize {
    let along = |axis: &Axis| {
        let at = idx % axis.extent;
        idx /= axis.extent;
        at as isize * axis.stride
    };
    fastest_first.iter().map(along).sum()
}

fn dense_axes(shape: &[usize], buffer_len: usize) -> Result<Vec<Axis>> {
    let n_values: usize = shape.iter().product();
    if buffer_len != n_values {
        return Err(invalid!(
            "the shape {shape:?} has {n_values} values, but the buffer has {buffer_len}"
        ));
    }
    let long_axes = shape.iter().rev().filter(|&&extent| extent > 1);
    let axes = long_axes.scan(1, |stride, &extent| {
        Some(Axis { extent, stride: std::mem::replace(stride, *stride * extent as isize) })
    });
    Ok(axes.collect())
}

fn strided_axes(
    shape: &[usize],
    offset: usize,
    strides: &[isize],
    buffer_len: usize,
    access: Access,
) -> Result<Vec<Axis>> {
    if strides.len() != shape.len() {
        return Err(invalid!("the shape {shape:?} needs {} strides: {strides:?}", shape.len()));
    }
    if shape.contains(&0) {
        return Ok(Vec::new());
    }
    let all_axes = shape.iter().zip(strides).map(|(&extent, &stride)| Axis { extent, stride });
    let axes: Vec<Axis> = all_axes.rev().filter(|axis| axis.extent > 1).collect();

    // The extents sum to less than 2⁶², so these sums fit.
    let reaches = axes.iter().map(|axis| (axis.extent as i128 - 1) * axis.stride as i128);
    let first = offset as i128 + reaches.clone().filter(|&reach| reach < 0).sum::<i128>();
    let last = offset as i128 + reaches.filter(|&reach| reach > 0).sum::<i128>();
    if first < 0 || last >= buffer_len.min(isize::MAX as usize) as i128 {
        return Err(invalid!(
            "the view covers elements {first} to {last}, but the buffer has {buffer_len}"
        ));
    }
    if access == Access::Write && may_overlap(&axes) {
        return Err(invalid!("the output's strides {strides:?} overlap for the shape {shape:?}"));
    }
    Ok(axes)
}

/// Whether two values may share a position. They cannot if each axis's stride is greater than the
/// distance that all the axes with smaller strides span together.
fn may_overlap(axes: &[Axis]) -> bool {
    let mut sorted = axes.to_vec();
    sorted.sort_by_key(|axis| axis.stride.unsigned_abs());
    let mut covered = 0;
    sorted.iter().any(|axis| {
        let overlaps = axis.stride.unsigned_abs() <= covered;
        covered += (axis.extent - 1) * axis.stride.unsigned_abs();
        overlaps
    })
}

/// Joins each axis to the next faster one if it continues that axis's stride.
fn merge(fastest_first: &[Axis]) -> Vec<Axis> {
    let mut merged: Vec<Axis> = Vec::new();
    for axis in fastest_first {
        match merged.last_mut() {
            Some(last) if last.stride.checked_mul(last.extent as isize) == Some(axis.stride) => {
                last.extent *= axis.extent;
            }
            _ => merged.push(*axis),
        }
    }
    merged
}
