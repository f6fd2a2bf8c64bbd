//! Many arrays that are bound to their frames' buffers, and ready to be compressed or decoded.

use std::{iter, ptr};

use warpfuse_codegen::array::Pass;
use warpfuse_plan::Tolerance;

use super::decompressor::check_header;
use super::{Launches, Memory, OnDevice, Task};
use crate::cuda::{AsStream, DeviceSlice, DeviceView, DeviceViewMut, Gpu, StreamRef};
use crate::error::{in_batch, invalid};
use crate::{ArrayView, ArrayViewMut, Descriptor, Options, Result};

/// Arrays of any types, shapes and bounds, which take one launch for each spec among them.
/// [`Gpu::bind_compress`] or [`Gpu::bind_decompress`] makes it.
///
/// It can be dropped while its work is queued on a stream. It must outlive every replay of a graph
/// that captured it.
#[derive(Debug)]
pub struct ArrayBatch<'a> {
    launches: Launches,
    descriptors: Vec<Descriptor>,
    /// Only the buffers whose owners must be told of each use, as a pool must. The others are not
    /// listed, but are borrowed for `'a` too.
    inputs: Vec<DeviceView<'a, u8>>,
    outputs: Vec<DeviceViewMut<'a, u8>>,
}

impl<'a> ArrayBatch<'a> {
    /// Queues the work, on whatever the buffers hold by then. It does not wait, compile or allocate
    /// device memory, so it can be captured in a graph.
    ///
    /// # Errors
    /// If the device fails.
    pub fn enqueue(&mut self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        let reads = self.inputs.iter().map(|input| stream.read(input));
        let writes = self.outputs.iter_mut().map(|output| stream.write(output));
        let _guards = reads.chain(writes).collect::<std::result::Result<Vec<_>, _>>()?;
        // SAFETY: `_guards` holds the guards of every buffer that needs one. The others are of the
        // batch's context, and the launches refuse a stream of another.
        unsafe { self.launches.enqueue(&stream) }
    }

    /// Waits for the stream, and gives the length of each frame in the last
    /// [`enqueue`](Self::enqueue), or why that array failed. One that fails does not harm the
    /// others.
    ///
    /// # Errors
    /// If the device fails.
    pub fn wait(&self, stream: &(impl AsStream + ?Sized)) -> Result<Vec<Result<usize>>> {
        self.launches.wait(&stream.as_stream()?)
    }

    /// The spec and the shape of each array.
    pub fn descriptors(&self) -> &[Descriptor] {
        &self.descriptors
    }

    fn new(
        gpu: &Gpu,
        (pass, tasks): (Pass, Vec<Task>),
        (inputs, outputs): (Vec<DeviceView<'a, u8>>, Vec<DeviceViewMut<'a, u8>>),
        stream: &StreamRef,
    ) -> Result<Self> {
        let launches = Launches::new(gpu, pass, &tasks, stream)?;
        let descriptors = tasks.into_iter().map(|task| task.descriptor).collect();
        let (inputs, outputs) = (tracked(inputs, stream)?, tracked(outputs, stream)?);
        Ok(Self { launches, descriptors, inputs, outputs })
    }
}

