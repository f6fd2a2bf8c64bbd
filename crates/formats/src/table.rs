//! Tables in Parquet, Arrow IPC and Vortex files.
//!
//! An [`Input`] is [stored](Input::store) in a `.wf` file, and [`write()`] gives it back. Other
//! programs then read the same values, types, categories and metadata as they did from the input.
//! What cannot be kept is an error. Rows move a batch at a time, so a file may be larger than memory.

mod arrow;
mod compare;
mod dictionary;
mod guard;
mod input;
mod notes;
mod parquet;
mod vortex;

use std::{io::Write, path::Path};

use anyhow::{Result, bail};
use warpfuse::table::{Reading, Source};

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

/// Writes `columns` of a table, in that order.
///
/// # Errors
/// If the table cannot be read or the sink fails. Also if the format cannot hold a type, a value or
/// some metadata; the error then names the column and a format that can.
pub fn write(
    format: Format,
    sink: impl Write + Send,
    table: &mut dyn Source,
    columns: &[usize],
    reading: Reading<'_>,
) -> Result<()> {
    let notes = &notes::Notes::of(table)?;
    let export = Export { table, columns, notes, reading };
    guard::guard(|| match format {
        Format::Parquet => parquet::write(sink, export),
        Format::Arrow => arrow::write_file(sink, export),
        Format::ArrowStream => arrow::write_stream(sink, export),
        Format::Vortex => bail!("Vortex files are read, but not written"),
    })
}

/// The columns of a table that are to be written, and what their original file said of them.
struct Export<'a> {
    table: &'a mut dyn Source,
    columns: &'a [usize],
    notes: &'a notes::Notes,
    reading: Reading<'a>,
}
