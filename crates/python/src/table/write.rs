//! Streams Arrow data into a file.

use std::io::{self, Write};

use arrow_array::RecordBatchIterator;
use arrow_schema::ArrowError;
use pyo3::prelude::*;
use warpfuse::file::{TableOptions, Writer};

use crate::arrow::{guard, import::Imported};
use crate::error::{Error, Result};
use crate::file::Destination;
use crate::host;
use crate::interrupt::interrupts;

/// Writes a file that holds one table with no name, as the command line does.
#[pyfunction]
pub fn write_table(
    py: Python<'_>,
    destination: Destination,
    data: &Bound<'_, PyAny>,
    row_group_rows: Option<usize>,
    device: &str,
) -> Result<()> {
    let options =
        row_group_rows.into_iter().fold(TableOptions::new(), TableOptions::row_group_rows);
    let data = Imported::new(data)?;
    host::run_on(py, host::named(device)?, |device| {
        guard(|| destination.write_with(|sink| write(data, sink, &options.device(device))))
    })
}

fn write(data: Imported, sink: &mut dyn Write, options: &TableOptions) -> Result<()> {
    let (schema, batches) = data.into_batches()?;
    // The writer takes only Arrow's errors, which would lose a Python exception. So that is kept in
    // `failure`, and is returned in place of the writer's error.
    let (mut failure, mut check) = (None::<Error>, interrupts());
    let batches = batches.map(|batch| {
        batch.and_then(|batch| Ok(check(0).map(|()| batch)?)).map_err(|error| {
            failure = Some(error);
            ArrowError::CDataInterface(String::new())
        })
    });
    let mut writer = Writer::new(Interruptible { sink, check: interrupts() })?;
    let written = writer.write_table_with("", RecordBatchIterator::new(batches, schema), options);
    written.map_err(|error| failure.unwrap_or_else(|| error.into()))?;
    Ok(writer.finish().map(drop)?)
}

/// A sink that looks for Ctrl-C, since one batch can be a whole table.
struct Interruptible<'a, F> {
    sink: &'a mut dyn Write,
    check: F,
}

impl<F: FnMut(u64) -> io::Result<()>> Write for Interruptible<'_, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.check)(0)?;
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
