//! Turns batches of any size into row groups that compress well and fit in memory.

use arrow_array::{Array, RecordBatch, RecordBatchOptions, RecordBatchReader};
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;

use crate::file::Result;

const MAX_ROWS: usize = 1 << 20;
/// Batches are joined until they have this many rows, or [`MIN_LEN`] bytes.
const MIN_ROWS: usize = 1 << 16;
const MIN_LEN: u64 = 32 << 20;

/// Calls `write` with each row group of `batches`. None is empty.
pub(super) fn for_each_row_group(
    batches: impl RecordBatchReader,
    mut write: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    let schema = batches.schema();
    // Joining two dictionaries would change their values and their order.
    let may_join = !(schema.flattened_fields().iter())
        .any(|field| matches!(field.data_type(), DataType::Dictionary(..)));
    let mut flush = |parts: &mut Vec<RecordBatch>| {
        let joined = match &parts[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&schema, several)?,
        };
        parts.clear();
        let n_rows = joined.num_rows();
        let mut starts = (0..n_rows).step_by(MAX_ROWS);
        starts.try_for_each(|start| write(joined.slice(start, MAX_ROWS.min(n_rows - start))))
    };

    let (mut parts, mut n_rows, mut len) = (Vec::new(), 0, 0);
    for batch in batches {
        let batch = batch?;
        // A batch that does not fit the schema could be written, but never read.
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &options)?;
        n_rows += batch.num_rows();
        len += batch.columns().iter().map(|column| raw_len(column)).sum::<u64>();
        parts.push(batch);
        if n_rows >= MIN_ROWS || len >= MIN_LEN || !may_join {
            flush(&mut parts)?;
            (n_rows, len) = (0, 0);
        }
    }
    flush(&mut parts)
}

/// The bytes of an array's own rows, even if it is a slice of larger buffers.
pub(super) fn raw_len(column: &dyn Array) -> u64 {
    column.to_data().get_slice_memory_size().unwrap_or(0) as u64
}
