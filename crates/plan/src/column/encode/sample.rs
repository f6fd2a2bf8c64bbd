//! Where a GPU puts the samples of some columns, so that one download brings them all.

use super::wire::{Input, Sampled};
use super::{SAMPLE_CHUNKS, sampled_chunks};
use crate::column::{CHUNK_ROWS, LINE_BYTES, Type};

/// The sampled chunks of some columns, one after another.
#[derive(Debug, Default)]
pub struct SampleLayout {
    /// The chunks of each column, whose outputs count from 0.
    columns: Vec<Vec<Sampled>>,
    n_bytes: u64,
}

impl SampleLayout {
    /// The most bytes of one column's copies.
    pub const MAX_COLUMN_BYTES: usize = (SAMPLE_CHUNKS * (8 * CHUNK_ROWS + LINE_BYTES)) as usize;

    /// Takes the type of each column's numbers, or `None` for booleans, and its rows.
    pub fn new(columns: impl IntoIterator<Item = (Option<Type>, Input)>) -> Self {
        let mut layout = Self::default();
        for (ty, input) in columns {
            let size = ty.map_or(0, Type::size) as u32;
            let chunks = sampled_chunks(input.n_rows.into()).into_iter().map(|chunk| {
                let output = layout.n_bytes;
                layout.n_bytes += values_len(size, CHUNK_ROWS) + LINE_BYTES;
                Sampled { input, output, chunk: chunk as u32, size }
            });
            let chunks = chunks.collect();
            layout.columns.push(chunks);
        }
        layout
    }

    /// The bytes of all the copies.
    pub fn n_bytes(&self) -> usize {
        self.n_bytes as usize
    }

    /// Every chunk, with its copy placed from `address` on.
    pub fn chunks(&self, address: u64) -> Vec<Sampled> {
        self.columns
            .iter()
            .flatten()
            .map(|&chunk| Sampled { output: address + chunk.output, ..chunk })
            .collect()
    }

    /// The values and the validity of one column's sample, given all the copies.
    pub fn split(&self, column_idx: usize, copies: &[u8]) -> [Vec<u8>; 2] {
        let (mut values, mut validity) = (Vec::new(), Vec::new());
        for &Sampled { input, output, chunk, size } in &self.columns[column_idx] {
            let n_rows = CHUNK_ROWS.min(u64::from(input.n_rows) - u64::from(chunk) * CHUNK_ROWS);
            let (copy, bitmap) =
                copies[output as usize..].split_at(values_len(size, CHUNK_ROWS) as usize);
            values.extend(&copy[..values_len(size, n_rows) as usize]);
            validity.extend(&bitmap[..n_rows.div_ceil(8) as usize]);
        }
        [values, validity]
    }
}

fn values_len(size: u32, n_rows: u64) -> u64 {
    if size == 0 { n_rows.div_ceil(8) } else { n_rows * u64::from(size) }
}
