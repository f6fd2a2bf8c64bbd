//! `.vortex` files, in a build that has the `vortex` feature. `without_vortex.rs` stands in for
//! this module in one that has not.

mod info;

use std::path::Path;

use anyhow::{Context, Result};
use arrow_array::{RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
pub use info::describe;
use serde_json::{Value, json};
use warpfuse::{
    Device,
    query::{Answer, Query},
};
use warpfuse_formats::table::{Batches, Reading, Stored};
use warpfuse_vortex::{Coverage, File};

use crate::{
    input::open_input,
    report::{Report, size_text},
    stored_table::StoredTable,
};

/// A file, and the coverage of all that has been read from it.
struct VortexTable {
    file: File,
    coverage: Coverage,
}

/// The table at `path`, to be decoded from its own buffers.
pub fn open(path: &Path) -> Result<Box<dyn StoredTable>> {
    Ok(Box::new(VortexTable { file: open_file(path)?, coverage: Coverage::default() }))
}

/// The table at `path`, as Vortex's own reader decodes it.
pub fn read(path: &Path) -> Result<Box<dyn RecordBatchReader>> {
    let file = File::open(path)?;
    let (schema, columns) = (file.schema().clone(), all_columns(&file));
    let batches = file.row_groups(&columns)?.map(move |rows| {
        file.read_by_vortex(rows, &columns).map_err(|e| ArrowError::ExternalError(e.into()))
    });
    Ok(Box::new(RecordBatchIterator::new(batches, schema)))
}

/// A column frame for each stored array that a tree can hold, with its buffers unchanged.
pub fn frames(path: &Path, report: &mut Report) -> Result<Vec<Vec<u8>>> {
    let (file, mut coverage, mut frames) = (open_file(path)?, Coverage::default(), Vec::new());
    for column_idx in all_columns(&file) {
        for rows in file.row_groups(&[column_idx])? {
            let mapped = file.map(rows, column_idx)?;
            coverage += &mapped.coverage;
            frames.extend(mapped.column.map(|column| column.to_frame()).transpose()?);
        }
    }
    add_coverage(&coverage, report);
    Ok(frames)
}

impl Stored for VortexTable {
    fn schema(&self) -> SchemaRef {
        self.file.schema().clone()
    }

    fn n_rows(&self) -> u64 {
        self.file.n_rows()
    }

    fn batches<'a>(
        &'a mut self,
        columns: &'a [usize],
        reading: Reading<'a>,
    ) -> Result<Batches<'a>> {
        let Reading { device, max_len } = reading;
        Ok(Box::new(self.file.row_groups(columns)?.map(move |rows| {
            let (batch, coverage) = self.file.read(device, rows, columns, max_len).map_err(bare)?;
            self.coverage += &coverage;
            Ok(batch)
        })))
    }

    fn keeps_metadata(&self) -> bool {
        false
    }
}

impl StoredTable for VortexTable {
    fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        let (answer, coverage) = self.file.query(device, query, max_len).map_err(bare)?;
        self.coverage += &coverage;
        Ok(answer)
    }

    fn account(&self, report: &mut Report) {
        add_coverage(&self.coverage, report);
    }
}

/// Unwraps an error of warpfuse's own, for the commands that tell those apart.
fn bare(error: warpfuse_vortex::Error) -> anyhow::Error {
    match error {
        warpfuse_vortex::Error::Warpfuse(error) => error.into(),
        other => other.into(),
    }
}

fn open_file(path: &Path) -> Result<File> {
    let file = open_input(path).and_then(|_| Ok(File::open(path)?));
    file.with_context(|| format!("cannot read {}", path.display()))
}

fn all_columns(file: &File) -> Vec<usize> {
    (0..file.schema().fields().len()).collect()
}

fn add_coverage(coverage: &Coverage, report: &mut Report) {
    report.extend(json!({ "coverage": coverage_json(coverage) }));
    let (mapped, unmapped) = (coverage.mapped_bytes, coverage.unmapped_bytes);
    // Rounded down, so that 100% means all.
    let percent = (coverage.share() * 1000.0).floor() / 10.0;
    report.line("mapped", format_args!("{percent:.1}% of {}", size_text(mapped + unmapped)));
    if !coverage.unmapped.is_empty() {
        report.line("by Vortex", unmapped_text(coverage));
    }
}

fn coverage_json(coverage: &Coverage) -> Value {
    json!({
        "mapped_bytes": coverage.mapped_bytes,
        "unmapped_bytes": coverage.unmapped_bytes,
        "unmapped": coverage.unmapped,
    })
}

fn unmapped_text(coverage: &Coverage) -> String {
    let names: Vec<_> = coverage.unmapped.iter().map(String::as_str).collect();
    format!("{} ({})", names.join(", "), size_text(coverage.unmapped_bytes))
}
