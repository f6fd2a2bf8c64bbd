//! The chunks of Zarr and HDF5.

use pyo3::{exceptions::PyTypeError, prelude::*, types::PyBytes};
use warpfuse::chunk::{Chunk, Codec, Contents, Writes, hdf5::Parameters};

use crate::dtype::Kind;
use crate::error::Result;
use crate::host;
use crate::options::Request;
use crate::process::Process;
use crate::tensor::Tensor;

/// The checked settings of one array's chunks.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct ChunkCodec(Codec);

#[pymethods]
impl ChunkCodec {
    #[new]
    fn new(request: Request, write_once: &Bound<'_, PyAny>) -> Result<Self> {
        let writes = match write_once.extract() {
            Ok(true) => Writes::Once,
            Ok(false) => Writes::Any,
            Err(_) => {
                let message = format!("write_once must be true or false, not {write_once:?}");
                return Err(PyTypeError::new_err(message).into());
            }
        };
        Ok(Self(Codec::new(&request.options()?, writes)?))
    }

    #[getter]
    fn fills(&self) -> Vec<f64> {
        self.0.fills().to_vec()
    }

    #[getter]
    fn is_lossless(&self) -> bool {
        self.0.bound() == warpfuse::Bound::Lossless
    }

    /// Fails unless it can code chunks of `dtype`.
    fn check(&self, dtype: &str) -> Result<()> {
        let kind = Kind::named(dtype)?;
        kind.check_fits_a_frame()?;
        Ok(self.0.check(&kind.ty)?)
    }

    /// Under a bound, a chunk on a GPU needs its `contents`: the usual markers that it holds, and
    /// whether it ends in 0.
    #[pyo3(signature = (values, store_fill, contents=None))]
    fn encode<'py>(
        &self,
        py: Python<'py>,
        values: &Tensor,
        store_fill: Vec<f64>,
        contents: Option<(Vec<f64>, bool)>,
    ) -> Result<Bound<'py, PyBytes>> {
        let process = Process::current(py)?;
        let chunk = host::run(py, |device| {
            let place = values.place(process)?;
            let view = values.view(place.as_ref())?;
            let chunk = match contents {
                Some((usual_markers, ends_in_zero)) => {
                    let contents = Contents { usual_markers, ends_in_zero };
                    self.0.encode_with(device, &view, &store_fill, &contents)
                }
                None => self.0.encode(device, &view, &store_fill),
            };
            if place.is_some() {
                process.trim_pools();
            }
            Ok(chunk?)
        })?;
        host::to_bytes(py, &chunk)
    }

    fn hdf5_parameters(&self) -> Result<Vec<u32>> {
        Ok(Parameters::new(self.0.clone())?.to_words())
    }
}

/// Checks a chunk, and gives the length of the frame at its start.
#[pyfunction]
pub fn open_chunk(py: Python<'_>, chunk: &Tensor) -> Result<usize> {
    chunk.frame_len()?;
    let bytes = chunk.host_span()?;
    Ok(py.detach(|| Chunk::open(bytes))?.frame().len())
}

#[pyfunction]
pub fn markers_to_look_for(dtype: &str) -> Result<Vec<f64>> {
    Ok(Contents::markers_to_look_for(Kind::named(dtype)?.ty.dtype()))
}
