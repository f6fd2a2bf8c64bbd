//! Tables in Parquet, Arrow IPC and Vortex files.
//!
//! An [`Input`] is [stored](Input::store) in a `.wf` file, and [`write()`] gives it back. Other
//! programs then read the same values, types, categories and metadata as they did from the input.
//! What cannot be kept is an error. Rows move a batch at a time, so a file may be larger than
//! memory.

mod arrow;
mod compare;
mod dictionary;
mod guard;
mod input;
mod limits;
mod notes;
mod parquet;
mod vortex;

use std::{cell::Cell, io::Write, path::Path};

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use warpfuse::table::{Reading, Selection, Source};

pub use self::{
    compare::{Differences, compare},
    input::Input,
    parquet::write_parquet,
    vortex::open_vortex,
};

/// How a file holds its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Parquet, which is written with zstd.
    Parquet,
    /// Arrow's IPC file format, which has one dictionary for each field.
    Arrow,
    /// Arrow's IPC stream format, in which each batch may have its own dictionaries.
    ArrowStream,
    /// Vortex, which is read but never written.
    Vortex,
}

impl Format {
    /// The format that the extension of `path` names, if any.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "parquet" | "pq" => Some(Self::Parquet),
            "arrow" | "feather" => Some(Self::Arrow),
            "arrows" => Some(Self::ArrowStream),
            "vortex" => Some(Self::Vortex),
            _ => None,
        }
    }
}

/// Writes a selection of a table, and gives the number of its rows.
///
/// # Errors
/// If the table cannot be read or the sink fails. Also if the format cannot hold a type, a value or
/// some metadata; the error then names the column and a format that can.
pub fn write(
    format: Format,
    sink: impl Write + Send,
    table: &dyn Source,
    selection: &Selection,
    reading: Reading<'_>,
) -> Result<u64> {
    let mut notes = notes::Notes::of(table, reading.max_len)?;
    if !selection.has_all_rows() {
        // The metadata of the original's batches describes all their rows, and not a subset.
        notes.arrow.batches.clear();
    }
    let (columns, n_rows) = (&selection.positions(table.schema().fields().len()), &Cell::new(0));
    let export = Export { table, selection, columns, notes: &notes, reading, n_rows };
    guard::guard(|| match format {
        Format::Parquet => parquet::write(sink, export),
        Format::Arrow => arrow::write_file(sink, export),
        Format::ArrowStream => arrow::write_stream(sink, export),
        Format::Vortex => bail!("Vortex files are read, but not written"),
    })?;
    Ok(n_rows.get())
}

/// What is to be written of a table, and what its original file said of it.
#[derive(Clone, Copy)]
struct Export<'a> {
    table: &'a dyn Source,
    selection: &'a Selection,
    columns: &'a [usize],
    notes: &'a notes::Notes,
    reading: Reading<'a>,
    /// The rows that `batches` has given.
    n_rows: &'a Cell<u64>,
}

impl<'a> Export<'a> {
    fn batches(self) -> Result<impl Iterator<Item = warpfuse::Result<RecordBatch>> + 'a> {
        Ok(self.table.select(self.selection, self.reading)?.inspect(move |batch| {
            self.n_rows
                .update(|n_rows| n_rows + batch.as_ref().map_or(0, RecordBatch::num_rows) as u64);
        }))
    }
}
