//! An array in device memory, whose segments lanes read or write.

use std::marker::PhantomData;
use std::ops::Range;

use warpfuse_codegen::array::{BoxView, SegmentCopy};
use warpfuse_plan::{Access, Layout, file::Segment};

use super::Lane;
use crate::cuda::array::{Memory, OnDevice};
use crate::cuda::{Arg, DeviceSlice, DeviceView, DeviceViewMut, Gpu, StreamRef};
use crate::{DType, Geometry, Result};

/// A box of an array in device memory. No work is pending on it, so any lane may use it. Axes go
/// slowest first.
pub(crate) struct Resident<'a> {
    pub gpu: &'a Gpu,
    pub geometry: Geometry,
    /// The address of the span.
    address: u64,
    value_size: usize,
    /// The extents of the whole array.
    shape: Vec<usize>,
    ranges: Vec<Range<usize>>,
    access: Access,
    span: PhantomData<&'a [u8]>,
}

impl<'a> Resident<'a> {
    /// A whole array to read from. It waits for `stream`.
    pub fn to_read(
        (span, gpu, stream): (DeviceView<'a, u8>, &'a Gpu, &StreamRef),
        dtype: DType,
        geometry: Geometry,
    ) -> Result<Self> {
        drop(stream.read(&span)?);
        stream.synchronize()?;
        let shape = geometry.shape.clone();
        let ranges = shape.iter().map(|&extent| 0..extent).collect();
        let (address, value_size, access) = (span.device_ptr(), dtype.size(), Access::Read);
        Ok(Self { gpu, geometry, address, value_size, shape, ranges, access, span: PhantomData })
    }

    /// The box `ranges` of an array of `shape`, to write to. It waits for `stream`.
    pub fn to_write(
        (mut span, gpu, stream): (DeviceViewMut<'a, u8>, &'a Gpu, &StreamRef),
        dtype: DType,
        geometry: Geometry,
        (shape, ranges): (Vec<usize>, Vec<Range<usize>>),
    ) -> Result<Self> {
        drop(stream.write(&mut span)?);
        stream.synchronize()?;
        let (address, value_size, access) = (span.device_ptr(), dtype.size(), Access::Write);
        Ok(Self { gpu, geometry, address, value_size, shape, ranges, access, span: PhantomData })
    }

    /// All the bytes that it spans.
    pub fn span(&self) -> DeviceView<'_, u8> {
        // SAFETY: they are borrowed for `'a`, and a lane's work ends before its call returns.
        unsafe { DeviceView::from_raw(self.address, self.geometry.span_len * self.value_size) }
    }

    /// Copies bytes of the span to the host, from `at` on. It takes no device or pinned memory.
    pub fn download(&self, at: usize, to: &mut [u8]) -> Result<()> {
        let from = self.span().into_slice(at..at + to.len())?;
        self.gpu.with_lane(|lane| Ok(lane.stream.download(&from, to)?))
    }

    /// The whole box, for `lane` to survey.
    pub fn on_lane<'l>(&'l self, lane: &'l Lane) -> OnDevice<'l> {
        let values = Memory { address: self.address, len: self.geometry.span_len };
        OnDevice { gpu: self.gpu, values, layout: self.geometry.layout(), stream: &lane.stream }
    }

    /// Where the values at these positions of the box are, if they lie end to end.
    pub fn run(&self, run: Range<usize>) -> Option<Memory> {
        let address = self.address + (run.start * self.value_size) as u64;
        self.geometry.is_dense().then_some(Memory { address, len: run.len() })
    }

    /// The box's memory, and the strides by which a segment lies in it: three for its points, and
    /// one more if they have components. It is `None` unless the box is the whole array and has no
    /// gaps.
    pub fn view_of(&self, segment: Segment, n_components: usize) -> Option<(Memory, Layout)> {
        let [nz, ny, nx] = segment.array_extents();
        let whole = self.run(0..nz * ny * nx).filter(|it| it.len == self.geometry.span_len)?;
        let of_points = [ny * nx, nx, n_components].map(|stride| stride as isize);
        let strides = of_points.into_iter().chain((n_components > 1).then_some(1)).collect();
        Some((whole, Layout::Strided { offset: segment.first(), strides }))
    }

    /// Queues the copy of what the box has of `segment`, to or from that segment's dense `values`.
    ///
    /// # Safety
    /// The segment must be of this array, and `values` must be the lane's own.
    pub unsafe fn copy(&self, lane: &Lane, segment: Segment, values: Memory) -> Result<()> {
        let Self { geometry, shape, ranges, value_size, .. } = self;
        let address = self.address + (geometry.offset * value_size) as u64;
        let (strides, value_size) = (&geometry.strides, *value_size);
        let view = BoxView { shape, ranges, strides, address, value_size };
        let copy = SegmentCopy::new(view, self.access, segment, values.address);
        let (kernel, args) = (self.gpu.segment_copier()?, [Arg::of(&copy)]);
        // SAFETY: the kernel touches the segment's values, and of the span only the places that the
        // geometry gives for the box. Segments share no value.
        Ok(unsafe { kernel.launch(&lane.stream, copy.n_ctas(), SegmentCopy::N_THREADS, 0, &args) }?)
    }
}
