//! Copies a slice of Arrow data out of the buffers that it shares with other rows. Otherwise those
//! rows' strings and list items would be measured and stored with it.

use std::sync::Arc;

use arrow_array::{cast::AsArray, types::ByteViewType, *};
use arrow_schema::{ArrowError, DataType, Field};
use arrow_select::take::take;

use crate::table::{map_leaves, new_batch};

/// The same rows, without the strings and the list items that none of them uses.
pub(super) fn compact(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns().iter().map(compact_column).collect::<Result<_, _>>()?;
    new_batch(batch.schema(), columns, batch.num_rows())
}

pub(super) fn compact_column(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let rows = match column.data_type().is_nested() {
        true => take(column, &UInt64Array::from_iter_values(0..column.len() as u64), None)?,
        false => column.clone(),
    };
    map_leaves(&Field::new("", rows.data_type().clone(), true).into(), &rows, |_, leaf| {
        Ok(match leaf.data_type() {
            DataType::Utf8View => drop_unused(leaf.as_string_view()),
            DataType::BinaryView => drop_unused(leaf.as_binary_view()),
            _ => leaf,
        })
    })
}

fn drop_unused<T: ByteViewType>(views: &GenericByteViewArray<T>) -> ArrayRef {
    let held: usize = views.data_buffers().iter().map(|buffer| buffer.len()).sum();
    // Where rows share their strings, a copy for each row could be far larger.
    Arc::new(if views.total_buffer_bytes_used() < held { views.gc() } else { views.clone() })
}
