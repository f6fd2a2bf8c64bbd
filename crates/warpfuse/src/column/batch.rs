//! Decodes several columns in host memory into Arrow arrays, on a device of the caller's choice.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use rayon::prelude::*;

use super::{Column, Tree, arrow, block::Block};
use crate::{Device, Error, Result, threads};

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
    let trees = || columns.iter().flat_map(|(column, _)| column.trees());
    let padded = |tree: &Tree<_>| (tree.decoded_bytes() as usize).next_multiple_of(ALIGNMENT);
    let mut block = Block::new(trees().map(padded).fold(0, usize::saturating_add))?;
    let mut rest = block.bytes_mut();
    let jobs = trees().map(|tree| {
        let place = rest.split_off_mut(..padded(tree)).expect("the block has room for every tree");
        (tree, &mut place[..tree.decoded_bytes() as usize])
    });
    device.decode_trees(&mut jobs.collect::<Vec<_>>())?;

    let mut rest = block.into_buffer();
    let mut take = |tree: &Tree<_>| {
        let rows = rest.slice_with_length(0, tree.decoded_bytes() as usize);
        rest.advance(padded(tree));
        rows
    };
    let buffers = Vec::from_iter(columns.iter().map(|it| it.0.trees().map(&mut take).collect()));
    threads::install(|| {
        let all = columns.par_iter().zip(buffers);
        all.map(|(it, rows)| arrow::assemble(&it.0, it.1, rows)).collect()
    })
}
