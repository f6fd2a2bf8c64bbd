//! Arrays and frames in device memory.
//!
//! A call queues its kernels on the producer's own stream, and waits once.

use std::{io, ptr};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use warpfuse::cuda::{DeviceSlice, DeviceSliceMut, Gpu, StreamRef};

use crate::dlpack::abi::LEGACY_STREAM;
use crate::error::{Result, invalid};
use crate::frame::{Descriptor, Ranges, describe, region_of};
use crate::options::{Request, options_of};
use crate::process::Process;
use crate::tensor::{Tensor, views_to_compress};

/// A GPU, and a stream that comes after the work on some tensors there.
pub type Place<'a> = (&'a Gpu, StreamRef<'a>);

/// A new, writable tensor of bytes on a GPU.
struct Allocated(Tensor);

// SAFETY: the tensor keeps its memory alive, and the call that uses it waits for its work.
unsafe impl DeviceSlice<u8> for Allocated {
    fn device_ptr(&self) -> u64 {
        self.0.first_address() as u64
    }

    fn len(&self) -> usize {
        self.0.nbytes()
    }
}

// SAFETY: it was made for this call, so nothing else refers to it.
unsafe impl DeviceSliceMut<u8> for Allocated {}

/// Compresses arrays of one GPU into frames there, which share a buffer from `allocate(n_bytes)`.
#[pyfunction]
pub fn compress_on_gpu(
    py: Python<'_>,
    values: Vec<Py<Tensor>>,
    requests: Vec<Request>,
    allocate: Py<PyAny>,
) -> Result<Vec<Tensor>> {
    let options = options_of(&requests)?;
    let made = on_gpu(py, &Vec::from_iter(values.iter().map(Py::get)), |place @ (gpu, stream)| {
        let allocate = |n_bytes: usize| {
            let buffer = Python::attach(|py| -> PyResult<Tensor> {
                Ok(allocate.bind(py).call1((n_bytes,))?.cast_into::<Tensor>()?.get().clone())
            });
            let buffer = buffer.map_err(io::Error::from)?;
            // Its library may still have work on that memory.
            if let Some(other) = buffer.stream.map(|it| borrow_stream(gpu, it))
                && other.as_raw() != stream.as_raw()
            {
                stream.wait_for(&other)?;
            }
            Ok(Allocated(buffer))
        };
        Ok(gpu.compress_many_in(
            &views_to_compress(&values, &options, Some(place))?,
            stream,
            allocate,
        )?)
    })?;
    made.frames.into_iter().map(|frame| made.buffer.0.frame_at(frame)).collect()
}

#[pyfunction]
pub fn decompress_on_gpu(
    py: Python<'_>,
    frame: &Tensor,
    descriptor: &Descriptor,
    ranges: Option<Ranges>,
    out: &Tensor,
) -> Result<()> {
    frame.check_apart(out)?;
    on_gpu(py, &[out, frame], |place @ (gpu, _)| {
        // SAFETY: the only other borrow is the frame's, and the two are apart.
        let (region, out) =
            (ranges.as_deref().map(region_of), unsafe { out.view_mut(Some(place)) }?);
        Ok(gpu.decompress_view(&frame.device_span()?, &descriptor.0, region.as_deref(), out)?)
    })
}

