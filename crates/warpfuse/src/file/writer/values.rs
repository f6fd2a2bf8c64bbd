//! The values of an array that is being written, wherever they are. Any thread may read them.

use std::io;
use std::sync::Mutex;

use bytemuck::cast_slice_mut;
use rayon::prelude::*;
use warpfuse_plan::file::Segment;
use warpfuse_plan::with_element;
use warpfuse_runtime::lock;

use super::{Plan, source::Source};
use crate::array::choice::Sample;
use crate::array::untyped::{values_in, values_in_mut};
use crate::cuda::array::Memory as Span;
use crate::cuda::staging::{Lane, Resident};
use crate::cuda::{DeviceSlice, DeviceSliceMut, DeviceViewMut};
use crate::file::{ArrayLayout, Order, waves::Buffer};
use crate::{ArrayView, Bound, DType, Error, Geometry, Memory, Options, Result, threads};

/// The bytes that one thread reads at a time. It is a multiple of every type's size.
const PIECE_LEN: usize = 1 << 20;

type ReadBytes<'a> = dyn Fn(usize, &mut [u8]) -> io::Result<()> + Send + Sync + 'a;

/// An array for [`Writer::write_arrays`](super::Writer::write_arrays) to add.
#[derive(derive_more::Debug)]
pub struct NewArray<'a> {
    pub(super) name: &'a str,
    pub(super) layout: ArrayLayout,
    pub(super) options: Options,
    #[debug(skip)]
    values: Values<'a>,
}

