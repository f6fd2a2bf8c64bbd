//! A box of an array, as runs of values that are consecutive in the array.

use std::{iter, ops::Range};

use warpfuse_plan::file::Segment;

/// A box that is not empty.
pub(super) struct Runs {
    /// Each axis's extent and the box's range along it, fastest axis first.
    axes: Vec<(usize, Range<usize>)>,
    run_len: usize,
}

impl Runs {
    /// The axes go slowest first.
    pub(super) fn new(shape: &[usize], region: &[Range<usize>]) -> Self {
        let axes: Vec<_> = shape.iter().copied().zip(region.iter().cloned()).rev().collect();
        let n_whole = axes.iter().take_while(|(extent, range)| range.len() == *extent).count();
        let run_len = axes.iter().take(n_whole + 1).map(|(_, range)| range.len()).product();
        Self { axes, run_len }
    }

    /// The parts of the runs that lie in `segment`, in rising order. Each is given as the position
    /// of its first value in the box, and its range in the segment.
    pub(super) fn in_segment(
        &self,
        segment: Segment,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        segment.runs().flat_map(move |(first, stretch)| {
            let mut left = self.n_before(first)..self.n_before(first + stretch.len());
            iter::from_fn(move || {
                let in_box = left.next()?;
                left.start = left.start.next_multiple_of(self.run_len).min(left.end);
                let start = stretch.start + (self.position(in_box) - first);
                Some((in_box, start..start + (left.start - in_box)))
            })
        })
    }

    /// The values of the box that lie in `segment`.
    pub(super) fn n_values_in(&self, segment: Segment) -> usize {
        let count = |(first, run): (usize, Range<usize>)| {
            self.n_before(first + run.len()) - self.n_before(first)
        };
        segment.runs().map(count).sum()
    }

    /// The position in the array of the value at `in_box`.
    fn position(&self, mut in_box: usize) -> usize {
        let (mut position, mut stride) = (0, 1);
        for (extent, range) in &self.axes {
            position += (range.start + in_box % range.len()) * stride;
            (in_box, stride) = (in_box / range.len(), stride * extent);
        }
        position
    }

    /// How many values of the box come before `position` of the array, which may be its end.
    fn n_before(&self, mut position: usize) -> usize {
        let (mut n_before, mut stride) = (0, 1);
        for (extent, range) in &self.axes {
            let index = position % extent;
            let in_same_layer = if range.contains(&index) { n_before } else { 0 };
            n_before = (index.clamp(range.start, range.end) - range.start) * stride + in_same_layer;
            (position, stride) = (position / extent, stride * range.len());
        }
        if position > 0 { stride } else { n_before }
    }
}
