//! Where an array's values lie in the stretch of memory that they span.

use std::{borrow::Cow, iter};

use warpfuse_plan::Layout;

use crate::{Result, StoredType, View, error::invalid, file::Order};

/// An array's shape and strides. Its *span* is the memory from its lowest value to its highest.
/// Strides, offsets and lengths count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// The extents, in the order of an element's indices.
    pub shape: Vec<usize>,
    /// The distance between neighbours along each axis.
    pub strides: Vec<isize>,
    /// Where in the span the first value lies, which is above 0 if a stride is negative.
    pub offset: usize,
    /// The length of the span.
    pub span_len: usize,
}

impl Geometry {
    /// Row-major with no gaps, unless there are `strides`.
    ///
    /// # Errors
    /// If there is not one stride for each axis, or the array is too large to address.
    pub fn new(shape: Vec<usize>, strides: Option<Vec<isize>>) -> Result<Self> {
        let measure = || {
            let dense = dense_strides(&shape)?;
            if shape.contains(&0) {
                return Some((dense, 0, 0));
            }
            let strides = Some(strides.unwrap_or(dense)).filter(|it| it.len() == shape.len())?;
            let (mut offset, mut span_len) = (0, 1isize);
            for (&extent, &stride) in shape.iter().zip(&strides) {
                let reach = stride.checked_mul(extent as isize - 1)?;
                span_len = span_len.checked_add(reach.checked_abs()?)?;
                offset += reach.min(0).unsigned_abs();
            }
            Some((strides, offset, span_len as usize))
        };
        let unfit = || invalid(format!("the shape {shape:?} is too large, or has other strides"));
        let (strides, offset, span_len) = measure().ok_or_else(unfit)?;
        Ok(Self { shape, strides, offset, span_len })
    }

    /// Whether the values are in row-major order with no gaps.
    pub fn is_dense(&self) -> bool {
        let follows = |step, (extent, stride)| (stride == step).then(|| step * extent as isize);
        self.span_len == 0 || self.long_axes().rev().try_fold(1, follows).is_some()
    }

    /// The view of the values in `span`.
    pub(crate) fn view<B>(&self, span: B) -> View<B> {
        View { buffer: span, layout: self.layout() }
    }

    pub(crate) fn layout(&self) -> Layout {
        match self.is_dense() {
            true => Layout::Dense,
            false => Layout::Strided { offset: self.offset, strides: self.strides.clone() },
        }
    }

    /// The same values, with the axes so arranged that row-major order goes through them in
    /// `order`.
    pub(crate) fn in_order(&self, order: Order) -> Self {
        let mut turned = self.clone();
        if order == Order::ColumnMajor {
            turned.shape.reverse();
            turned.strides.reverse();
        }
        turned
    }

    /// The geometry of the numbers that values of `ty` are coded as.
    pub(crate) fn coded(&self, ty: &StoredType) -> Cow<'_, Self> {
        if !ty.is_complex() {
            return Cow::Borrowed(self);
        }
        // The span's bytes were counted, so only the stride of an axis that never steps can wrap.
        let strides = self.strides.iter().map(|stride| stride.wrapping_mul(2)).chain([1]).collect();
        let (offset, span_len) = (2 * self.offset, 2 * self.span_len);
        Cow::Owned(Self { shape: ty.coded_shape(&self.shape), strides, offset, span_len })
    }

    /// The same values under `shape`, which may differ only by axes of extent 1.
    pub(crate) fn with_unit_axes(&self, shape: &[usize]) -> Result<Self> {
        let mut axes = self.long_axes();
        let stride = |&extent: &usize| match extent {
            1 => Some(0),
            _ => axes.next().filter(|axis| axis.0 == extent).map(|axis| axis.1),
        };
        match (shape.iter().map(stride).collect(), axes.next()) {
            (Some(strides), None) => Ok(Self { shape: shape.to_vec(), strides, ..*self }),
            _ => Err(invalid(format!("the output's shape is {:?}, not {shape:?}", self.shape))),
        }
    }

    /// Fills `run` from `span`, with the values that are consecutive in row-major order from
    /// `first`.
    pub(crate) fn gather<T: Copy>(&self, span: &[T], first: usize, run: &mut [T]) {
        if self.is_dense() {
            return run.copy_from_slice(&span[first..][..run.len()]);
        }
        let positions = self.positions(first, run.len());
        positions.enumerate().for_each(|(i, position)| run[i] = span[position]);
    }

    /// The reverse of [`gather`](Self::gather).
    pub(crate) fn scatter<T: Copy>(&self, span: &mut [T], first: usize, run: &[T]) {
        if self.is_dense() {
            return span[first..][..run.len()].copy_from_slice(run);
        }
        let positions = self.positions(first, run.len());
        positions.enumerate().for_each(|(i, position)| span[position] = run[i]);
    }

    /// Where `len` consecutive values lie in the span. It divides only once for each row.
    fn positions(&self, first: usize, len: usize) -> impl Iterator<Item = usize> {
        let (width, step) = self.long_axes().next_back().unwrap_or((1, 0));
        let (end, next_row) = (first + len, move |at: usize| (at / width + 1) * width);
        let starts = iter::successors(Some(first), move |&at| Some(next_row(at)));
        starts.take_while(move |&at| at < end).flat_map(move |at| {
            let (start, row_len) = (self.position(at), next_row(at).min(end) - at);
            (0..row_len as isize).map(move |i| start.wrapping_add_signed(i * step))
        })
    }

    fn position(&self, mut value_idx: usize) -> usize {
        self.long_axes().rev().fold(self.offset, |position, (extent, stride)| {
            let at = value_idx % extent;
            value_idx /= extent;
            position.wrapping_add_signed(at as isize * stride)
        })
    }

    /// The extents and strides of the axes whose extent is not 1, slowest first.
    fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        let axes = self.shape.iter().copied().zip(self.strides.iter().copied());
        axes.filter(|&(extent, _)| extent != 1)
    }
}

fn dense_strides(shape: &[usize]) -> Option<Vec<isize>> {
    let (mut strides, mut next) = (vec![0; shape.len()], 1isize);
    for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
        *stride = next;
        next = next.checked_mul(extent.max(1).try_into().ok()?)?;
    }
    Some(strides)
}
