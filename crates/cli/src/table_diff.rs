//! Compares a stored table with its original.

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::Schema;
use serde_json::json;
use warpfuse::Device;

use crate::{report::Report, stored_table::StoredTable};

/// The values that did not come back.
#[derive(Default)]
pub struct Differences {
    count: u64,
    /// The row and the column of the first.
    first: Option<(u64, usize)>,
}

impl Differences {
    pub fn report(&self, schema: &Schema, report: &mut Report) {
        report.extend(json!({ "ok": self.count == 0, "violations": self.count }));
        report.line("violations", self.count);
        report.failure = self.first.map(|(row, column_idx)| {
            let (count, name) = (self.count, schema.field(column_idx).name());
            format!("{count} values differ; the first is in row {row} of {name:?}")
        });
    }

    /// Arrow compares floats by their bits, and ignores what lies under a null.
    fn add(&mut self, first_row: u64, expected: &RecordBatch, found: &RecordBatch) {
        for (column_idx, (a, b)) in expected.columns().iter().zip(found.columns()).enumerate() {
            if a == b {
                continue;
            }
            for row in (0..a.len()).filter(|&row| *a.slice(row, 1) != *b.slice(row, 1)) {
                let place = (first_row + row as u64, column_idx);
                self.first = Some(self.first.map_or(place, |first| first.min(place)));
                self.count += 1;
            }
        }
    }
}

/// Compares two tables, whose batches need not line up.
pub fn compare(
    mut original: impl RecordBatchReader,
    table: &mut dyn StoredTable,
    device: &Device,
    max_len: u64,
) -> Result<Differences> {
    let (schema, n_rows) = (table.schema(), table.n_rows());
    check_fields(&original.schema(), &schema)?;
    let has_metadata = !table.keeps_metadata() || original.schema().metadata() == schema.metadata();
    ensure!(has_metadata, "its metadata is not the original's");
    let columns: Vec<usize> = (0..schema.fields().len()).collect();
    let mut expected = RecordBatch::new_empty(original.schema());
    let (mut differences, mut row) = (Differences::default(), 0);
    for found in table.batches(device, &columns, max_len)? {
        let mut found = found?;
        while found.num_rows() > 0 {
            if expected.num_rows() == 0 {
                let ended = || format!("it has {n_rows} rows, but the original has {row}");
                expected = original.next().with_context(ended)??;
            }
            let len = expected.num_rows().min(found.num_rows());
            differences.add(row, &split_off(&mut expected, len), &split_off(&mut found, len));
            row += len as u64;
        }
    }
    row += expected.num_rows() as u64;
    for batch in original {
        row += batch?.num_rows() as u64;
    }
    ensure!(row == n_rows, "it has {n_rows} rows, but the original has {row}");
    Ok(differences)
}

fn split_off(batch: &mut RecordBatch, n_rows: usize) -> RecordBatch {
    let front = batch.slice(0, n_rows);
    *batch = batch.slice(n_rows, batch.num_rows() - n_rows);
    front
}

fn check_fields(expected: &Schema, found: &Schema) -> Result<()> {
    if let Some((a, b)) = expected.fields().iter().zip(found.fields()).find(|(a, b)| a != b) {
        bail!("it has {b} where the original has {a}");
    }
    let [a, b] = [expected, found].map(|schema| schema.fields().len());
    ensure!(a == b, "it has {b} columns, but the original has {a}");
    Ok(())
}
