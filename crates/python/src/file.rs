//! The arrays of `.wf` files. Python opens those that it reads, so that its own errors name them.

use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::{prelude::*, types::PyBytes};
use warpfuse::file::{self, Entry, IfExists, Order, Output, Writer};
use warpfuse::{Device, Options, with_element};

use crate::dtype::Kind;
use crate::error::{Result, invalid};
use crate::frame::{Ranges, region_of};
use crate::host;
use crate::interrupt::Interrupts;
use crate::options::Request;
use crate::process::{Process, lock};
use crate::tensor::Tensor;

/// The attribute of an array of bytes that names the type they stand for.
const TYPE_KEY: &str = "warpfuse.type";

/// Writes named arrays to a file. Those on a GPU are downloaded, one at a time.
#[pyfunction]
pub fn write_file(
    py: Python<'_>,
    path: PathBuf,
    arrays: Vec<(String, Py<Tensor>, Request)>,
) -> Result<()> {
    file::check_name(&path)?;
    let output = py.detach(|| Output::create(&path, IfExists::Replace))?;
    let (process, mut writer) = (Process::current(py)?, Writer::new(output)?);
    for (name, tensor, request) in arrays {
        let (tensor, options) = (py.detach(|| tensor.get().on_host(process))?, request.options()?);
        host::run(py, |device| add(&mut writer, device, &name, &tensor, &options))?;
        py.check_signals()?;
    }
    py.detach(|| Ok(writer.finish()?.commit().map(drop)?))
}

/// Whether an array of a mapping is kept exactly, whatever the bound.
#[pyfunction]
pub fn stays_exact(values: &Tensor) -> bool {
    file::stays_exact(values.kind.dtype, &values.geometry.shape)
}

fn add(
    writer: &mut Writer<Output>,
    device: &Device,
    name: &str,
    tensor: &Tensor,
    options: &Options,
) -> Result<()> {
    let (shape, transposed) = (&tensor.geometry.shape, tensor.geometry.transposed());
    let (order, geometry) = if transposed.is_dense() && !tensor.geometry.is_dense() {
        (Order::ColumnMajor, &transposed)
    } else {
        (Order::RowMajor, &tensor.geometry)
    };
    let mut interrupts = Interrupts::new();
    let attributes = with_element!(tensor.kind.dtype, T => {
        let span = tensor.host_span::<T>()?;
        writer.write_array_with(device, name, shape, order, options, |first, run| {
            geometry.gather(span, first, run);
            Ok(interrupts.check()?)
        })
    })?;
    if let Some(foreign_name) = tensor.kind.foreign_name {
        attributes.insert(TYPE_KEY.into(), foreign_name.into());
    }
    Ok(())
}

/// A file whose directory has been checked.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct Reader(Mutex<file::Reader<File>>);

/// What a directory says of an array.
#[pyclass(frozen, get_all, module = "warpfuse._native")]
struct Stored {
    shape: Vec<usize>,
    dtype: &'static str,
    /// The file's name for a type whose values are not one byte each, or that is unknown. The
    /// shape and the type above are then those of its bytes.
    packed_type: Option<String>,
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
        let (entry, array) = (reader.entry(name)?, reader.array(name)?);
        let stored = Kind::of(array.dtype())?;
        let foreign_name = foreign_name(entry, stored);
        let foreign = foreign_name.as_deref().and_then(Kind::of_foreign);
        Ok(Stored {
            shape: array.shape().to_vec(),
            dtype: foreign.unwrap_or(stored).name,
            packed_type: foreign_name.filter(|_| foreign.is_none()),
            is_column_major: array.order() == Order::ColumnMajor,
            bound: array.absolute_bound(),
            fills: array.fills(),
            nbytes: entry.stored_len(),
        })
    }

    /// Decodes a box into the span of `out`, in the order that the file has.
    fn read(&self, py: Python<'_>, name: &str, ranges: Ranges, out: &Tensor) -> Result<()> {
        let (region, mut interrupts) = (region_of(ranges), Interrupts::new());
        host::run(py, |device| {
            with_element!(out.kind.dtype, T => {
                // SAFETY: nothing else is borrowed.
                let span = unsafe { out.host_span_mut::<T>() }?;
                let n_values = region.iter().try_fold(1, |n, range| range.len().checked_mul(n));
                if n_values != Some(span.len()) {
                    return Err(invalid("the output does not fit"));
                }
                Ok(lock(&self.0).read_region_with(device, name, &region, |first, run| {
                    span[first..][..run.len()].copy_from_slice(run);
                    Ok(interrupts.check()?)
                })?)
            })
        })
    }
}

/// The file's name for the type that an array's bytes stand for, if they stand for another.
fn foreign_name(entry: &Entry, stored: Kind) -> Option<String> {
    let name = entry.attributes.get(TYPE_KEY).filter(|_| stored == Kind::BYTE)?;
    Some(String::from_utf8_lossy(name).escape_debug().to_string())
}

fn duplicate(file: &Bound<'_, PyAny>) -> Result<File> {
    let number: RawFd = file.call_method0("fileno")?.extract()?;
    // SAFETY: the caller's file is open, and cannot be closed while this thread has the GIL.
    Ok(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?.into())
}
