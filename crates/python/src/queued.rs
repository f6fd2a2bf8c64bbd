//! Calls that queue their kernels on a stream, and do not wait.
//!
//! Not waiting is safe because the arrays belong to PyTorch or CuPy, which reuse freed memory only
//! for later work on the same stream.

use pyo3::prelude::*;
use warpfuse::CodecError;
use warpfuse::cuda::{Gpu, Status};

use crate::error::{Result, invalid};
use crate::gpu::{Place, borrow_stream, gpu_of};
use crate::options::Request;
use crate::process::Process;
use crate::tensor::Tensor;

/// The bytes of scratch that compressing needs.
#[pyfunction]
pub fn scratch_nbytes(values: &Tensor, request: Request) -> Result<usize> {
    values.kind.check_fits_a_frame()?;
    Ok(Gpu::scratch_len(&request.options()?.descriptor(&values.kind.ty, &values.geometry.shape)?))
}

#[pyfunction]
pub fn enqueue_compress(
    py: Python<'_>,
    values: &Tensor,
    request: Request,
    outputs: [Py<Tensor>; 3],
    stream: usize,
) -> Result<()> {
    let ([frame, scratch, status], options) = (outputs.each_ref().map(Py::get), request.options()?);
    frame.check_apart(values)?;
    on_stream(py, &[values, frame, scratch, status], stream, |place @ (gpu, _)| {
        let (frame, scratch) = (&mut frame.device_span_mut()?, &mut scratch.device_span_mut()?);
        let status = &mut status.device_span_mut()?.cast()?;
        Ok(gpu.enqueue_compress(&values.view(Some(place))?, &options, frame, scratch, status)?)
    })
}

/// Decodes a frame of the output's type and shape, that was made with options like `request`.
#[pyfunction]
pub fn enqueue_decompress(
    py: Python<'_>,
    frame: &Tensor,
    request: Request,
    outputs: [Py<Tensor>; 2],
    stream: usize,
) -> Result<()> {
    let [out, status] = outputs.each_ref().map(Py::get);
    out.kind.check_fits_a_frame()?;
    let descriptor = request.options()?.descriptor(&out.kind.ty, &out.geometry.shape)?;
    frame.check_apart(out)?;
    on_stream(py, &[frame, out, status], stream, |place @ (gpu, _)| {
        // SAFETY: the frame is apart from the output, and the status is new.
        let (out, status) = (unsafe { out.view_mut(Some(place)) }?, status.device_span_mut()?);
        Ok(gpu.enqueue_decompress(&frame.device_span()?, &descriptor, out, &mut status.cast()?)?)
    })
}

/// Copies a frame to the start of a buffer, both on the host.
#[pyfunction]
pub fn place_frame(frame: &[u8], buffer: &Tensor) -> Result<()> {
    let (needed, available) = (frame.len() as u64, buffer.frame_len()? as u64);
    // SAFETY: the frame is a new `bytes`, and nothing else is borrowed.
    let room = unsafe { buffer.host_span_mut() }?.get_mut(..frame.len());
    room.ok_or(CodecError::OutputTooSmall { needed, available })?.copy_from_slice(frame);
    Ok(())
}

/// The frame's length that a status on the host gives, or its error.
#[pyfunction]
pub fn frame_nbytes(status: &Tensor) -> Result<usize> {
    let bytes = Some(status.host_span()?)
        .filter(|_| status.kind.name == "int64" && status.geometry.is_dense());
    let status = bytes.and_then(|bytes| bytemuck::try_pod_read_unaligned::<Status>(bytes).ok());
    Ok(status
        .ok_or_else(|| invalid("a status is 4 int64, from compress_into or decompress_into"))?
        .result()?)
}

fn on_stream(
    py: Python<'_>,
    tensors: &[&Tensor],
    stream: usize,
    work: impl FnOnce(&Place) -> Result<()> + Send,
) -> Result<()> {
    let (process, ordinal) = (Process::current(py)?, gpu_of(tensors)?);
    py.detach(|| {
        let gpu = process.gpu(ordinal)?;
        work(&(gpu, borrow_stream(gpu, stream)))
    })
}
