//! Turns the segments of a row group into arrays.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use rayon::prelude::*;

use super::{damaged, ipc};
use crate::{
    Device,
    column::{Column, arrow},
    file::Result,
    threads,
};

/// One column of a row group, checked against its table.
pub(super) struct Part<'a> {
    segment: &'a [u8],
    data_type: &'a DataType,
    /// `None` for Arrow data.
    pub(super) column: Option<Column<&'a [u8]>>,
    /// The bytes that decoding takes.
    pub(super) decoding_len: u64,
}

impl<'a> Part<'a> {
    pub(super) fn parse(segment: &'a [u8], data_type: &'a DataType, n_rows: usize) -> Result<Self> {
        if ipc::is_column(segment) {
            let decoding_len = ipc::column_len(segment)?;
            return Ok(Self { segment, data_type, column: None, decoding_len });
        }
        let column = Column::from_frame(segment)?;
        arrow::check_type(&column, data_type).map_err(|error| damaged(error.to_string()))?;
        if column.len() != n_rows as u64 {
            return Err(damaged(format!("a column has {} rows, not {n_rows}", column.len())));
        }
        let widened = data_type.primitive_width().filter(|&width| width > 8).unwrap_or(0);
        let decoding_len = column.decoding_bytes().saturating_add((widened * n_rows) as u64);
        Ok(Self { segment, data_type, column: Some(column), decoding_len })
    }
}

/// Makes an array of each part. The trees of all are decoded together.
pub(super) fn decode(device: &Device, parts: &[Part<'_>]) -> Result<Vec<ArrayRef>> {
    let columns = parts.iter().filter_map(|part| Some((part.column.as_ref()?, part.data_type)));
    let mut decoded = device.decode_columns(columns)?.into_iter();
    let arrays: Vec<_> =
        parts.iter().map(|part| part.column.as_ref().and_then(|_| decoded.next())).collect();
    threads::install(|| {
        let all = arrays.into_par_iter().zip(parts);
        all.map(|(array, part)| array.map_or_else(|| ipc::read_column(part.segment), Ok)).collect()
    })
}
