//! Decodes several columns in host memory into Arrow arrays, on a device of the caller's choice.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use rayon::prelude::*;

use super::{Column, Tree, arrow::layout::Layout, block::Block};
use crate::{Device, Error, Result, error::invalid, threads};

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
        let layouts = columns.into_iter().map(|(column, data_type)| {
            Layout::new(&column.try_map(&mut |buffer| Ok::<_, Error>(buffer.as_ref()))?, data_type)
        });
        decode(self, &layouts.collect::<Result<Vec<_>>>()?)
    }
}

fn decode(device: &Device, layouts: &[Layout<&[u8]>]) -> Result<Vec<ArrayRef>> {
    let trees: Vec<_> = layouts.iter().map(Layout::trees).collect();
    let len = |&(tree, width): &(&Tree<_>, usize)| tree.len() as usize * width;
    let padded = |tree: &_| len(tree).next_multiple_of(ALIGNMENT);
    let mut block = Block::new(trees.iter().flatten().map(padded).fold(0, usize::saturating_add))?;
    let mut rest = block.bytes_mut();
    let places = trees.iter().flatten().map(|tree| {
        let place = rest.split_off_mut(..padded(tree)).expect("the block has room for every tree");
        (*tree, &mut place[..len(tree)])
    });
    let mut places: Vec<_> = places.collect();
    let jobs = places.iter_mut().map(|((tree, _), place)| {
        let spare = place.len() - tree.decoded_bytes() as usize;
        (*tree, &mut place[spare..])
    });
    device.decode_trees(&mut jobs.collect::<Vec<_>>())?;
    threads::install(|| {
        places.into_par_iter().for_each(|((_, width), place)| match width {
            16 => widen::<2>(place),
            32 => widen::<4>(place),
            _ => {}
        });
        Ok(())
    })?;

    let mut rest = block.into_buffer();
    let mut take = |tree: &_| {
        let rows = rest.slice_with_length(0, len(tree));
        rest.advance(padded(tree));
        rows
    };
    let buffers = Vec::from_iter(trees.iter().map(|all| Vec::from_iter(all.iter().map(&mut take))));
    threads::install(|| {
        let all = layouts.par_iter().zip(buffers);
        let arrays = all.map(|(layout, buffers)| layout.assemble(&mut buffers.into_iter()));
        arrays.map(|array| array.map_err(|error| invalid(error.to_string()))).collect()
    })
}

/// Spreads the `i64` values at the end of `place` over all of it, as integers of `WORDS` words.
fn widen<const WORDS: usize>(place: &mut [u8]) {
    const BATCH: usize = 512;
    let words: &mut [[u8; 8]] = place.as_chunks_mut().0;
    let (n_rows, mut batch) = (words.len() / WORDS, [[0; 8]; BATCH]);
    for first in (0..n_rows).step_by(BATCH) {
        // A batch is set aside before it is overwritten, and its wide form ends before the next
        // starts.
        let batch = &mut batch[..BATCH.min(n_rows - first)];
        batch.copy_from_slice(&words[(WORDS - 1) * n_rows + first..][..batch.len()]);
        for (wide, &low) in words.as_chunks_mut::<WORDS>().0[first..].iter_mut().zip(&*batch) {
            *wide = [(i64::from_le_bytes(low) >> 63).to_le_bytes(); WORDS];
            wide[0] = low;
        }
    }
}