/// Positions count in the order of the array's layout, and so do the geometries.
enum Values<'a> {
    Host(&'a [u8], Geometry),
    Callback(Box<ReadBytes<'a>>),
    /// An array on a GPU. If it is not dense and the CPU has to compress it, the buffer holds a
    /// copy of its whole span to gather from.
    Device(Resident<'a>, Mutex<Option<Buffer>>),
}

impl<'a> NewArray<'a> {
    /// The array of a view. A column-major one keeps that order. For one in device memory, this
    /// waits for its stream.
    ///
    /// # Errors
    /// If the device fails.
    pub fn of_view(name: &'a str, view: &ArrayView<'a>, options: Options) -> Result<Self> {
        let is_turned = view.geometry.in_order(Order::ColumnMajor).is_dense();
        let order = if is_turned { Order::ColumnMajor } else { Order::RowMajor };
        let layout = ArrayLayout::new(view.ty.clone(), view.geometry.shape.clone(), order);
        let geometry = view.geometry.in_order(layout.order).coded(&view.ty).into_owned();
        let values = match view.span {
            Memory::Host(span) => Values::Host(span, geometry),
            Memory::Device(span, gpu, stream) => {
                let resident = Resident::to_read((span, gpu, stream), view.ty.dtype(), geometry)?;
                Values::Device(resident, Mutex::default())
            }
        };
        Ok(Self { name, layout, options, values })
    }

    /// An array whose values `read(at, bytes)` fills in, from a position that counts bytes. Several
    /// threads ask it for whole values, in any order, and for some more than once.
    pub fn with_source(
        name: &'a str,
        layout: ArrayLayout,
        options: Options,
        read: impl Fn(usize, &mut [u8]) -> io::Result<()> + Sync + Send + 'a,
    ) -> Self {
        Self { name, layout, options, values: Values::Callback(Box::new(read)) }
    }

    pub(super) fn dtype(&self) -> DType {
        self.layout.ty.dtype()
    }

    pub(super) fn resident(&self) -> Option<&Resident<'a>> {
        match &self.values {
            Values::Device(resident, _) => Some(resident),
            Values::Host(..) | Values::Callback(_) => None,
        }
    }

    /// The range of the values, if the bound depends on it. `check` is called now and then.
    pub(super) fn range(
        &self,
        mut check: impl FnMut() -> io::Result<()>,
    ) -> Result<Option<(f64, f64)>> {
        let (dtype, fills) = (self.dtype(), self.options.fills());
        let bound @ Bound::Relative(_) = self.options.tolerance(dtype)?.bound() else {
            return Ok(None);
        };
        let on_gpu = |resident: &Resident, lane: &Lane| {
            let options = fills.iter().copied().fold(Options::new(bound), Options::with_fill);
            let (descriptor, tolerance) = options.resolve(dtype, &resident.geometry.shape)?;
            let extremes =
                resident.on_lane(lane).settle(&descriptor, tolerance)?.guarantee().extremes;
            Ok(extremes.map(|bits| bits.map(|bits| dtype.value_of(bits)).into()))
        };
        if let Some(range) = self.where_it_lies(on_gpu)? {
            return Ok(range);
        }
        let range = with_element!(dtype, T => {
            let read = |first: usize, run: &mut [T]| {
                let at = first * size_of::<T>();
                threads::install(|| self.read_in_pieces(at, cast_slice_mut(run)))?;
                Ok(check()?)
            };
            Source::new(read, self.layout.coded_shape().iter().product(), 0)?.range(fills)
        });
        self.drop_copy();
        range
    }

    /// Chooses the predictor from a sample of the values, and cuts the array into segments.
    pub(super) fn plan(&self, range: Option<(f64, f64)>, segment_len: usize) -> Result<Plan> {
        let (shape, order) = (self.layout.coded_shape(), self.layout.order);
        let plan = with_element!(self.dtype(), T => {
            let read = |patch, values: &mut [T]| self.read_patch(patch, cast_slice_mut(values));
            Plan::new((shape, order), &self.options, (range, segment_len), read)
        });
        self.drop_copy();
        plan
    }

    /// Frees any copy of the values on the host. A later read makes it again.
    pub(super) fn drop_copy(&self) {
        if let Values::Device(_, copy) = &self.values {
            *lock(copy) = None;
        }
    }

    /// A segment's values, if they lie end to end in host memory.
    pub(super) fn borrow(&self, segment: Segment) -> Option<&'a [u8]> {
        let (Values::Host(span, geometry), size) = (&self.values, self.dtype().size()) else {
            return None;
        };
        let run = segment.as_run().filter(|_| geometry.is_dense())?;
        Some(&span[run.start * size..run.end * size])
    }

    /// Copies a segment's values to the host, on several threads.
    pub(super) fn read_segment(&self, segment: Segment, to: &mut [u8]) -> Result<()> {
        let size = self.dtype().size();
        segment.runs().try_for_each(|(first, run)| {
            self.read_in_pieces(first * size, &mut to[run.start * size..run.end * size])
        })
    }

    /// A segment's values, if they lie end to end in device memory.
    pub(super) fn borrow_on_gpu(&self, segment: Segment) -> Option<Span> {
        self.resident()?.run(segment.as_run()?)
    }

    /// Copies a segment's values to `room`, which is the lane's and has their length.
    pub(super) fn stage(
        &self,
        lane: &Lane,
        segment: Segment,
        mut room: DeviceViewMut<u8>,
    ) -> Result<Span> {
        let (staged, size) =
            (Span { address: room.device_ptr(), len: segment.n_values() }, self.dtype().size());
        if let Some(resident) = self.resident() {
            // SAFETY: the segment is this array's, and the room is the lane's.
            return unsafe { resident.copy(lane, segment, staged) }.map(|()| staged);
        }
        for (first, run) in segment.runs() {
            let mut to = room.slice_mut(run.start * size..run.end * size)?;
            lane.upload_with(&mut to, |at, piece| self.read(first * size + at, piece))?;
        }
        Ok(staged)
    }

    /// The result of `work` if the array is on a GPU that has the memory and the kernels for it. A
    /// program whose GPU is full must still be able to save its state, so then the CPU stands in.
    pub(super) fn where_it_lies<R>(
        &self,
        work: impl FnOnce(&Resident, &Lane) -> Result<R>,
    ) -> Result<Option<R>> {
        match self.resident().map(|it| it.gpu.with_lane(|lane| work(it, lane))) {
            Some(Err(Error::Cuda(error))) if error.may_pass() => Ok(None),
            outcome => outcome.transpose(),
        }
    }

    fn read_patch(&self, patch: Segment, to: &mut [u8]) -> Result<()> {
        let gather = |resident: &Resident, lane: &Lane| {
            let mut room = resident.gpu.pool().alloc(&lane.stream, to.len())?;
            self.stage(lane, patch, room.view_mut())?;
            lane.download(&room, to)
        };
        if self.borrow_on_gpu(patch).is_some() || self.where_it_lies(gather)?.is_none() {
            self.read_segment(patch, to)?;
        }
        Ok(())
    }

    fn read_in_pieces(&self, at: usize, to: &mut [u8]) -> Result<()> {
        if to.len() <= PIECE_LEN || self.resident().is_some() {
            return self.read(at, to);
        }
        let pieces = to.par_chunks_mut(PIECE_LEN).enumerate();
        pieces.try_for_each(|(idx, piece)| self.read(at + idx * PIECE_LEN, piece))
    }

    /// Copies whole values to the host, from a position that counts bytes.
    fn read(&self, at: usize, to: &mut [u8]) -> Result<()> {
        let gather = |span: &[u8], geometry: &Geometry, to: &mut [u8]| {
            with_element!(self.dtype(), T => {
                geometry.gather::<T>(values_in(span), at / size_of::<T>(), values_in_mut(to));
            });
        };
        match &self.values {
            Values::Host(span, geometry) => gather(span, geometry, to),
            Values::Callback(read) => read(at, to)?,
            Values::Device(resident, _) if resident.geometry.is_dense() => {
                resident.download(at, to)?;
            }
            Values::Device(resident, copy) => {
                let (mut copy, len) = (lock(copy), resident.span().len());
                let span = match &mut *copy {
                    Some(span) => span,
                    none => {
                        let mut span = Buffer::default();
                        resident.download(0, span.room(len)?)?;
                        none.insert(span)
                    }
                };
                gather(&span.bytes()[..len], &resident.geometry, to);
            }
        }
        Ok(())
    }
}
