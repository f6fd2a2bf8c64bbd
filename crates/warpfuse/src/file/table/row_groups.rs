//! Turns batches of any size into row groups that compress well and fit in memory.

use std::{mem, ops::Range};

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, SchemaRef};
use arrow_select::concat::concat_batches;
use warpfuse_plan::file::DictionaryUser;

use super::{
    compact::compact,
    dictionaries::{Current, NewPart, keyed_schema, split, take_new_parts},
};
use crate::{file::Result, table::new_batch};

/// The default rows of a group: few enough to skip most of a sorted table, and enough to pay for
/// its dictionaries.
pub(super) const USUAL_ROWS: usize = 1 << 17;
/// Unless the caller chose the rows of a group, batches are not joined beyond this many bytes.
const USUAL_LEN: u64 = 32 << 20;
/// A row group of more bytes is cut, so that it stays far below any sensible limit of a reader.
const MAX_LEN: u64 = 1 << 30;

/// A row group to write. Only one that brings values of dictionaries can be empty.
pub(super) struct RowGroup {
    /// Its columns, with keys in place of dictionaries.
    pub keys: RecordBatch,
    /// The values of dictionaries that no earlier row group had.
    pub new_parts: Vec<NewPart>,
    dictionaries: Vec<(DictionaryUser, ArrayRef)>,
}

impl RowGroup {
    pub fn len(&self) -> u64 {
        batch_len(&self.keys) + self.new_parts.iter().map(|part| raw_len(&part.values)).sum::<u64>()
    }

    /// The whole dictionary of each leaf of a column that has one.
    pub fn dictionaries_of(&self, column_idx: usize) -> impl Iterator<Item = &ArrayRef> {
        let n_before = self.dictionaries.partition_point(|(user, _)| user.column_idx < column_idx);
        let rest = self.dictionaries[n_before..].iter();
        rest.take_while(move |(user, _)| user.column_idx == column_idx).map(|(_, values)| values)
    }
}

/// Calls `write` with each row group of `batches`.
pub(super) fn for_each_row_group(
    batches: impl RecordBatchReader,
    chosen_rows: Option<usize>,
    mut write: impl FnMut(RowGroup) -> Result<()>,
) -> Result<()> {
    let (most_rows, enough_len) = chosen_rows.map_or((USUAL_ROWS, USUAL_LEN), |it| (it, MAX_LEN));
    let schema = batches.schema();
    let keyed = keyed_schema(&schema);
    let has = |is_wanted: fn(&DataType) -> bool| {
        keyed.flattened_fields().iter().any(|field| is_wanted(field.data_type()))
    };
    let has_views = has(|ty| matches!(ty, DataType::Utf8View | DataType::BinaryView));
    // Run-end encoded batches are not joined, since their rows could overflow the type of the ends.
    let may_join = !has(|ty| matches!(ty, DataType::RunEndEncoded(..)));
    let dictionaries = Current::all(&schema);
    let mut group =
        Gathered { schema: keyed, batches: Vec::new(), n_rows: 0, len: 0, dictionaries };

    for batch in batches {
        let batch = batch?;
        // A batch that does not fit the schema could be written, but never read.
        new_batch(schema.clone(), batch.columns().to_vec(), batch.num_rows())?;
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
        let (n_rows, mut start) = (batch.num_rows(), 0);
        loop {
            let len = (most_rows - group.n_rows).min(n_rows - start);
            group.push(if has_views || len < n_rows {
                compact(&batch.slice(start, len))?
            } else {
                batch.clone()
            });
            if group.n_rows == most_rows || group.len >= enough_len || !may_join {
                group.flush(&mut write)?;
            }
            start += len;
            if start == n_rows {
                break;
            }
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

    fn flush(&mut self, write: &mut impl FnMut(RowGroup) -> Result<()>) -> Result<()> {
        let joined = match &mem::take(&mut self.batches)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&self.schema, several)?,
        };
        (self.n_rows, self.len) = (0, 0);
        let Some(mut parts) = take_new_parts(&mut self.dictionaries, joined.num_rows()) else {
            return Ok(());
        };
        let measure = |batch: &RecordBatch| (batch.num_rows(), batch_len(batch));
        let slice = |batch: &RecordBatch, rows: Range<usize>| {
            Ok(compact(&batch.slice(rows.start, rows.len()))?)
        };
        cut(joined, &measure, &slice, &mut |keys| {
            let dictionaries = self.dictionaries.iter().filter_map(Current::values).collect();
            write(RowGroup { keys, new_parts: mem::take(&mut parts), dictionaries })
        })
    }
}

/// Halves `group` until each part has at most [`MAX_LEN`] bytes, or would hardly get smaller, and
/// gives the parts to `take` in order. `measure` gives a group's rows and bytes, and `slice` makes
/// a group of some of its rows.
pub(super) fn cut<G>(
    group: G,
    measure: &impl Fn(&G) -> (usize, u64),
    slice: &impl Fn(&G, Range<usize>) -> Result<G>,
    take: &mut impl FnMut(G) -> Result<()>,
) -> Result<()> {
    let (n_rows, len) = measure(&group);
    if len > MAX_LEN && n_rows > 1 {
        let halves = [slice(&group, 0..n_rows / 2)?, slice(&group, n_rows / 2..n_rows)?];
        // Strings that rows share stay in both halves, so cutting may not make them much smaller.
        if halves.iter().any(|half| measure(half).1 < len / 4 * 3) {
            drop(group);
            return halves.into_iter().try_for_each(|half| cut(half, measure, slice, take));
        }
    }
    take(group)
}

fn batch_len(batch: &RecordBatch) -> u64 {
    batch.columns().iter().map(|column| raw_len(column)).sum()
}

/// The bytes of an array's own rows, even if it is a slice of larger buffers.
pub(super) fn raw_len(column: &dyn Array) -> u64 {
    column.to_data().get_slice_memory_size().unwrap_or(0) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows in each part, if each row takes `row_len` bytes and all share `shared_len` more.
    fn parts(n_rows: usize, row_len: u64, shared_len: u64) -> Vec<usize> {
        let measure = |&n_rows: &usize| (n_rows, shared_len + n_rows as u64 * row_len);
        let mut parts = Vec::new();
        let mut take = |part| {
            parts.push(part);
            Ok(())
        };
        cut(n_rows, &measure, &|_, rows| Ok(rows.len()), &mut take).unwrap();
        parts
    }

    #[test]
    fn a_group_is_halved_only_while_that_helps() {
        assert_eq!(parts(4, MAX_LEN / 4, 0), [4]);
        assert_eq!(parts(9, MAX_LEN / 4, 0), [4, 2, 3]);
        assert_eq!(parts(2, 2 * MAX_LEN, 0), [1, 1]);
        assert_eq!(parts(8, 1, 2 * MAX_LEN), [8]);
    }
}
