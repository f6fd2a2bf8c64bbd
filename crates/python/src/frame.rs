//! What a frame holds, and the part of it that a call decodes.

use std::ops::Range;

use pyo3::{prelude::*, types::PyTuple};
use warpfuse::{CodecError, FrameInfo, StoredType};

use crate::dtype::name_of;
use crate::error::Result;
use crate::gpu::stream_after;
use crate::process::Process;
use crate::tensor::Tensor;

/// The start and the end of a box along each axis.
pub type Ranges = Vec<(usize, usize)>;

/// All that decoding needs to know of a frame in advance.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct Descriptor(pub warpfuse::Descriptor);

#[pymethods]
impl Descriptor {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.logical_shape())
    }

    #[getter]
    fn dtype(&self) -> String {
        name_of(&StoredType::of(&self.0))
    }
}

/// The absolute bound, and any pointwise one.
type Bounds = (f64, Option<f64>);

/// The descriptor, bounds, fills and length of a frame that is all there.
#[pyfunction]
pub fn read_header(
    py: Python<'_>,
    frame: &Tensor,
) -> Result<(Descriptor, Bounds, Vec<f64>, usize)> {
    let (process, available) = (Process::current(py)?, frame.frame_len()?);
    let info = match frame.gpu {
        None => FrameInfo::read(frame.host_span()?)?,
        Some(ordinal) => py.detach(|| -> Result<_> {
            let gpu = process.gpu(ordinal)?;
            Ok(gpu.frame_info(&frame.device_span()?, &stream_after(gpu, &[frame])?)?)
        })?,
    };
    if info.frame_len() > available {
        let (needed, available) = (info.frame_len() as u64, available as u64);
        return Err(CodecError::Truncated { needed, available }.into());
    }
    Ok((
        Descriptor(info.descriptor().clone()),
        (info.bound(), info.pointwise_bound()),
        info.fills(),
        info.frame_len(),
    ))
}

/// What a frame holds. A frame that we made on a GPU remembers that, so its header is not
/// downloaded.
#[pyfunction]
pub fn describe(py: Python<'_>, frame: &Tensor) -> Result<Descriptor> {
    match &frame.descriptor {
        Some(descriptor) => Ok(Descriptor(descriptor.clone())),
        None => Ok(read_header(py, frame)?.0),
    }
}

pub fn region_of(ranges: &[(usize, usize)]) -> Vec<Range<usize>> {
    ranges.iter().map(|&(start, end)| start..end).collect()
}
