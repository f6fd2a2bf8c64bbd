//! Arrays and frames in host memory.

use std::env;
use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::{exceptions::PyRuntimeWarning, prelude::*, types::PyBytes};
use warpfuse::{Device, DeviceChoice, cuda, with_element};

use crate::error::{Result, invalid};
use crate::frame::{Descriptor, Ranges, Target};
use crate::options::Request;
use crate::process::Process;
use crate::tensor::Tensor;

const DEVICE_VAR: &str = "WARPFUSE_DEVICE";

#[pyfunction]
pub fn compress_on_host<'py>(
    py: Python<'py>,
    values: &Tensor,
    request: Request,
) -> Result<Bound<'py, PyBytes>> {
    let (options, geometry) = (request.options()?, &values.geometry);
    let frame = run(py, |device| {
        with_element!(values.kind.in_frame()?, T => {
            let view = geometry.view(values.host_span::<T>()?);
            Ok(device.compress::<T, [T]>(view, &geometry.shape, &options)?)
        })
    })?;
    to_bytes(py, &frame)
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
    descriptor: &Descriptor,
    ranges: Option<Ranges>,
    out: &Tensor,
) -> Result<()> {
    let Target { region, geometry } = Target::new(frame, descriptor, ranges, out)?;
    let frame = frame.host_span()?;
    run(py, |device| {
        with_element!(out.kind.dtype, T => {
            // SAFETY: the only other borrow is the frame's, and `Target::new` found them apart.
            let view = geometry.view(unsafe { out.host_span_mut::<T>() }?);
            Ok(match &region {
                Some(region) => device.decompress_region_into::<T, [T]>(frame, region, view),
                None => device.decompress_into::<T, [T]>(frame, view),
            }?)
        })
    })
}

/// The CRC-32C of a frame.
#[pyfunction]
pub fn checksum(py: Python<'_>, frame: &Tensor) -> Result<u32> {
    let bytes = frame.host_span()?;
    Ok(py.detach(|| crc32c::crc32c(bytes)))
}

/// Does `work` without the GIL, on the device that the environment names.
pub fn run<R: Send>(py: Python<'_>, work: impl FnOnce(&Device) -> Result<R> + Send) -> Result<R> {
    let (process, choice) = (Process::current(py)?, chosen_device()?);
    let (device, result) = py.detach(|| -> Result<_> {
        let device = match choice {
            DeviceChoice::Auto => process.auto().clone(),
            DeviceChoice::Cpu => Device::cpu(),
            DeviceChoice::Cuda(ordinal) => cuda::Gpu::clone(process.gpu(ordinal)?).into(),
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

fn chosen_device() -> Result<DeviceChoice> {
    match &*env::var_os(DEVICE_VAR).unwrap_or_default().to_string_lossy() {
        "" => Ok(DeviceChoice::default()),
        name => name.parse().map_err(|error| invalid(format!("{DEVICE_VAR} is {name:?}: {error}"))),
    }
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
         {remedy}Set {DEVICE_VAR} to cpu to hide this warning."
    );
    PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &CString::new(message)?, 2)
}
