//! A segment of a table: a column frame, or Arrow data where no trees hold the rows.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use super::{compact::compact_column, ipc};
use crate::column::{self, Column};
use crate::error::damaged;
use crate::file::Result;
use crate::table::{Bytes, Stored};

pub(super) fn write(array: &ArrayRef) -> Result<Vec<u8>> {
    // A struct can have more fields than a frame has room for.
    match column::from_arrow(array)?.and_then(|column| column.to_frame().ok()) {
        Some(frame) => Ok(frame),
        None => ipc::write_column(array),
    }
}

/// Encodes the values of a dictionary. Those that cannot grow, such as nested ones, are stored as
/// Arrow data, because trees would not keep a dictionary inside them as it is.
pub(super) fn write_values(values: &ArrayRef) -> Result<Vec<u8>> {
    let values = &compact_column(values)?;
    if super::dictionaries::can_grow(values.data_type()) {
        write(values)
    } else {
        ipc::write_column(values)
    }
}

/// Rows of `data_type`, of which a frame must have `n_rows` if that is given.
pub(super) fn read(segment: Bytes, data_type: &DataType, n_rows: Option<u64>) -> Result<Stored> {
    if ipc::is_column(segment.as_ref()) {
        let len = ipc::column_len(segment.as_ref())?;
        return Ok(Stored::other(data_type, len, move || ipc::read_column(segment.as_ref())));
    }
    let column = Column::from_frame(segment.as_ref())?;
    if let Some(n_rows) = n_rows.filter(|&n_rows| n_rows != column.len()) {
        return Err(damaged(format!("a column has {} rows, not {n_rows}", column.len())));
    }
    let column = column.try_map(&mut |buffer| Ok::<_, crate::Error>(segment.share(buffer)))?;
    Stored::trees(column, data_type).map_err(|error| damaged(error.to_string()))
}