/// Decodes whole frames into outputs of their shapes and types, all on one GPU. They share their
/// launches unless some share memory.
#[pyfunction]
pub fn decompress_many_on_gpu(
    py: Python<'_>,
    frames: Vec<Py<Tensor>>,
    outs: Vec<Py<Tensor>>,
) -> Result<()> {
    let unknown =
        |frame: &Tensor| frame.descriptor.is_none().then(|| describe(py, frame)).transpose();
    let read = frames.iter().map(|frame| unknown(frame.get())).collect::<Result<Vec<_>>>()?;
    let tensors = Vec::from_iter(outs.iter().chain(&frames).map(Py::get));
    on_gpu(py, &tensors, |place @ (gpu, stream)| {
        let mut jobs = frames.iter().zip(&read).zip(&outs).map(|((frame, read), out)| {
            let (frame, out) = (frame.get(), out.get());
            let descriptor = frame.descriptor.as_ref().or(read.as_ref().map(|it| &it.0));
            let descriptor = descriptor.expect("it was known, or has been read");
            frame.check_apart(out)?;
            out.check_has_shape(descriptor.logical_shape())?;
            // SAFETY: the output is apart from its frame, and from all else that is decoded with
            // it.
            Ok((frame.device_span()?, descriptor, unsafe { out.view_mut(Some(place)) }?))
        });
        if !warpfuse::are_apart(tensors.iter().map(|tensor| tensor.byte_range())) {
            return jobs.try_for_each(|job| Ok(gpu.decompress_many([job?], stream)?));
        }
        Ok(gpu.decompress_many(jobs.collect::<Result<Vec<_>>>()?, stream)?)
    })
}

/// Copies the bytes that `source` spans, on the host or the same GPU, over those of `out`.
#[pyfunction]
pub fn copy_to_gpu(py: Python<'_>, source: &Tensor, out: &Tensor) -> Result<()> {
    let tensors = if source.gpu.is_some() { &[out, source][..] } else { &[out] };
    on_gpu(py, tensors, |(_, stream)| {
        let mut out = out.device_span_mut()?;
        if source.gpu.is_none() {
            return Ok(stream.upload(source.host_span()?, &mut out)?);
        }
        stream.copy(&source.device_span()?, &mut out)?;
        Ok(stream.synchronize()?)
    })
}

/// Does `work` without the GIL, on the GPU of the tensors and a stream that comes after them all.
fn on_gpu<R: Send>(
    py: Python<'_>,
    tensors: &[&Tensor],
    work: impl FnOnce(&Place) -> Result<R> + Send,
) -> Result<R> {
    let (process, ordinal) = (Process::current(py)?, gpu_of(tensors)?);
    py.detach(|| {
        let gpu = process.gpu(ordinal)?;
        let _current = gpu.context().enter()?;
        work(&(gpu, stream_after(gpu, tensors)?))
    })
}

/// The one GPU that has all of some tensors.
pub fn gpu_of(tensors: &[&Tensor]) -> Result<usize> {
    let ordinal = tensors.first().and_then(|first| first.gpu);
    let common = ordinal.filter(|_| tensors.iter().all(|tensor| tensor.gpu == ordinal));
    common.ok_or_else(|| invalid("the arrays are on different devices"))
}

/// The first stream that any of `tensors` has, made to wait for the others.
pub fn stream_after<'a>(gpu: &Gpu, tensors: &[&'a Tensor]) -> Result<StreamRef<'a>> {
    let mut streams = tensors.iter().filter_map(|tensor| tensor.stream);
    let first = streams.next().unwrap_or(LEGACY_STREAM);
    let stream = borrow_stream(gpu, first);
    if stream.is_capturing()? {
        let message = "this call waits for its work, so it cannot be captured in a CUDA graph; \
                       compress_into and decompress_into can";
        return Err(PyRuntimeError::new_err(message).into());
    }
    let mut followed = vec![first.max(LEGACY_STREAM)];
    for other in streams.map(|other| other.max(LEGACY_STREAM)) {
        if !followed.contains(&other) {
            stream.wait_for(&borrow_stream(gpu, other))?;
            followed.push(other);
        }
    }
    Ok(stream)
}

/// The stream that an array's library has named. A null handle means the legacy stream.
pub fn borrow_stream<'a>(gpu: &Gpu, handle: usize) -> StreamRef<'a> {
    let handle = ptr::with_exposed_provenance_mut(handle.max(LEGACY_STREAM));
    // SAFETY: it is a default one, or the library's current one on this device, which stays alive
    // during the call. Those libraries use the primary context.
    unsafe { StreamRef::from_raw(gpu.context(), handle) }
}
