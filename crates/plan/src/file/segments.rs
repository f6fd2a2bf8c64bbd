//! How an array is cut into segments.

use std::{array, ops::Range};

use super::{
    Result, damaged,
    wire::{Decoder, Encoder},
};
use crate::{Descriptor, Tiling};

/// An array folded to three axes and cut into equal boxes, which are numbered in row-major order.
/// Every triple is `[z, y, x]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segmentation {
    extents: [usize; 3],
    segment: [usize; 3],
}

/// The box of an array that one frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    array: [usize; 3],
    origin: [usize; 3],
    extents: [usize; 3],
}

impl Segmentation {
    /// Cuts an array of `extents` into boxes of `segment`, or as much of that as fits.
    pub fn new(extents: [usize; 3], segment: [usize; 3]) -> Self {
        Self { extents, segment: array::from_fn(|axis| segment[axis].min(extents[axis]).max(1)) }
    }

    /// Cuts an array between its blocks, into segments of at most `max_values` or of one block.
    ///
    /// Segments are whole layers of blocks, and so consecutive values, wherever a layer fits. A
    /// larger layer is cut along the next axis too, which leaves every block its neighbours.
    pub fn cut(descriptor: &Descriptor, max_values: usize) -> Self {
        let Tiling { extents, block, .. } = Tiling::of(descriptor).joined();
        let mut segment = extents.map(|extent| extent.max(1));
        for axis in 0..3 {
            let cross_section = segment.iter().product::<usize>() / segment[axis];
            let room = max_values / cross_section;
            if room < segment[axis] {
                segment[axis] = segment[axis].min((room / block[axis]).max(1) * block[axis]);
            }
        }
        Self { extents, segment }
    }

    /// The number of segments. An empty array has none.
    pub fn n_segments(&self) -> usize {
        self.counts().iter().product()
    }

    /// The values in the largest segment.
    pub fn max_segment_values(&self) -> usize {
        self.segment.iter().product()
    }

    /// The segments, in the order of their frames.
    pub fn segments(self) -> impl Iterator<Item = Segment> {
        (0..self.n_segments()).map(move |idx| self.segment(idx))
    }

    /// The segment numbered `idx`, which must be below [`Segmentation::n_segments`].
    pub fn segment(&self, idx: usize) -> Segment {
        let [_, ny, nx] = self.counts();
        let position = [idx / nx / ny, idx / nx % ny, idx % nx];
        let origin = array::from_fn(|axis| position[axis] * self.segment[axis]);
        let extents =
            array::from_fn(|axis| self.segment[axis].min(self.extents[axis] - origin[axis]));
        Segment { array: self.extents, origin, extents }
    }

    fn counts(&self) -> [usize; 3] {
        array::from_fn(|axis| self.extents[axis].div_ceil(self.segment[axis]))
    }

    pub(super) fn encode(&self, out: &mut Encoder) {
        self.extents.into_iter().chain(self.segment).for_each(|extent| out.size(extent));
    }

    pub(super) fn decode(fields: &mut Decoder<'_>, n_values: usize) -> Result<Self> {
        let mut triple = || Ok([fields.size()?, fields.size()?, fields.size()?]);
        let (extents, segment) = (triple()?, triple()?);
        if checked_len(&extents) != Some(n_values) {
            return Err(damaged!("an array of {n_values} values is folded to {extents:?}"));
        }
        if !(0..3).all(|axis| (1..=extents[axis].max(1)).contains(&segment[axis])) {
            return Err(damaged!("segments of {segment:?} do not fit an array of {extents:?}"));
        }
        Ok(Self { extents, segment })
    }
}

/// The number of values, unless some of the extents multiply to more than can be addressed.
pub(super) fn checked_len(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |product, &extent| product.checked_mul(extent.max(1)))?;
    Some(shape.iter().product())
}

impl Segment {
    /// Its extents, which the array's far edges may clip.
    pub fn extents(&self) -> [usize; 3] {
        self.extents
    }

    /// The extents of its whole array.
    pub fn array_extents(&self) -> [usize; 3] {
        self.array
    }

    /// The position of its first value in the array.
    pub fn first(&self) -> usize {
        let ([_, array_y, array_x], [z, y, x]) = (self.array, self.origin);
        (z * array_y + y) * array_x + x
    }

    /// The positions of its values in the array, if those are consecutive.
    pub fn as_run(&self) -> Option<Range<usize>> {
        let (first, run) = self.runs().next()?;
        (run.len() == self.n_values()).then_some(first..first + run.len())
    }

    /// The number of values.
    pub fn n_values(&self) -> usize {
        self.extents.iter().product()
    }

    /// Its longest runs of consecutive values. Each is given as the position of its first value in
    /// the array, and its range in the segment.
    pub fn runs(self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let ([_, array_y, array_x], [z, y, x], [_, ny, nx]) =
            (self.array, self.origin, self.extents);
        let run_len = match (ny == array_y, nx == array_x) {
            (true, true) => self.n_values(),
            (false, true) => ny * nx,
            (_, false) => nx,
        };
        (0..self.n_values()).step_by(run_len).map(move |at| {
            let row = at / nx;
            (((z + row / ny) * array_y + y + row % ny) * array_x + x, at..at + run_len)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DType, Predictor, WarpFusionSpec};

    fn cut(predictor: &Predictor, shape: &[usize], max_values: usize) -> Segmentation {
        let spec = WarpFusionSpec::new(DType::F32, predictor.clone());
        Segmentation::cut(&Descriptor::new(spec, shape).unwrap(), max_values)
    }

    #[test]
    fn segments_are_bounded_and_hold_each_value_once() {
        let shapes: [&[usize]; 7] =
            [&[], &[0, 5], &[5000], &[3, 4000], &[4000, 3], &[17, 33, 70], &[2, 3, 9, 700]];
        for (shape, predictor) in
            shapes.iter().flat_map(|s| Predictor::BUILT_IN.iter().map(move |p| (s, p)))
        {
            for max_values in [1024, 3000, 20_000, usize::MAX] {
                let mut seen = vec![0; shape.iter().product()];
                for segment in cut(predictor, shape, max_values).segments() {
                    let one_block = if predictor.is_transform() { 4096 } else { 1024 };
                    assert!(segment.n_values() <= max_values.max(one_block));
                    for (at, run) in segment.runs() {
                        seen[at..at + run.len()].iter_mut().for_each(|count| *count += 1);
                    }
                }
                assert!(seen.iter().all(|&count| count == 1), "{shape:?} {predictor} {max_values}");
            }
        }
    }

    #[test]
    fn cuts_fall_between_blocks() {
        let segment = |shape: &[usize]| cut(&Predictor::Lorenzo3D, shape, 1 << 23).segment;
        assert_eq!(segment(&[41, 128, 128]), [41, 128, 128]);
        assert_eq!(segment(&[500, 500, 500]), [32, 500, 500]);
        assert_eq!(segment(&[64, 20_000, 20_000]), [8, 48, 20_000]);
        assert_eq!(segment(&[2, 3, 1 << 32]), [2, 3, 1_398_096]);
    }
}
