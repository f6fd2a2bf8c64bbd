//! Frees a slice from the rows around it, which it would otherwise be measured and stored with.

use arrow_array::{
    Array, ArrayRef, GenericByteViewArray, RecordBatch, RecordBatchOptions, UInt64Array,
    make_array,
    types::{BinaryViewType, ByteViewType, StringViewType},
};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;

/// The same rows, without the strings and the list items that none of them uses.
pub(super) fn compact(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns().iter().map(compact_column).collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(batch.schema(), columns, &options)
}

pub(super) fn compact_column(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let data = if column.data_type().is_nested() {
        take(column, &UInt64Array::from_iter_values(0..column.len() as u64), None)?.to_data()
    } else {
        column.to_data()
    };
    Ok(make_array(compact_views(data)?))
}

fn compact_views(data: ArrayData) -> Result<ArrayData, ArrowError> {
    match data.data_type() {
        DataType::Utf8View => Ok(drop_unused::<StringViewType>(data.into())),
        DataType::BinaryView => Ok(drop_unused::<BinaryViewType>(data.into())),
        _ if data.child_data().is_empty() => Ok(data),
        _ => {
            let children = data.child_data().iter().cloned().map(compact_views);
            let children = children.collect::<Result<_, _>>()?;
            data.into_builder().child_data(children).build()
        }
    }
}

fn drop_unused<T: ByteViewType>(views: GenericByteViewArray<T>) -> ArrayData {
    let held: usize = views.data_buffers().iter().map(|buffer| buffer.len()).sum();
    // Where rows share their strings, a copy for each row could be far larger.
    if views.total_buffer_bytes_used() < held { views.gc().into() } else { views.into() }
}
