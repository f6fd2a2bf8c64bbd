//! The arrays of `.wf` files. Python opens those that it reads, so that its own errors name them.

use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use warpfuse::file::{self, Entry, IfExists, Order, Output, Writer};
use warpfuse::{Device, Options, with_element};

use crate::dtype::Kind;
use crate::error::{Result, invalid};
use crate::frame::{Ranges, region_of};
use crate::host;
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
        host::run(py, tensor.nbytes(), |device| {
            add(&mut writer, device, &name, &tensor, &options)
        })?;
    }
    py.detach(|| Ok(writer.finish()?.commit().map(drop)?))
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
    let attributes = with_element!(tensor.kind.dtype, T => {
        let span = tensor.host_span::<T>()?;
        writer.write_array_with(device, name, shape, order, options, |first, run| {
            geometry.gather(span, first, run);
            Ok(())
        })
    })?;
    if tensor.kind == Kind::BOOL {
        attributes.insert(TYPE_KEY.into(), Kind::BOOL.name.into());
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
    is_column_major: bool,
    bound: f64,
    fill: Option<f64>,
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

    fn describe(&self, name: &str) -> Result<Stored> {
        let reader = lock(&self.0);
        let (entry, array) = (reader.entry(name)?, reader.array(name)?);
        Ok(Stored {
            shape: array.shape().to_vec(),
            dtype: kind_of(entry, Kind::of(array.dtype())?).name,
            is_column_major: array.order() == Order::ColumnMajor,
            bound: array.absolute_bound(),
            fill: array.fill(),
            nbytes: entry.stored_len(),
        })
    }

    /// Decodes a box into the span of `out`, in the order that the file has.
    fn read(&self, py: Python<'_>, name: &str, ranges: Ranges, out: &Tensor) -> Result<()> {
        let region = region_of(ranges);
        host::run(py, out.nbytes(), |device| {
            with_element!(out.kind.dtype, T => {
                // SAFETY: nothing else is borrowed.
                let span = unsafe { out.host_span_mut::<T>() }?;
                let n_values = region.iter().try_fold(1, |n, range| range.len().checked_mul(n));
                if n_values != Some(span.len()) {
                    return Err(invalid("the output does not fit"));
                }
                Ok(lock(&self.0).read_region_with(device, name, &region, |first, run| {
                    span[first..][..run.len()].copy_from_slice(run);
                    Ok(())
                })?)
            })
        })
    }
}

/// Bytes that stand for any other type stay bytes.
fn kind_of(entry: &Entry, stored: Kind) -> Kind {
    let stands_for = entry.attributes.get(TYPE_KEY).filter(|_| stored == Kind::BYTE);
    if stands_for.is_some_and(|name| name == Kind::BOOL.name.as_bytes()) {
        Kind::BOOL
    } else {
        stored
    }
}

fn duplicate(file: &Bound<'_, PyAny>) -> Result<File> {
    let number: RawFd = file.call_method0("fileno")?.extract()?;
    // SAFETY: the caller's file is open, and cannot be closed while this thread has the GIL.
    Ok(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?.into())
}
