//! Arrays and frames in host memory.

use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::{exceptions::PyRuntimeWarning, prelude::*, types::PyBytes};
use warpfuse::{Device, DeviceChoice, cuda};

use crate::error::{Result, invalid};
use crate::frame::{Ranges, region_of};
use crate::options::{Request, options_of};
use crate::process::Process;
use crate::tensor::{Tensor, views_to_compress};

#[pyfunction]
pub fn compress_on_host<'py>(
    py: Python<'py>,
    values: Vec<Py<Tensor>>,
    requests: Vec<Request>,
) -> Result<Vec<Bound<'py, PyBytes>>> {
    let options = options_of(&requests)?;
    let frames =
        run(py, |device| Ok(device.compress_many(&views_to_compress(&values, &options, None)?)?))?;
    frames.into_iter().map(|frame| to_bytes(py, &frame)).collect()
}

/// Raises `MemoryError` where `PyBytes::new` would panic.
pub fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> Result<Bound<'py, PyBytes>> {
    Ok(PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })?)
}

#[pyfunction]
pub fn decompress_on_host(
    py: Python<'_>,
    frame: &Tensor,
    ranges: Option<Ranges>,
    out: &Tensor,
) -> Result<()> {
    frame.check_apart(out)?;
    run(py, |device| {
        // SAFETY: the only other borrow is the frame's, and the two are apart.
        let out = unsafe { out.view_mut(None) }?;
        Ok(device.decompress_view(
            frame.host_span()?,
            ranges.as_deref().map(region_of).as_deref(),
            out,
        )?)
    })
}

/// Decodes whole frames side by side, or in turn if some outputs share memory.
#[pyfunction]
pub fn decompress_many_on_host(
    py: Python<'_>,
    frames: Vec<Py<Tensor>>,
    outs: Vec<Py<Tensor>>,
) -> Result<()> {
    let pairs = frames.iter().zip(&outs).map(|(frame, out)| (frame.get(), out.get()));
    if !warpfuse::are_apart(frames.iter().chain(&outs).map(|tensor| tensor.get().byte_range())) {
        return pairs
            .into_iter()
            .try_for_each(|(frame, out)| decompress_on_host(py, frame, None, out));
    }
    run(py, |device| {
        // SAFETY: all the tensors are apart.
        let views =
            pairs.map(|(frame, out)| Ok((frame.host_span()?, unsafe { out.view_mut(None) }?)));
        Ok(device.decompress_many(views.collect::<Result<_>>()?)?)
    })
}

/// Does `work` without the GIL, on the device that the environment names.
pub fn run<R: Send>(py: Python<'_>, work: impl FnOnce(&Device) -> Result<R> + Send) -> Result<R> {
    run_on(py, DeviceChoice::from_env()?, work)
}

/// The device that an argument names.
pub fn named(name: &str) -> Result<DeviceChoice> {
    name.parse().map_err(|why| invalid(format!("the device is {name:?}: {why}")))
}

/// Does `work` without the GIL, on the chosen device.
pub fn run_on<R: Send>(
    py: Python<'_>,
    choice: DeviceChoice,
    work: impl FnOnce(&Device) -> Result<R> + Send,
) -> Result<R> {
    let process = Process::current(py)?;
    let (device, result) = py.detach(|| -> Result<_> {
        let device = match choice {
            DeviceChoice::Auto => process.auto().clone(),
            DeviceChoice::PreferCuda => process.auto().clone().preferring_gpu(),
            DeviceChoice::Cpu => Device::cpu(),
            DeviceChoice::Cuda(ordinal) => process.gpu(ordinal)?.clone().into(),
        };
        let result = work(&device)?;
        Ok((device, result))
    })?;
    if let Some(failure) = device.gpu_failure()
        && !process.has_warned.swap(true, Relaxed)
    {
        warn_of(py, failure)?;
    }
    Ok(result)
}

fn warn_of(py: Python<'_>, failure: &warpfuse::Error) -> PyResult<()> {
    let remedy = match failure {
        warpfuse::Error::Cuda(cuda::Error::NoNvrtc { .. }) => {
            "The extras warpfuse[cuda12] and warpfuse[cuda13] install NVRTC. "
        }
        _ => "",
    };
    let message = format!(
        "warpfuse is using the CPU, because the GPU cannot be used: {failure}\n\
         {remedy}Set WARPFUSE_DEVICE to cpu to hide this warning."
    );
    PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &CString::new(message)?, 2)
}