impl Gpu {
    /// Prepares to compress each array into the buffer beside it. Each frame will have the bytes
    /// that a single call gives. [`Coder::Max`](crate::Coder::Max) chooses now. Waits for the
    /// stream.
    ///
    /// # Errors
    /// If an array is not on this GPU or its type is foreign, if its options are invalid, if a
    /// buffer is misaligned or has no room even for the index, or if the device fails.
    pub fn bind_compress<'a>(
        &self,
        arrays: impl IntoIterator<Item = (ArrayView<'a>, &'a Options, DeviceViewMut<'a, u8>)>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<ArrayBatch<'a>> {
        let stream = stream.as_stream()?;
        let (arrays, outputs): (Vec<_>, Vec<_>) =
            arrays.into_iter().map(|(values, options, frame)| ((values, options), frame)).unzip();
        let (mut tasks, inputs) = self.tasks_to_compress(&arrays, &stream)?;
        tasks.iter_mut().zip(&outputs).for_each(|(task, frame)| task.frame = Memory::of(frame));
        ArrayBatch::new(self, (Pass::Compress, tasks), (inputs, outputs), &stream)
    }

    /// Prepares to decode each frame, of the descriptor beside it, into a view. Waits for the
    /// stream.
    ///
    /// # Errors
    /// If a view is not on this GPU or does not match its descriptor, or if the device fails.
    pub fn bind_decompress<'a>(
        &self,
        frames: impl IntoIterator<Item = (DeviceView<'a, u8>, &'a Descriptor, ArrayViewMut<'a>)>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<ArrayBatch<'a>> {
        let (stream, mut tasks) = (stream.as_stream()?, Vec::new());
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (frame, descriptor, out) in frames {
            let (geometry, _) = out.fit_frame(descriptor, None)?;
            let (span, own_stream) = out.into_device_span()?;
            self.follow(own_stream, &stream)?;
            if descriptor.n_values() == 0 {
                check_header(descriptor, &frame, &stream)?;
            }
            let values = Memory { len: geometry.span_len, ..Memory::of(&span) };
            let layout = geometry.layout();
            tasks.push(Task::decoding(descriptor.clone(), Memory::of(&frame), values, layout));
            inputs.push(frame);
            outputs.push(span);
        }
        ArrayBatch::new(self, (Pass::Decompress, tasks), (inputs, outputs), &stream)
    }

    /// Binds frames as [`bind_decompress`](Self::bind_decompress) does, decodes them, and waits.
    ///
    /// # Errors
    /// Also if a frame is damaged. The others are decoded all the same.
    pub fn decompress_many<'a>(
        &self,
        frames: impl IntoIterator<Item = (DeviceView<'a, u8>, &'a Descriptor, ArrayViewMut<'a>)>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<()> {
        let mut batch = self.bind_decompress(frames, stream)?;
        let queued = batch.enqueue(stream);
        let (n_frames, results) = (batch.descriptors.len(), queued.and(batch.wait(stream))?);
        results.into_iter().enumerate().try_for_each(|(idx, result)| {
            result.map(drop).map_err(|error| in_batch((idx, n_frames), error))
        })
    }

    /// How to compress each array, with no buffer for its frame yet, and the bytes that each spans.
    pub(super) fn tasks_to_compress<'a>(
        &self,
        arrays: &[(ArrayView<'a>, &Options)],
        stream: &StreamRef,
    ) -> Result<(Vec<Task>, Vec<DeviceView<'a, u8>>)> {
        let (mut tasks, mut spans) =
            (Vec::with_capacity(arrays.len()), Vec::with_capacity(arrays.len()));
        let add_alike = |alike: &[(ArrayView<'a>, &Options)]| {
            let (first, options) = &alike[0];
            let shape = &first.geometry.coded(&first.ty).shape;
            let plain = options.for_frame(&first.ty)?.resolve(first.ty.in_frame()?, shape)?;
            for ((array, _), plain) in alike.iter().zip(iter::repeat_n(plain, alike.len())) {
                let (task, span) = self.task_to_compress(array, (options, plain), stream)?;
                tasks.push(task);
                spans.push(span);
            }
            Ok(())
        };
        let added = arrays.chunk_by(are_alike).try_for_each(add_alike);
        added.map_err(|error| in_batch((tasks.len(), arrays.len()), error))?;
        Ok((tasks, spans))
    }

    /// `plain` is what the options resolve to for this array.
    fn task_to_compress<'a>(
        &self,
        array: &ArrayView<'a>,
        (options, plain): (&Options, (Descriptor, Tolerance)),
        stream: &StreamRef,
    ) -> Result<(Task, DeviceView<'a, u8>)> {
        let ((span, own_stream), geometry) =
            (array.device_span()?, array.geometry.coded(&array.ty));
        self.follow(own_stream, stream)?;
        let values = Memory { len: geometry.span_len, ..Memory::of(&span) };
        let mut sample = OnDevice { gpu: self, values, layout: geometry.layout(), stream };
        let (descriptor, tolerance) = stream
            .read(&span)
            .map_err(Into::into)
            .and_then(|_guard| options.choose(plain, &mut sample))?;
        let (layout, frame) = (sample.layout, Memory::default());
        Ok((Task { descriptor, tolerance, values, layout, frame }, span))
    }

    /// Makes `stream` wait for the work on the stream of a view, which must be on this GPU.
    fn follow(&self, of_view: &StreamRef, stream: &StreamRef) -> Result<()> {
        if of_view.context() != self.context() {
            return Err(invalid("the arrays of a batch must all be on its GPU".into()));
        }
        if of_view.as_raw() != stream.as_raw() {
            stream.wait_for(of_view)?;
        }
        Ok(())
    }
}

/// Keeps the views whose owners must be told of each use. The others are checked against the
/// stream's context now.
fn tracked<V: DeviceSlice<u8>>(views: Vec<V>, stream: &StreamRef) -> Result<Vec<V>> {
    let mut tracked = Vec::new();
    for view in views {
        match view.tracker() {
            Some(owner) if owner.orders_work() => tracked.push(view),
            _ => drop(stream.read(&view)?),
        }
    }
    Ok(tracked)
}

/// Whether two arrays have the same type, shape and options, as neighbours in a batch often do.
fn are_alike(a: &(ArrayView, &Options), b: &(ArrayView, &Options)) -> bool {
    ptr::eq(a.1, b.1) && a.0.ty == b.0.ty && a.0.geometry.shape == b.0.geometry.shape
}
