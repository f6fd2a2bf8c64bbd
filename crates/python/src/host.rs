//! Arrays and frames in host memory.

use std::env;
use std::io::Write;

use pyo3::{exceptions::PyRuntimeWarning, prelude::*, types::PyBytes};
use warpfuse::{Device, with_element};

use crate::error::{Result, invalid};
use crate::frame::{Descriptor, Ranges, Target};
use crate::options::Request;
use crate::process::Process;
use crate::tensor::Tensor;

const DEVICE_VAR: &str = "WARPFUSE_DEVICE";

/// One core codes less than this in under a millisecond, which is no reason to start a GPU.
const LEAST_BYTES_FOR_GPU: usize = 1 << 20;

#[pyfunction]
pub fn compress_on_host<'py>(
    py: Python<'py>,
    values: &Tensor,
    request: Request,
) -> Result<Bound<'py, PyBytes>> {
    let (options, geometry) = (request.options()?, &values.geometry);
    let frame = run(py, values.nbytes(), |device| {
        with_element!(values.kind.in_frame()?, T => {
            let view = geometry.view(values.host_span::<T>()?);
            Ok(device.compress::<T, [T]>(view, &geometry.shape, &options)?)
        })
    })?;
    to_bytes(py, &frame)
}

/// Unlike `PyBytes::new`, this raises `MemoryError` and does not panic.
pub fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> Result<Bound<'py, PyBytes>> {
    Ok(PyBytes::new_with_writer(py, bytes.len(), |writer| Ok(writer.write_all(bytes)?))?)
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
    run(py, out.nbytes(), |device| {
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

/// Does `work` without the GIL, on this process's threads and the device for `n_bytes` of values.
pub fn run<R: Send>(
    py: Python<'_>,
    n_bytes: usize,
    work: impl FnOnce(&Device) -> Result<R> + Send,
) -> Result<R> {
    let process = Process::current(py)?;
    let device = choose_device(py, process, n_bytes)?;
    py.detach(|| process.threads()?.install(|| work(&device)))
}

fn choose_device(py: Python<'_>, process: &Process, n_bytes: usize) -> Result<Device> {
    let choice = env::var_os(DEVICE_VAR).unwrap_or_default();
    let ordinal = match &*choice.to_string_lossy() {
        "" | "auto" if n_bytes >= LEAST_BYTES_FOR_GPU => return auto(py, process),
        "" | "auto" | "cpu" => return Ok(Device::cpu()),
        "cuda" => 0,
        other => (other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()))
            .ok_or_else(|| {
                invalid(format!("{DEVICE_VAR} is '{other}': choose from auto, cpu, cuda or cuda:N"))
            })?,
    };
    Ok(Device::from(warpfuse::cuda::Gpu::clone(py.detach(|| process.gpu(ordinal))?)))
}

fn auto(py: Python<'_>, process: &Process) -> Result<Device> {
    let (device, fell_back) = py.detach(|| process.auto());
    if fell_back {
        let message = c"warpfuse is using the CPU, because the GPU cannot be used. It may lack \
                        NVRTC, which the extras warpfuse[cuda12] and warpfuse[cuda13] install. Set \
                        WARPFUSE_DEVICE to cuda for the reason, or to cpu to hide this warning.";
        PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), message, 2)?;
    }
    Ok(device)
}
