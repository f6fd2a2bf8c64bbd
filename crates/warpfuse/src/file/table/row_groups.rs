//! Turns batches of any size into row groups that compress well and fit in memory.

use arrow_array::{Array, RecordBatch, RecordBatchOptions, RecordBatchReader};
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;

use super::compact::compact;
use crate::file::Result;

const MAX_ROWS: usize = 1 << 20;
/// Far below any sensible limit of a reader.
const MAX_LEN: u64 = 1 << 30;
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
    let types = || schema.flattened_fields().into_iter().map(|field| field.data_type());
    let may_join = !types().any(|ty| matches!(ty, DataType::Dictionary(..)));
    let has_views = types().any(|ty| matches!(ty, DataType::Utf8View | DataType::BinaryView));
    let mut flush = |parts: &mut Vec<RecordBatch>| {
        let joined = match &parts[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&schema, several)?,
        };
        parts.clear();
        cut(joined, &mut write)
    };

    let (mut parts, mut n_rows, mut len) = (Vec::new(), 0, 0);
    for batch in batches {
        let batch = batch?;
        // A batch that does not fit the schema could be written, but never read.
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &options)?;
        let batch = if has_views { compact(&batch)? } else { batch };
        n_rows += batch.num_rows();
        len += batch_len(&batch);
        parts.push(batch);
        if n_rows >= MIN_ROWS || len >= MIN_LEN || !may_join {
            flush(&mut parts)?;
            (n_rows, len) = (0, 0);
        }
    }
    flush(&mut parts)
}

/// Writes `batch` in parts of up to [`MAX_ROWS`] rows and, where cutting helps, [`MAX_LEN`] bytes.
fn cut(batch: RecordBatch, write: &mut impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
    let (n_rows, len) = (batch.num_rows(), batch_len(&batch));
    let part = |start, most: usize| compact(&batch.slice(start, most.min(n_rows - start)));
    if n_rows > MAX_ROWS {
        let mut starts = (0..n_rows).step_by(MAX_ROWS);
        return starts.try_for_each(|start| cut(part(start, MAX_ROWS)?, write));
    }
    if len > MAX_LEN && n_rows > 1 {
        let halves = [part(0, n_rows / 2)?, part(n_rows / 2, n_rows)?];
        // Both halves keep the whole of a dictionary.
        if halves.iter().any(|half| batch_len(half) < len / 4 * 3) {
            drop(batch);
            return halves.into_iter().try_for_each(|half| cut(half, write));
        }
    }
    if n_rows == 0 { Ok(()) } else { write(batch) }
}

fn batch_len(batch: &RecordBatch) -> u64 {
    batch.columns().iter().map(|column| raw_len(column)).sum()
}

/// The bytes of an array's own rows, even if it is a slice of larger buffers.
pub(super) fn raw_len(column: &dyn Array) -> u64 {
    column.to_data().get_slice_memory_size().unwrap_or(0) as u64
}
