//! Tables on disk, as Parquet, Arrow IPC or Vortex files. Rows move a batch at a time, so a file may be
//! larger than memory.

mod dictionary;
mod footer;
pub mod parquet;

use std::{
    fs::File,
    io::{BufReader, BufWriter, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::{
    reader::{FileReader, StreamReader},
    writer::{DictionaryHandling, FileWriter, IpcWriteOptions, StreamWriter},
};
use arrow_schema::{ArrowError, SchemaRef};

use self::dictionary::Dictionaries;
pub use self::dictionary::Unmergeable;
use crate::{input::open_input, output::Output, vortex_file};

/// How a file holds its table, which its extension decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Parquet,
    Arrow,
    /// It also holds the tables that are [`Unmergeable`].
    ArrowStream,
    /// It is read, but never written.
    Vortex,
}

impl TableKind {
    /// The kind that `path` names, if it names a table.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "parquet" | "pq" => Some(Self::Parquet),
            "arrow" | "feather" => Some(Self::Arrow),
            "arrows" => Some(Self::ArrowStream),
            "vortex" => Some(Self::Vortex),
            _ => None,
        }
    }

    /// Opens the table at `path`.
    pub fn open(self, path: &Path) -> Result<Box<dyn RecordBatchReader>> {
        let batches = open_input(path).and_then(|(file, _)| match self {
            Self::Parquet => Ok(Box::new(parquet::read(file)?) as _),
            Self::Arrow | Self::ArrowStream => read_arrow(file),
            Self::Vortex => vortex_file::read(path),
        });
        batches.with_context(|| format!("cannot read {}", path.display()))
    }

    /// Writes `batches`, which have `schema`.
    pub fn write(
        self,
        output: &mut Output,
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        match self {
            Self::Parquet => parquet::write(output, schema, batches),
            Self::Arrow => write_arrow(output, &schema, batches),
            Self::ArrowStream => write_arrow_stream(output, &schema, batches),
            Self::Vortex => anyhow::bail!("warpfuse does not write Vortex files"),
        }
    }
}

/// Whether `path` names a Vortex file, which commands also take in place of a `.wf` file.
pub fn is_vortex(path: &Path) -> bool {
    TableKind::of(path) == Some(TableKind::Vortex)
}

/// Programs give the same extensions to Arrow's file format and to its stream format.
fn read_arrow(mut file: File) -> Result<Box<dyn RecordBatchReader>> {
    let mut magic = [0; 6];
    file.read_exact(&mut magic).context("it is too short for an Arrow IPC file")?;
    if &magic == b"ARROW1" {
        footer::check(&file)?;
    }
    file.rewind()?;
    let file = BufReader::new(file);
    Ok(match &magic {
        b"ARROW1" => Box::new(FileReader::try_new(file, None)?),
        [0xff, 0xff, 0xff, 0xff, ..] => Box::new(StreamReader::try_new(file, None)?),
        _ => anyhow::bail!("it does not start as an Arrow IPC file or stream does"),
    })
}

fn write_arrow(
    output: &mut Output,
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let options = IpcWriteOptions::default().with_dictionary_handling(DictionaryHandling::Delta);
    let mut writer = FileWriter::try_new_with_options(BufWriter::new(output), schema, options)?;
    let mut dictionaries = Dictionaries::default();
    let mut batches = batches.fuse();
    while let merged = dictionaries.next_batches(&mut batches)?
        && !merged.is_empty()
    {
        match merged.iter().try_for_each(|batch| writer.write(batch)) {
            // This is how the writer refuses a nested dictionary that has changed.
            Err(error @ ArrowError::InvalidArgumentError(_)) => Err(error).context(Unmergeable)?,
            written => written?,
        }
    }
    Ok(writer.finish()?)
}

fn write_arrow_stream(
    output: &mut Output,
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let mut writer = StreamWriter::try_new_buffered(output, schema)?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    writer.finish()?;
    Ok(writer.flush()?)
}
