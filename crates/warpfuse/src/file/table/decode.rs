//! Turns the segments of a row group into arrays.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use rayon::prelude::*;

use super::{block::Block, damaged, ipc};
use crate::{
    Device,
    column::{Column, Tree, arrow},
    file::Result,
};

/// Where each decoded tree starts, as Arrow recommends.
const ALIGNMENT: usize = 64;

/// One column of a row group, checked against its table.
pub(super) struct Part<'a> {
    segment: &'a [u8],
    data_type: &'a DataType,
    /// `None` for Arrow data.
    column: Option<Column<&'a [u8]>>,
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

    fn trees(&self) -> impl Iterator<Item = &Tree<&'a [u8]>> {
        self.column.iter().flat_map(Column::trees)
    }
}

/// Decodes the trees of all the parts together, and then makes an array of each part.
pub(super) fn decode(device: &Device, parts: &[Part<'_>]) -> Result<Vec<ArrayRef>> {
    let mut end = 0usize;
    let mut place = |tree: &Tree<_>| {
        let start = end.next_multiple_of(ALIGNMENT);
        end = start + tree.decoded_bytes() as usize;
        start..end
    };
    let places: Vec<Vec<Range<usize>>> =
        parts.iter().map(|part| part.trees().map(&mut place).collect()).collect();

    let mut block = Block::new(end.next_multiple_of(ALIGNMENT))?;
    let mut rest = block.bytes_mut();
    let jobs = parts.iter().flat_map(Part::trees).map(|tree| {
        let len = tree.decoded_bytes() as usize;
        let (front, back) = std::mem::take(&mut rest).split_at_mut(len.next_multiple_of(ALIGNMENT));
        rest = back;
        (tree, &mut front[..len])
    });
    device.decode_trees(&mut jobs.collect::<Vec<_>>())?;

    let block = block.into_buffer();
    let arrays = parts.par_iter().zip(places).map(|(part, places)| {
        let Some(column) = &part.column else { return ipc::read_column(part.segment) };
        let buffer = |place: &Range<usize>| block.slice_with_length(place.start, place.len());
        let (values, validity) = (buffer(&places[0]), places.get(1).map(buffer));
        Ok(arrow::assemble(column.len(), part.data_type, values, validity)?)
    });
    arrays.collect()
}
