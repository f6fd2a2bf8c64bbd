//! Decodes several columns in host memory into Arrow arrays, on a device of the caller's choice.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use rayon::prelude::*;

use super::{Column, Tree, arrow, block::Block};
use crate::{Device, Error, Result};

/// Where each decoded tree starts, as Arrow recommends.
const ALIGNMENT: usize = 64;

impl Device {
    /// Decodes each column into an array of the type beside it, as [`to_arrow`](super::to_arrow)
    /// does. All the trees are decoded [together](Self::decode_trees), into one block of memory
    /// that is freed with the last of the arrays.
    ///
    /// # Errors
    /// As for [`to_arrow`](super::to_arrow), or if the device fails.
    pub fn decode_columns<'a, B: AsRef<[u8]> + 'a>(
        &self,
        columns: impl IntoIterator<Item = (&'a Column<B>, &'a DataType)>,
    ) -> Result<Vec<ArrayRef>> {
        let borrowed = columns.into_iter().map(|(column, data_type)| {
            arrow::check_type(column, data_type)?;
            Ok((column.try_map(&mut |buffer| Ok::<_, Error>(buffer.as_ref()))?, data_type))
        });
        decode(self, &borrowed.collect::<Result<Vec<_>>>()?)
    }
}

fn decode(device: &Device, columns: &[(Column<&[u8]>, &DataType)]) -> Result<Vec<ArrayRef>> {
    let mut end = 0usize;
    let mut place = |tree: &Tree<_>| {
        let (start, len) = (end, tree.decoded_bytes() as usize);
        end = start.saturating_add(len.next_multiple_of(ALIGNMENT));
        start..start.saturating_add(len)
    };
    let places: Vec<Vec<Range<usize>>> =
        columns.iter().map(|(column, _)| column.trees().map(&mut place).collect()).collect();

    let mut block = Block::new(end)?;
    let mut rest = block.bytes_mut();
    let jobs = columns.iter().flat_map(|(column, _)| column.trees()).map(|tree| {
        let len = tree.decoded_bytes() as usize;
        let (front, back) = std::mem::take(&mut rest).split_at_mut(len.next_multiple_of(ALIGNMENT));
        rest = back;
        (tree, &mut front[..len])
    });
    device.decode_trees(&mut jobs.collect::<Vec<_>>())?;

    let block = block.into_buffer();
    let arrays = columns.par_iter().zip(places).map(|((column, data_type), places)| {
        let buffer = |place: &Range<usize>| block.slice_with_length(place.start, place.len());
        arrow::assemble(column, data_type, places.iter().map(buffer).collect())
    });
    arrays.collect()
}
