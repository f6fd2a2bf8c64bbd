//! What a frame holds, and the part of it that a call decodes.

use std::ops::Range;

use pyo3::{prelude::*, types::PyTuple};
use warpfuse::{CodecError, FrameInfo};

use crate::dtype::Kind;
use crate::error::{Result, invalid};
use crate::geometry::Geometry;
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
        PyTuple::new(py, self.0.shape())
    }

    #[getter]
    fn dtype(&self) -> Result<&'static str> {
        Ok(Kind::of(self.0.spec().dtype())?.name)
    }
}

/// The descriptor, bound, fill and length of a frame that is all there.
#[pyfunction]
pub fn read_header(py: Python<'_>, frame: &Tensor) -> Result<(Descriptor, f64, Vec<f64>, usize)> {
    let (process, available) = (Process::current(py)?, frame.frame_len()?);
    let info = match frame.gpu {
        None => FrameInfo::read(frame.host_span()?)?,
        Some(ordinal) => py.detach(|| -> Result<_> {
            let gpu = process.gpu(ordinal)?;
            Ok(gpu.frame_info(&frame.device_span()?, &gpu.stream_after(&[frame])?)?)
        })?,
    };
    if info.frame_len() > available {
        let (needed, available) = (info.frame_len() as u64, available as u64);
        return Err(CodecError::Truncated { needed, available }.into());
    }
    Ok((Descriptor(info.descriptor().clone()), info.bound(), info.fills(), info.frame_len()))
}

/// What to decode, and where in the output's span it goes.
pub struct Target {
    /// `None` for the whole array.
    pub region: Option<Vec<Range<usize>>>,
    pub geometry: Geometry,
}

impl Target {
    /// Checks `out`, which may lack axes along which the box has one value.
    pub fn new(
        frame: &Tensor,
        Descriptor(descriptor): &Descriptor,
        ranges: Option<Ranges>,
        out: &Tensor,
    ) -> Result<Self> {
        frame.frame_len()?;
        frame.check_apart(out)?;
        let kind = Kind::of(descriptor.spec().dtype())?;
        if out.kind != kind {
            let (held, wanted) = (kind.name, out.kind.name);
            return Err(invalid(format!("the frame holds {held}, but the output {wanted}")));
        }
        let region = ranges.map(region_of);
        let shape = match &region {
            Some(region) => &region.iter().map(Range::len).collect::<Vec<_>>(),
            None => descriptor.shape(),
        };
        let geometry = out.geometry.with_unit_axes(shape);
        Ok(Self { region, geometry: geometry.ok_or_else(|| invalid("the output does not fit"))? })
    }
}

pub fn region_of(ranges: Ranges) -> Vec<Range<usize>> {
    ranges.into_iter().map(|(start, end)| start..end).collect()
}
