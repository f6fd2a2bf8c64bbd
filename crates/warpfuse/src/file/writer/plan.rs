//! What is decided for a whole array before its first segment is compressed.

use warpfuse_plan::file::{Segment, Segmentation, describe_array, segmentation_of};
use warpfuse_plan::{Layout, Tiling, Tolerance, with_element};

use crate::array::choice::{OnHost, Sample};
use crate::array::untyped::values_in;
use crate::file::{ArrayInfo, Order};
use crate::{DType, Descriptor, Device, Element, Options, Result};

pub(super) struct Plan {
    /// What the directory will say.
    pub array: ArrayInfo,
    /// The caller's options, with an absolute bound.
    options: Options,
    /// The same with the predictor and the components that a sample chose.
    plain: Options,
    /// The tiling of the whole array.
    tiling: Tiling,
    /// Slowest axis first.
    shape: Vec<usize>,
}

impl Plan {
    /// The plan for an array whose `shape` goes slowest axis first. `range` is that of its values,
    /// if the bound depends on it. `read(patch, values)` gives those of a box.
    pub fn new<T: Element>(
        (shape, order): (Vec<usize>, Order),
        asked: &Options,
        (range, segment_len): (Option<(f64, f64)>, usize),
        read: impl FnMut(Segment, &mut [T]) -> Result<()>,
    ) -> Result<Self> {
        // Each segment keeps its own extremes, among which are those of the whole array.
        let options = asked.clone().with_exact_extremes().absolute(range);
        let plain = options.sampled(&shape, read)?;
        let (descriptor, tolerance) = plain.resolve(T::DTYPE, &shape)?;
        // `max` chooses for each segment, so segments keep the most axes that it might use.
        let widest = options.rivals(&descriptor, &tolerance).pop().unwrap_or(descriptor);
        let guarantee = tolerance.guarantee();
        let array = describe_array(&widest, order, asked.bound(), &guarantee, segment_len);
        Ok(Self { array, options, plain, tiling: Tiling::of(&widest), shape })
    }

    pub fn dtype(&self) -> DType {
        self.array.dtype()
    }

    pub fn segmentation(&self) -> Segmentation {
        segmentation_of(&self.array)
    }

    /// The bytes that a segment's values take.
    pub fn raw_len(&self, segment: Segment) -> usize {
        segment.n_values() * self.dtype().size()
    }

    /// The most that a segment's frame can take.
    pub fn max_frame_len(&self, segment: Segment) -> Result<usize> {
        Ok(self.resolve(segment)?.0.max_frame_len())
    }

    /// How to compress a segment, whose dense values `sample` has.
    pub fn choose(
        &self,
        segment: Segment,
        sample: &mut dyn Sample,
    ) -> Result<(Descriptor, Tolerance)> {
        self.options.choose(self.resolve(segment)?, sample)
    }

    /// Compresses a segment's `values` into the start of `frame`, and gives the frame's length.
    pub fn compress(
        &self,
        device: &Device,
        segment: Segment,
        values: &[u8],
        frame: &mut [u8],
    ) -> Result<usize> {
        with_element!(self.dtype(), T => {
            let values = values_in::<T>(values);
            let chosen = self.choose(segment, &mut OnHost(values, &Layout::Dense))?;
            device.compress_as(&chosen, values, &Layout::Dense, frame)
        })
    }

    fn resolve(&self, segment: Segment) -> Result<(Descriptor, Tolerance)> {
        let extents = self.tiling.shape_of(segment.extents());
        let is_whole = self.segmentation().n_segments() == 1;
        self.plain.resolve(self.dtype(), if is_whole { &self.shape } else { &extents })
    }
}
