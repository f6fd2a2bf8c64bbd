//! Arrays and frames in device memory.
//!
//! A call queues its kernel on the producer's own stream, and waits once.

use std::ptr;

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use warpfuse::cuda::{Gpu, StreamRef};
use warpfuse::{CodecError, Error};

use crate::dlpack::abi::LEGACY_STREAM;
use crate::error::{Result, invalid};
use crate::frame::{Descriptor, Ranges, region_of};
use crate::options::Request;
use crate::process::Process;
use crate::tensor::Tensor;

/// Gives the frame's length, and its descriptor unless `frame` is too short for it.
#[pyfunction]
pub fn compress_on_gpu(
    py: Python<'_>,
    values: &Tensor,
    request: Request,
    frame: &Tensor,
) -> Result<(usize, Option<Descriptor>)> {
    values.kind.check_fits_a_frame()?;
    let options = request.options()?;
    on_gpu(py, values, frame, |gpu, stream| {
        let outcome =
            gpu.compress_view(&values.view(Some(stream))?, &options, &mut frame.device_span_mut()?);
        if let Err(Error::Codec(CodecError::OutputTooSmall { needed, .. })) = outcome {
            return Ok((needed as usize, None));
        }
        Ok(outcome.map(|(len, descriptor)| (len, Some(Descriptor(descriptor))))?)
    })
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
    on_gpu(py, frame, out, |gpu, stream| {
        // SAFETY: the only other borrow is the frame's, and the two are apart.
        let (region, out) = (ranges.map(region_of), unsafe { out.view_mut(Some(stream)) }?);
        Ok(gpu.decompress_view(&frame.device_span()?, &descriptor.0, region.as_deref(), out)?)
    })
}

/// Copies the bytes that `source` spans, on the host or the same GPU, over those of `out`.
#[pyfunction]
pub fn copy_to_gpu(py: Python<'_>, source: &Tensor, out: &Tensor) -> Result<()> {
    on_gpu(py, source, out, |_, stream| {
        let mut out = out.device_span_mut()?;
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
        work(gpu, &stream_after(gpu, &[output, input])?)
    })
}

/// The first stream that any of `tensors` has, made to wait for the others.
pub fn stream_after<'a>(gpu: &Gpu, tensors: &[&'a Tensor]) -> Result<StreamRef<'a>> {
    let borrow = |handle| {
        // SAFETY: a tensor's stream is a default one, or its producer's current one on this
        // device, which stays alive during the call. Producers use the primary context.
        unsafe { StreamRef::from_raw(gpu.context(), ptr::with_exposed_provenance_mut(handle)) }
    };
    // A null handle means the legacy stream too.
    let mut handles = tensors.iter().filter_map(|tensor| Some(tensor.stream?.max(LEGACY_STREAM)));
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
