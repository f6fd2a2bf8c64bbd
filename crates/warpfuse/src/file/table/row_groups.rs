//! Turns batches of any size into row groups that compress well and fit in memory.

use std::mem;

use arrow_array::{Array, RecordBatch, RecordBatchOptions, RecordBatchReader};
use arrow_schema::{DataType, SchemaRef};
use arrow_select::concat::concat_batches;

use super::{
    compact::compact,
    dictionaries::{Current, NewPart, keyed_schema, split, users},
};
use crate::file::Result;

const MAX_ROWS: usize = 1 << 20;
/// Far below any sensible limit of a reader.
const MAX_LEN: u64 = 1 << 30;
/// Batches are joined until they have this many rows, or [`MIN_LEN`] bytes.
const MIN_ROWS: usize = 1 << 16;
const MIN_LEN: u64 = 32 << 20;

/// Calls `write` with each row group of `batches`, which has keys in place of dictionaries, and
/// with the dictionary values that no earlier row group had. Only one that brings such values can
/// be empty.
pub(super) fn for_each_row_group(
    batches: impl RecordBatchReader,
    mut write: impl FnMut(RecordBatch, Vec<NewPart>) -> Result<()>,
) -> Result<()> {
    let schema = batches.schema();
    let keyed = keyed_schema(&schema);
    let has = |is_wanted: fn(&DataType) -> bool| {
        keyed.flattened_fields().iter().any(|field| is_wanted(field.data_type()))
    };
    let has_views = has(|ty| matches!(ty, DataType::Utf8View | DataType::BinaryView));
    // Joined runs could end past what the type of their ends can count.
    let may_join = !has(|ty| matches!(ty, DataType::RunEndEncoded(..)));
    let users = (0..schema.fields().len()).flat_map(|column_idx| users(&schema, column_idx));
    let dictionaries = users.map(Current::new).collect();
    let mut group =
        Gathered { schema: keyed, batches: Vec::new(), n_rows: 0, len: 0, dictionaries };

    for batch in batches {
        let batch = batch?;
        // A batch that does not fit the schema could be written, but never read.
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &options)?;
        let (batch, dictionaries) = split(&batch, &group.schema)?;
        let pairs = group.dictionaries.iter().zip(&dictionaries);
        let agreements: Vec<_> = pairs.map(|(known, values)| known.agrees_with(values)).collect();
        if agreements.contains(&false) {
            group.flush(&mut write)?;
        }
        for ((known, values), agrees) in
            group.dictionaries.iter_mut().zip(dictionaries).zip(agreements)
        {
            known.adopt(values, agrees);
        }
        group.push(if has_views { compact(&batch)? } else { batch });
        if group.is_full() || !may_join {
            group.flush(&mut write)?;
        }
    }
    group.flush(&mut write)
}

/// The batches of the next row group, and the dictionaries that they share.
struct Gathered {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    n_rows: usize,
    len: u64,
    dictionaries: Vec<Current>,
}

impl Gathered {
    fn push(&mut self, batch: RecordBatch) {
        self.n_rows += batch.num_rows();
        self.len += batch_len(&batch);
        self.batches.push(batch);
    }

    /// Whoever reads a row group decodes its dictionaries too, so its rows should outweigh them.
    fn is_full(&self) -> bool {
        let dictionaries = self.dictionaries.iter().filter_map(Current::values);
        let dictionary_len = dictionaries.map(|values| raw_len(values)).sum();
        self.len >= MIN_LEN || self.n_rows >= MIN_ROWS && self.len >= dictionary_len
    }

    fn flush(
        &mut self,
        write: &mut impl FnMut(RecordBatch, Vec<NewPart>) -> Result<()>,
    ) -> Result<()> {
        let joined = match &mem::take(&mut self.batches)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&self.schema, several)?,
        };
        (self.n_rows, self.len) = (0, 0);
        let mut parts: Vec<_> = self.dictionaries.iter().filter_map(Current::unstored).collect();
        if joined.num_rows() == 0 && parts.iter().all(|part| part.values.is_empty()) {
            return Ok(());
        }
        self.dictionaries.iter_mut().for_each(Current::mark_stored);
        cut(joined, &mut |group| write(group, mem::take(&mut parts)))
    }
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
        // Both halves keep the strings that their rows share.
        if halves.iter().any(|half| batch_len(half) < len / 4 * 3) {
            drop(batch);
            return halves.into_iter().try_for_each(|half| cut(half, write));
        }
    }
    write(batch)
}

fn batch_len(batch: &RecordBatch) -> u64 {
    batch.columns().iter().map(|column| raw_len(column)).sum()
}

/// The bytes of an array's own rows, even if it is a slice of larger buffers.
pub(super) fn raw_len(column: &dyn Array) -> u64 {
    column.to_data().get_slice_memory_size().unwrap_or(0) as u64
}
