//! Where a tensor's values lie in the stretch of memory that they span.

use warpfuse::View;

/// Offsets, strides and lengths count elements.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    /// The position of the first value, which is above 0 if a stride is negative.
    pub offset: usize,
    /// The distance from the lowest value to just past the highest.
    pub span_len: usize,
}

impl Geometry {
    /// Row-major unless there are `strides`. `None` if positions or the count of values overflow.
    pub fn new(shape: Vec<usize>, strides: Option<Vec<isize>>) -> Option<Self> {
        let dense = dense_strides(&shape)?;
        if shape.contains(&0) {
            return Some(Self { shape, strides: dense, offset: 0, span_len: 0 });
        }
        let strides = strides.unwrap_or(dense);
        let (mut offset, mut span_len) = (0, 1isize);
        for (&extent, &stride) in shape.iter().zip(&strides) {
            let reach = stride.checked_mul(extent as isize - 1)?;
            span_len = span_len.checked_add(reach.checked_abs()?)?;
            offset += reach.min(0).unsigned_abs();
        }
        Some(Self { shape, strides, offset, span_len: span_len as usize })
    }

    pub fn n_values(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether the values are in row-major order with no gaps.
    pub fn is_dense(&self) -> bool {
        let follows = |step, (extent, stride)| (stride == step).then(|| step * extent as isize);
        self.span_len == 0 || self.long_axes().rev().try_fold(1, follows).is_some()
    }

    /// The view of the values in `span`.
    pub fn view<B: Into<View<B>>>(&self, span: B) -> View<B> {
        if self.is_dense() { span.into() } else { View::strided(span, self.offset, &self.strides) }
    }

    /// The same values with the axes in reverse order.
    pub fn transposed(&self) -> Self {
        let mut transposed = self.clone();
        transposed.shape.reverse();
        transposed.strides.reverse();
        transposed
    }

    /// The same values under `shape`, if that differs only by axes of extent 1.
    pub fn with_unit_axes(&self, shape: &[usize]) -> Option<Self> {
        let mut axes = self.long_axes();
        let stride = |&extent: &usize| match extent {
            1 => Some(0),
            _ => axes.next().filter(|axis| axis.0 == extent).map(|axis| axis.1),
        };
        let strides = shape.iter().map(stride).collect::<Option<_>>()?;
        axes.next().is_none().then(|| Self { shape: shape.to_vec(), strides, ..*self })
    }

    /// Copies consecutive values, in row-major order from number `first`, out of `span`.
    pub fn gather<T: Copy>(&self, span: &[T], mut first: usize, mut run: &mut [T]) {
        if self.is_dense() {
            return run.copy_from_slice(&span[first..][..run.len()]);
        }
        let (width, step) = self.long_axes().next_back().unwrap_or((1, 0));
        while !run.is_empty() {
            let (row, rest) = run.split_at_mut((width - first % width).min(run.len()));
            let start = self.position(first);
            for (i, value) in row.iter_mut().enumerate() {
                *value = span[start.wrapping_add_signed(i as isize * step)];
            }
            (first, run) = (first + row.len(), rest);
        }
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
