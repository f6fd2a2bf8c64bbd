//! Collects a plane of an array, a value for each pixel, while the array streams past.

use std::{cmp::Reverse, ops::Range};

use anyhow::{Result, ensure};
use warpfuse::file::{ArrayLayout, Order};

use crate::usage::UsageError;

/// The pixels along a panel's longer side, and the least along the shorter.
const MAX_SIDE: usize = 480;
const MIN_SIDE: usize = 160;
/// A shorter axis, such as a vector's components, is drawn only for want of another.
const MIN_EXTENT: usize = 16;

pub struct Slice {
    /// The pixels down and across.
    pub size: [usize; 2],
    /// The indices that are drawn, down and across.
    pub spans: [Range<usize>; 2],
    /// Which part of the array this is.
    pub caption: String,
    /// The original and the decoded value at each pixel, row by row. NaN where there is none.
    pub pixels: Vec<(f64, f64)>,
    /// The position in the array that each pixel shows, and the pixel, by rising position.
    sources: Vec<(usize, usize)>,
}

impl Slice {
    /// The plane through the middle of the box `ranges`, along its last two long axes. If the box
    /// has just one long axis, its values are wrapped into rows.
    pub fn new(layout: &ArrayLayout, mut ranges: Vec<Range<usize>>) -> Result<Self> {
        ensure!(!ranges.iter().any(Range::is_empty), UsageError("there is nothing to plot".into()));
        let mut axes: Vec<usize> = (0..ranges.len()).filter(|&a| ranges[a].len() > 1).collect();
        axes.sort_by_key(|&axis| Reverse((ranges[axis].len().min(MIN_EXTENT), axis)));
        axes.truncate(2);
        axes.sort_unstable();

        let mut indices = Vec::new();
        for (axis, range) in ranges.iter_mut().enumerate() {
            if axes.contains(&axis) {
                indices.push(format!("{}:{}", range.start, range.end));
            } else {
                range.start += range.len() / 2;
                indices.push(range.start.to_string());
            }
        }
        let mut caption = format!("slice [{}]", indices.join(", "));
        let n_parts = 1 + usize::from(layout.ty.is_complex());
        if layout.ty.is_complex() {
            caption += ", real part";
        }

        let stride = |axis: usize| {
            let faster = match layout.order {
                Order::RowMajor => &layout.shape[axis + 1..],
                Order::ColumnMajor => &layout.shape[..axis],
            };
            n_parts * faster.iter().product::<usize>()
        };
        let origin: usize = (0..ranges.len()).map(|axis| ranges[axis].start * stride(axis)).sum();
        let n_values: usize = axes.iter().map(|&axis| ranges[axis].len()).product();
        let (spans, [down, across]) = match axes[..] {
            [y, x] => ([ranges[y].clone(), ranges[x].clone()], [stride(y), stride(x)]),
            _ => {
                let (row_len, step) = (n_values.isqrt(), axes.first().map_or(0, |&x| stride(x)));
                caption += &format!(" in rows of {row_len}");
                ([0..n_values.div_ceil(row_len), 0..row_len], [row_len * step, step])
            }
        };

        let [n_rows, row_len] = spans.clone().map(|span| span.len());
        let side = |extent: usize| (MAX_SIDE * extent / n_rows.max(row_len)).max(MIN_SIDE);
        let size @ [height, width] = [side(n_rows), side(row_len)];
        let source_of = |pixel: usize| {
            let (y, x) = (pixel / width * n_rows / height, pixel % width * row_len / width);
            (y * row_len + x < n_values).then_some((origin + y * down + x * across, pixel))
        };
        let mut sources: Vec<_> = (0..height * width).filter_map(source_of).collect();
        sources.sort_unstable();
        let pixels = vec![(f64::NAN, f64::NAN); height * width];
        Ok(Self { size, spans, caption, pixels, sources })
    }

    /// Takes what it needs of a run of positions, given the original and the decoded value at each.
    pub fn add(&mut self, run: Range<usize>, pair_at: &dyn Fn(usize) -> (f64, f64)) {
        let before = |end| self.sources.partition_point(|&(position, _)| position < end);
        for &(position, pixel) in &self.sources[before(run.start)..before(run.end)] {
            self.pixels[pixel] = pair_at(position);
        }
    }
}
