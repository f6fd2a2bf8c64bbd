//! The arrays of `.wf` files. Python opens those that it reads, so that its own errors name them.

use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::{prelude::*, types::PyBytes};
use warpfuse::file::{self, Checkpoint, IfExists, Order, Output, Writer};

use crate::dtype::name_of;
use crate::error::{Result, invalid};
use crate::frame::{Ranges, region_of};
use crate::host;
use crate::interrupt::interrupts;
use crate::options::Request;
use crate::process::{Process, lock};
use crate::tensor::Tensor;

/// Writes arrays to a file. Each comes with its name, and whether it is a list of settings.
#[pyfunction]
pub fn write_file(
    py: Python<'_>,
    path: PathBuf,
    arrays: Vec<(String, Py<Tensor>, bool)>,
    request: Request,
    is_checkpoint: bool,
) -> Result<()> {
    let (process, options) = (Process::current(py)?, request.options()?);
    let checkpoint = Checkpoint::new(options.clone(), &[], [])?;
    file::check_name(&path)?;
    let mut writer = Writer::new(py.detach(|| Output::create(&path, IfExists::Replace))?)?;
    for (name, tensor, is_setting) in arrays {
        let tensor = tensor.get();
        let options = match (is_checkpoint, is_setting) {
            (true, true) => options.lossless(),
            (true, false) => {
                checkpoint.options_for(&name, tensor.kind.ty.dtype(), &tensor.geometry.shape)
            }
            (false, _) => options.clone(),
        };
        host::run(py, |device| {
            let stream = tensor.own_stream(process)?;
            let view = tensor.view(stream.as_ref())?;
            let checked = options.descriptor(tensor.kind.ty.dtype(), &[]);
            if let Some(error) = checked.err().filter(|_| is_checkpoint) {
                return Err(invalid(format!("{name:?}: {error}")));
            }
            Ok(writer.write_view(device, &name, &view, &options, interrupts()).map(drop)?)
        })?;
        py.check_signals()?;
    }
    py.detach(|| Ok(writer.finish()?.commit().map(drop)?))
}

/// A file whose directory has been checked.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct Reader(Mutex<file::Reader<File>>);

/// What a directory says of an array.
#[pyclass(frozen, get_all, module = "warpfuse._native")]
struct Stored {
    shape: Vec<usize>,
    dtype: String,
    /// Set if the values are not one byte each, or of an unknown type: their bits, or 0 if those are
    /// unknown. The shape is then that of the bytes.
    packed_bits: Option<usize>,
    is_column_major: bool,
    bound: f64,
    fills: Vec<f64>,
    nbytes: u64,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, file: &Bound<'_, PyAny>) -> Result<Self> {
        let file = duplicate(file)?;
        Ok(Self(Mutex::new(py.detach(|| file::Reader::new(file))?)))
    }

    fn names(&self) -> Vec<String> {
        lock(&self.0).entries().iter().map(|entry| entry.name.clone()).collect()
    }

    /// An attribute of the whole file.
    fn attribute<'py>(&self, py: Python<'py>, key: &str) -> Result<Option<Bound<'py, PyBytes>>> {
        lock(&self.0).attributes().get(key).map(|value| host::to_bytes(py, value)).transpose()
    }

    fn describe(&self, name: &str) -> Result<Stored> {
        let reader = lock(&self.0);
        let (array, ty) = (reader.array(name)?, reader.layout(name)?.ty);
        Ok(Stored {
            shape: array.shape().to_vec(),
            dtype: name_of(&ty),
            packed_bits: (ty.is_packed() || ty.bits().is_none()).then(|| ty.bits().unwrap_or(0)),
            is_column_major: array.order() == Order::ColumnMajor,
            bound: array.absolute_bound(),
            fills: array.fills(),
            nbytes: reader.entry(name)?.stored_len(),
        })
    }

    /// Decodes a box into `out`, which is on the host.
    fn read(&self, py: Python<'_>, name: &str, ranges: Ranges, out: &Tensor) -> Result<()> {
        host::run(py, |device| {
            // SAFETY: nothing else is borrowed.
            let out = unsafe { out.view_mut(None) }?;
            Ok(lock(&self.0).read_view(device, name, &region_of(ranges), out, interrupts())?)
        })
    }

    /// The bytes from `start` to `end` of an array of packed values.
    fn read_packed<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        start: usize,
        end: usize,
    ) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, end.saturating_sub(start), |bytes| {
            Ok(host::run(py, |device| {
                let (region, mut check) = (region_of(vec![(start, end)]), interrupts());
                Ok(lock(&self.0).read_bytes_with(device, name, &region, |at, run| {
                    bytes[at..][..run.len()].copy_from_slice(run);
                    check()
                })?)
            })?)
        })
    }
}

fn duplicate(file: &Bound<'_, PyAny>) -> Result<File> {
    let number: RawFd = file.call_method0("fileno")?.extract()?;
    // SAFETY: the caller's file is open, and cannot be closed while this thread has the GIL.
    Ok(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?.into())
}
