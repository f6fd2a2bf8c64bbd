//! An open table, and the selections of it that other libraries stream.

use std::io::{self, Read, Seek};
use std::{sync::Arc, thread};

use arrow_schema::SchemaRef;
use pyo3::exceptions::{PyIndexError, PyKeyError, PyKeyboardInterrupt};
use pyo3::{ffi, prelude::*, pybacked::PyBackedBytes, types::PyCapsule};
use warpfuse::table::{self, Batches, Condition, Reading, Selection, Source};
use warpfuse::{Device, DeviceChoice, file};

use crate::arrow::export;
use crate::error::{Result, invalid};
use crate::file::duplicate;
use crate::file_object::FileObject;
use crate::host;
use crate::interrupt::interrupts;

type Shared = Arc<dyn Source + Send + Sync>;

/// A table whose directory and schema have been checked.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct Table {
    source: Shared,
    /// It is read through a file object's methods.
    needs_gil: bool,
}

/// The ends of a slice, or the bytes of indices that are int64.
#[derive(FromPyObject)]
enum Rows {
    Indices(PyBackedBytes),
    Slice(i64, i64),
}

#[pymethods]
impl Table {
    /// Reads a file object, through its descriptor if `is_plain` says that it has the same bytes.
    #[new]
    fn new(
        py: Python<'_>,
        file: Bound<'_, PyAny>,
        is_plain: bool,
        name: Option<&str>,
    ) -> Result<Self> {
        let source = if is_plain {
            let file = duplicate(&file)?;
            py.detach(|| table_of(file::Reader::open(file)?, name))?
        } else {
            table_of(file::Reader::new(FileObject(file.unbind()))?, name)?
        };
        Ok(Self { source, needs_gil: !is_plain })
    }

    #[getter]
    fn n_rows(&self) -> u64 {
        self.source.n_rows()
    }

    /// Checks a selection against the table, and reads none of it.
    fn select(
        &self,
        py: Python<'_>,
        columns: Option<Vec<String>>,
        rows: Option<Rows>,
        condition: Option<&str>,
        device: Option<&str>,
        max_len: u64,
    ) -> Result<Selected> {
        let choice = device.map_or_else(|| Ok(DeviceChoice::from_env()?), host::named)?;
        let (selection, schema) = host::run_on(py, choice, |device| {
            self.checked(columns, rows, condition, Reading { device, max_len })
        })?;
        let (source, needs_gil) = (self.source.clone(), self.needs_gil);
        let selected = Selected { source, needs_gil, selection, schema, choice, max_len };
        // The C interface cannot hold every name that a file can.
        selected.export_schema(py)?;
        Ok(selected)
    }
}

impl Table {
    fn checked(
        &self,
        columns: Option<Vec<String>>,
        rows: Option<Rows>,
        condition: Option<&str>,
        reading: Reading<'_>,
    ) -> Result<(Selection, SchemaRef)> {
        let (mut selection, n_rows) = (Selection::new(), self.source.n_rows());
        if let Some(names) = columns {
            selection = selection.columns(table::select(self.source.schema(), &names)?);
        }
        if let Some(text) = condition {
            selection = selection.matching(text.parse::<Condition>()?);
        }
        let check = |selection: &Selection| Batches::new(&*self.source, selection, reading);
        let schema = check(&selection)?.schema().clone();
        let selection = match rows {
            None => selection,
            Some(Rows::Slice(start, end)) => selection.slice(Some(start), Some(end), n_rows),
            Some(Rows::Indices(bytes)) => {
                let indices = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes);
                let selection = selection.signed_indices(indices, n_rows);
                // All else has passed, so a failure here is that of an index.
                let selection = selection.and_then(|it| check(&it).map(|_| it));
                selection.map_err(|error| PyIndexError::new_err(error.to_string()))?
            }
        };
        Ok((selection, schema))
    }
}

/// The table called `name`, or else the only one.
fn table_of<R: Read + Seek + Send + 'static>(
    reader: file::Reader<R>,
    name: Option<&str>,
) -> Result<Shared> {
    let tables = reader.entries().iter().filter(|entry| entry.as_table().is_some());
    let name = match (name, &Vec::from_iter(tables.map(|entry| &entry.name[..]))[..]) {
        (_, []) => return Err(invalid("the file holds no table; read arrays with warpfuse.load")),
        (Some(name), _) if reader.entry(name).is_err() => {
            return Err(PyKeyError::new_err(name.to_owned()).into());
        }
        (Some(name), _) | (None, &[name]) => name.to_owned(),
        (None, names) => {
            return Err(invalid(format!("the file has the tables {names:?}, so give a name")));
        }
    };
    Ok(Arc::new(reader.into_table(&name)?))
}

/// Some columns and rows of a table. Each of its streams starts at the first of them.
#[pyclass(frozen, module = "warpfuse._native")]
pub struct Selected {
    source: Shared,
    needs_gil: bool,
    selection: Selection,
    schema: SchemaRef,
    choice: DeviceChoice,
    max_len: u64,
}

#[pymethods]
impl Selected {
    fn names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    fn export_schema<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        export::schema(py, &self.schema)
    }

    fn export_stream<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        let mut batches = host::run_on(py, self.choice, |device: &Device| {
            let reading = Reading { device, max_len: self.max_len };
            Ok(Batches::new(self.source.clone(), &self.selection, reading)?)
        })?;
        let (needs_gil, caller, mut check) = (self.needs_gil, thread::current().id(), interrupts());
        export::stream(py, self.schema.clone(), move || {
            // A consumer's own threads must not ask for the GIL, which it may hold while it waits.
            if thread::current().id() == caller {
                check(0).map_err(interrupt_again)?;
            }
            let mut next = || batches.next().transpose();
            if !needs_gil {
                return next();
            }
            // The consumer may hold the GIL, which a thread that has its turn at the file needs.
            let batch = Python::try_attach(|py| py.detach(next));
            batch.unwrap_or_else(|| Err(io::Error::other("Python is shutting down").into()))
        })
    }
}

/// Only an error's text crosses the C interface, so a `KeyboardInterrupt` would be lost. This
/// signals Ctrl-C again, so that Python raises it once the consumer has returned.
fn interrupt_again(error: io::Error) -> io::Error {
    let raised = error.get_ref().and_then(|inner| inner.downcast_ref::<PyErr>());
    let is_ctrl_c =
        |raised: &PyErr| Python::try_attach(|py| raised.is_instance_of::<PyKeyboardInterrupt>(py));
    if raised.and_then(is_ctrl_c) != Some(true) {
        return error;
    }
    // SAFETY: this may be called from any thread, with or without the GIL.
    unsafe { ffi::PyErr_SetInterrupt() };
    // Formatting the exception itself would run Python's signal handler too early.
    io::Error::other("interrupted by Ctrl-C")
}
