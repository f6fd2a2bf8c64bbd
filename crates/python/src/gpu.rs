//! Arrays and frames in device memory.
//!
//! A call should cost little more than its kernel. So it queues that on the producer's own stream,
//! with scratch that is kept between calls, and waits once, for a status in pinned memory.

use std::ops::Deref;
use std::ptr;
use std::sync::Mutex;

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use warpfuse::cuda::{Context, DeviceBuffer, DeviceSlice, PinnedBuffer, Status, StreamRef};
use warpfuse::{CodecError, with_element};

use crate::dlpack::abi::LEGACY_STREAM;
use crate::error::{Result, invalid};
use crate::frame::{Descriptor, Ranges, Target};
use crate::options::Request;
use crate::process::{Process, lock};
use crate::tensor::Tensor;

/// A GPU, with the workspaces that no call is using.
pub struct Gpu {
    gpu: warpfuse::cuda::Gpu,
    idle: Mutex<Vec<Workspace>>,
}

/// The memory that one call needs beside its arguments.
struct Workspace {
    scratch: DeviceBuffer<u8>,
    status: DeviceBuffer<Status>,
    host_status: PinnedBuffer<Status>,
}

/// Gives the frame's length and descriptor. If `frame` is shorter than that, it holds nothing of use.
#[pyfunction]
pub fn compress_on_gpu(
    py: Python<'_>,
    values: &Tensor,
    request: Request,
    frame: &Tensor,
) -> Result<(usize, Descriptor)> {
    let (options, geometry) = (request.options()?, &values.geometry);
    on_gpu(py, values, frame, |gpu, stream| {
        with_element!(values.kind.in_frame()?, T => {
            let compressor = gpu.compressor::<T>(&geometry.shape, &options)?;
            let (span, mut frame) = (values.device_span::<T>()?, frame.device_span_mut()?);
            let outcome = gpu.run(stream, compressor.scratch_len(), |scratch, status| {
                compressor.enqueue(geometry.view(&span), &mut frame, scratch, status, stream)
            });
            Ok((length_needed(outcome)?, Descriptor(compressor.descriptor().clone())))
        })
    })
}

fn length_needed(outcome: warpfuse::Result<usize>) -> warpfuse::Result<usize> {
    match outcome {
        Err(warpfuse::Error::Codec(CodecError::OutputTooSmall { needed, .. })) => {
            Ok(needed as usize)
        }
        outcome => outcome,
    }
}

#[pyfunction]
pub fn decompress_on_gpu(
    py: Python<'_>,
    frame: &Tensor,
    descriptor: &Descriptor,
    ranges: Option<Ranges>,
    out: &Tensor,
) -> Result<()> {
    let Target { region, geometry } = Target::new(frame, descriptor, ranges, out)?;
    on_gpu(py, frame, out, |gpu, stream| {
        with_element!(out.kind.dtype, T => {
            let decompressor = gpu.decompressor::<T>(&descriptor.0)?;
            let (frame, mut span) = (frame.device_span()?, out.device_span_mut::<T>()?);
            let view = geometry.view(&mut span);
            Ok(match &region {
                Some(region) => decompressor.decompress_region(&frame, region, view, stream),
                None => gpu
                    .run(stream, 0, |_, status| decompressor.enqueue(&frame, view, status, stream))
                    .map(drop),
            }?)
        })
    })
}

/// Copies the bytes that `source` spans, on the host or the same GPU, over those of `out`.
#[pyfunction]
pub fn copy_to_gpu(py: Python<'_>, source: &Tensor, out: &Tensor) -> Result<()> {
    on_gpu(py, source, out, |_, stream| {
        let mut out = out.device_span_mut::<u8>()?;
        if source.gpu.is_none() {
            return Ok(stream.upload(source.host_span()?, &mut out)?);
        }
        stream.copy(&source.device_span()?, &mut out)?;
        Ok(stream.synchronize()?)
    })
}

/// Does `work` without the GIL, on the GPU of `output` and a stream that comes after both tensors.
fn on_gpu<R: Send>(
    py: Python<'_>,
    input: &Tensor,
    output: &Tensor,
    work: impl FnOnce(&Gpu, &StreamRef<'_>) -> Result<R> + Send,
) -> Result<R> {
    let process = Process::current(py)?;
    let ordinal = output.gpu.filter(|&ordinal| input.gpu.is_none_or(|other| other == ordinal));
    let ordinal = ordinal.ok_or_else(|| invalid("the arrays are on different devices"))?;
    py.detach(|| {
        let gpu = process.gpu(ordinal)?;
        let _current = gpu.context().enter()?;
        work(gpu, &gpu.stream_after(&[output, input])?)
    })
}

impl Gpu {
    pub fn new(gpu: warpfuse::cuda::Gpu) -> Self {
        Self { gpu, idle: Mutex::default() }
    }

    /// The first stream that any of `tensors` has, made to wait for the others.
    pub fn stream_after<'a>(&self, tensors: &[&'a Tensor]) -> Result<StreamRef<'a>> {
        let borrow = |handle| {
            // SAFETY: a tensor's stream is a default one, or its producer's current one on this
            // device, which stays alive during the call. Producers use the primary context.
            unsafe { StreamRef::from_raw(self.context(), ptr::with_exposed_provenance_mut(handle)) }
        };
        // A null handle means the legacy stream too.
        let mut handles =
            tensors.iter().filter_map(|tensor| Some(tensor.stream?.max(LEGACY_STREAM)));
        let first = handles.next().unwrap_or(LEGACY_STREAM);
        let stream = borrow(first);
        if stream.is_capturing()? {
            let message = "warpfuse waits for its work, so it cannot be captured in a CUDA graph";
            return Err(PyRuntimeError::new_err(message).into());
        }
        for other in handles.filter(|&other| other != first) {
            stream.wait_for(&borrow(other))?;
        }
        Ok(stream)
    }

    /// Has `enqueue` queue work with scratch and a status, and waits for the result.
    fn run(
        &self,
        stream: &StreamRef<'_>,
        scratch_len: usize,
        enqueue: impl FnOnce(&mut DeviceBuffer<u8>, &mut DeviceBuffer<Status>) -> warpfuse::Result<()>,
    ) -> warpfuse::Result<usize> {
        let idle = lock(&self.idle).pop();
        let mut workspace = idle.map_or_else(|| Workspace::new(self.context()), Ok)?;
        let Workspace { scratch, status, host_status } = &mut workspace;
        if scratch.len() < scratch_len {
            *scratch = DeviceBuffer::uninit(self.context(), scratch_len.next_power_of_two())?;
        }
        let queued = enqueue(scratch, status).and_then(|()| {
            // SAFETY: the status is read only after the wait below, and freeing it would wait too.
            Ok(unsafe { stream.download_async(status, host_status) }?)
        });
        // Even a call that failed may have queued something.
        stream.synchronize()?;
        let result = queued.and_then(|()| host_status[0].result());
        lock(&self.idle).push(workspace);
        result
    }
}

impl Deref for Gpu {
    type Target = warpfuse::cuda::Gpu;

    fn deref(&self) -> &Self::Target {
        &self.gpu
    }
}

impl Workspace {
    fn new(context: &Context) -> warpfuse::Result<Self> {
        Ok(Self {
            scratch: DeviceBuffer::uninit(context, 0)?,
            status: DeviceBuffer::uninit(context, 1)?,
            host_status: PinnedBuffer::zeroed(context, 1)?,
        })
    }
}
