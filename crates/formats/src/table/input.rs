//! A table that is read once, from its first row to its last.

use std::{
    fs::File,
    io::{BufReader, Read, Seek, Write},
    path::Path,
};

use anyhow::{Result, ensure};
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, SchemaRef};
use warpfuse::file::{TableOptions, Writer};

use super::{Format, arrow, guard::guard, notes::Notes, parquet, vortex};

/// The batches of a table, and what its file says beside them.
pub struct Input {
    schema: SchemaRef,
    /// It is `None` after the end or an error.
    rows: Option<Box<dyn Rows>>,
    /// They are complete once every batch has been read.
    pub(super) notes: Notes,
}

/// The reader of one format.
pub(super) trait Rows {
    fn next_batch(&mut self, notes: &mut Notes) -> Result<Option<RecordBatch>>;
}

impl Input {
    /// Reads `file`, which is at `path`. Programs give the same extensions to both of Arrow's
    /// formats, so either is taken for the other. A batch that takes over `max_len` bytes is an
    /// error.
    pub fn open(format: Format, path: &Path, mut file: File, max_len: u64) -> Result<Self> {
        file.rewind()?;
        guard(|| match format {
            Format::Parquet => parquet::open(file, max_len),
            Format::Arrow | Format::ArrowStream => arrow::open(file, max_len),
            Format::Vortex => vortex::read(path),
        })
    }

    /// A function that opens a Parquet file in memory, without copying it.
    pub fn parquet_in_memory(file: Vec<u8>) -> impl Fn() -> Result<Self> {
        let source = parquet::in_memory(file);
        move || guard(|| parquet::open(source.clone(), u64::MAX))
    }

    /// A table from any other source.
    pub fn from_batches(
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>> + 'static,
    ) -> Self {
        Self::new(schema, batches, Notes::default())
    }

    pub(super) fn new(schema: SchemaRef, rows: impl Rows + 'static, notes: Notes) -> Self {
        Self { schema, rows: Some(Box::new(rows)), notes }
    }

    /// Its names, types and metadata.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Adds the table to a `.wf` file. What its own file says beyond an Arrow schema and batches
    /// becomes attributes of the entry.
    pub fn store(
        mut self,
        writer: &mut Writer<impl Write>,
        name: &str,
        options: &TableOptions,
    ) -> Result<()> {
        // The writer takes only Arrow's errors, which would lose the cause. So the real error is
        // kept in `failure`, and is returned in place of the writer's.
        let (schema, mut failure) = (self.schema.clone(), None);
        let mut hide =
            |error: anyhow::Error| ArrowError::ParseError(failure.insert(error).to_string());
        let batches = self.by_ref().map(|batch: Result<_>| batch.map_err(&mut hide));
        match guard(|| {
            Ok(writer.write_table_with(name, RecordBatchIterator::new(batches, schema), options)?)
        }) {
            Ok(attributes) => self.notes.add_to(attributes),
            Err(error) => Err(failure.unwrap_or(error)),
        }
    }
}

impl Iterator for Input {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut rows = self.rows.take()?;
        let batch = guard(|| rows.next_batch(&mut self.notes)).transpose()?;
        self.rows = batch.is_ok().then_some(rows);
        Some(batch)
    }
}

impl<I: Iterator<Item = Result<RecordBatch>>> Rows for I {
    fn next_batch(&mut self, _: &mut Notes) -> Result<Option<RecordBatch>> {
        self.next().transpose()
    }
}

/// Refuses files that were joined end to end, of which only the last footer would be read.
/// `unlisted` is the part that this footer does not account for, and `magic` starts and ends each
/// file.
pub(super) fn check_one_file(unlisted: impl Read, magic: &[u8]) -> Result<()> {
    let push = |bytes: u128, byte: u8| (bytes << 8 | u128::from(byte)) % (1 << (16 * magic.len()));
    let (seam, mut latest) = (magic.repeat(2).into_iter().fold(0, push), 0);
    for byte in BufReader::new(unlisted).bytes() {
        latest = push(latest, byte?);
        ensure!(latest != seam, "it is several files in a row; give each table its own file");
    }
    Ok(())
}

/// Why a file is refused whose schema or metadata has other bytes than text.
pub(super) const NOT_UTF8: &str = "a name or some metadata in it is not UTF-8, which Arrow's Rust \
    library cannot hold; write it again with that metadata as text, such as base64";
