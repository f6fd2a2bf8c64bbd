//! Reads the arrays of a `.wf` file. Python opens it, so that its own errors name the file.

use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::{Mutex, PoisonError};

use pyo3::{prelude::*, sync::MutexExt, types::PyBytes};
use warpfuse::file::{self, ArrayLayout, Attributes, Order, SharedFile, Wanted};

use crate::dtype::name_of;
use crate::error::Result;
use crate::file_object::FileObject;
use crate::frame::{Ranges, region_of};
use crate::host;
use crate::interrupt::interrupts;
use crate::process::Process;
use crate::tensor::{Tensor, turns};

/// A file whose directory has been checked.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct Reader {
    /// The usual reader. It keeps the pages that were read last, which the next small array may
    /// need.
    opened: Mutex<Opened>,
    /// A reader to clone when `opened` is locked, either by another thread or, in a forked child,
    /// for good. A file object has none, so its threads take turns.
    original: Option<file::Reader<SharedFile>>,
}

enum Opened {
    Descriptor(file::Reader<SharedFile>),
    Object(file::Reader<FileObject>),
}

/// Evaluates `body` with a reader that is this thread's alone, whichever its source is.
macro_rules! with_reader {
    ($file:expr, $py:expr, $reader:ident => $body:expr) => {
        $file.with_opened($py, |opened| match opened {
            Opened::Descriptor($reader) => $body,
            Opened::Object($reader) => $body,
        })
    };
}

/// What a directory says of an array.
#[pyclass(frozen, get_all, module = "warpfuse._native")]
struct Stored {
    shape: Vec<usize>,
    dtype: String,
    /// Set if the array is stored as plain bytes that are not one value each, or whose type is
    /// unknown. It is the bits of a value, or 0 for an unknown type. `shape` is then that of the
    /// bytes.
    packed_bits: Option<usize>,
    is_column_major: bool,
    bound: f64,
    pointwise: Option<f64>,
    fills: Vec<f64>,
    nbytes: u64,
}

#[pymethods]
impl Reader {
    /// Reads a file object, through its descriptor if `is_plain` says that it has the same bytes.
    #[new]
    fn new(py: Python<'_>, file: Bound<'_, PyAny>, is_plain: bool) -> Result<Self> {
        let plain = is_plain.then(|| duplicate(&file)).transpose()?;
        let original = py.detach(|| plain.map(file::Reader::open).transpose())?;
        let opened = match &original {
            Some(reader) => Opened::Descriptor(reader.clone()),
            None => Opened::Object(file::Reader::new(FileObject(file.unbind()))?),
        };
        Ok(Self { opened: Mutex::new(opened), original })
    }

    fn names(&self, py: Python<'_>) -> Vec<String> {
        with_reader!(self, py, it => it.entries().iter().map(|it| it.name.clone()).collect())
    }

    /// The names of the entries that are tables.
    fn table_names(&self, py: Python<'_>) -> Vec<String> {
        with_reader!(self, py, reader => {
            let tables = reader.entries().iter().filter(|it| it.as_table().is_some());
            tables.map(|it| it.name.clone()).collect()
        })
    }

    /// The attributes of the whole file.
    fn attributes(&self, py: Python<'_>) -> Attributes {
        with_reader!(self, py, reader => reader.attributes().clone())
    }

    fn describe(&self, py: Python<'_>, name: &str) -> Result<Stored> {
        with_reader!(self, py, reader => {
            let (array, ArrayLayout { ty, shape, .. }) = (reader.array(name)?, reader.layout(name)?);
            Ok(Stored {
                shape,
                dtype: name_of(&ty),
                packed_bits: (ty.is_packed() || ty.bits().is_none()).then(|| ty.bits().unwrap_or(0)),
                is_column_major: array.order() == Order::ColumnMajor,
                bound: array.absolute_bound(),
                pointwise: array.pointwise_bound(),
                fills: array.fills(),
                nbytes: reader.entry(name)?.stored_len(),
            })
        })
    }

    /// Decodes the box of each named array into the tensor beside it.
    fn read(&self, py: Python<'_>, boxes: Vec<(String, Ranges, Py<Tensor>)>) -> Result<()> {
        let process = Process::current(py)?;
        let boxes = Vec::from_iter(boxes.into_iter().map(|it| (it.0, region_of(&it.1), it.2)));
        with_reader!(self, py, reader => host::run(py, |device| {
            let read = turns(&boxes, |it| it.2.get()).into_iter().try_for_each(|boxes| {
                let places = boxes.iter().map(|it| it.2.get().place(process));
                let places = places.collect::<Result<Vec<_>>>()?;
                let views = boxes.iter().zip(&places).map(|((name, region, out), place)| {
                    // SAFETY: these tensors are apart, and nothing else is borrowed.
                    let out = unsafe { out.get().view_mut(place.as_ref()) }?;
                    Ok((Wanted { name, region: Some(region) }, out))
                });
                Ok(reader.read_views(device, views.collect::<Result<Vec<_>>>()?, interrupts())?)
            });
            process.trim_pools();
            read
        }))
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
            Ok(with_reader!(self, py, reader => host::run(py, |device| {
                let (region, mut check) = (region_of(&[(start, end)]), interrupts());
                let sink = |_, at: usize, run: &[u8]| {
                    bytes[at..][..run.len()].copy_from_slice(run);
                    check(0)
                };
                Ok(reader.read_bytes_with(device, &[Wanted { name, region: Some(&region) }], sink)?)
            }))?)
        })
    }
}

impl Reader {
    fn with_opened<R>(&self, py: Python<'_>, work: impl FnOnce(&mut Opened) -> R) -> R {
        if let Ok(mut opened) = self.opened.try_lock() {
            return work(&mut opened);
        }
        if let Some(original) = &self.original {
            return work(&mut Opened::Descriptor(original.clone()));
        }
        // The thread that is reading takes the GIL now and then, so this lets go of it while it
        // waits.
        work(&mut self.opened.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }
}

pub fn duplicate(file: &Bound<'_, PyAny>) -> Result<File> {
    let number: RawFd = file.call_method0("fileno")?.extract()?;
    // SAFETY: the caller's file is open, and cannot be closed while this thread has the GIL.
    Ok(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?.into())
}
