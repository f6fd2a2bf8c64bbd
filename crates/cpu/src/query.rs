//! The twin of the query kernels: it adds up the same totals, a chunk of rows at a time.

#![deny(clippy::wildcard_enum_match_arm)]

mod aggregates;

use warpfuse_plan::Result;
use warpfuse_plan::column::{Column, Kind, Type};
use warpfuse_plan::query::{Accumulator, Fold, Program, RowGroup};

use self::aggregates::{add_exactly, add_floats, raise};
use crate::column::chunks::{Reader, open_resized};
use crate::column::decode::collect;
use crate::column::word::{CHUNK, Chunk};
use crate::simd::vectorised;

/// What a query makes of a row group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partial {
    /// Copies of the [totals](warpfuse_plan::query::totals).
    pub words: Vec<u64>,
    /// A bit for each row, if the program has a selection. The bits after the last row are zero.
    pub selection: Vec<u8>,
}

/// Runs `program` over one of its row groups.
///
/// # Errors
/// If a bitmap or a table of a tree does not fit in memory.
pub fn run(program: &Program, group: &RowGroup<&[u8]>) -> Result<Partial> {
    let form = program.form();
    let mut inputs = group.inputs().iter().map(Input::open).collect::<Result<Vec<_>>>()?;
    let (mut words, mut selection) = (vec![0; form.n_words()], Vec::new());

    for first_row in (0..group.n_rows()).step_by(CHUNK) {
        let n_rows = (group.n_rows() - first_row).min(CHUNK as u64) as usize;
        inputs.iter_mut().for_each(|input| input.read(first_row / CHUNK as u64));
        let mut selected = [false; CHUNK];
        selected[..n_rows].fill(program.ranges().is_some());
        for (&input, &range) in form.filters.iter().zip(program.ranges().unwrap_or_default()) {
            let Input { ty, rows, is_valid, .. } = &inputs[input];
            let ty = *ty;
            vectorised!(_ => for row in 0..CHUNK {
                selected[row] &= is_valid[row] & range.holds(ty, rows[row]);
            });
        }

        words[0] += selected.iter().filter(|&&is_selected| is_selected).count() as u64;
        for Accumulator { fold, operands, words: place } in &form.accumulators {
            let operands: Vec<_> = operands.iter().map(|&idx| &inputs[idx]).collect();
            let is_wanted = |&row: &usize| operands.iter().all(|input| input.is_valid[row]);
            let rows: Vec<_> = (0..n_rows).filter(|&row| selected[row]).filter(is_wanted).collect();
            words[place.start] += rows.len() as u64;
            let words = &mut words[place.clone()][1..];
            match fold {
                Fold::Min => raise(&mut words[0], operands[0], &rows, u64::MAX),
                Fold::Max => raise(&mut words[0], operands[0], &rows, 0),
                Fold::FloatSum => add_floats(words, &operands, &rows),
                Fold::ExactSum => add_exactly(words, &operands, &rows),
            }
        }
        if form.has_selection {
            let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
            selection.extend(selected[..n_rows].chunks(8).map(byte));
        }
    }
    Ok(Partial { words, selection })
}

/// A column, and its current chunk.
struct Input<'a> {
    ty: Type,
    reader: Reader<'a, u64>,
    validity: Option<Vec<u8>>,
    /// The values' bits, [widened](Type::widen).
    rows: Box<Chunk<u64>>,
    is_valid: [bool; CHUNK],
}

impl<'a> Input<'a> {
    fn open(column: &'a Column<&'a [u8]>) -> Result<Self> {
        let reader: Reader<u64> = match Kind::of(column) {
            Kind::Numbers(_) => open_resized(column.values())?,
            Kind::Booleans => {
                let bitmap = collect(column.values())?;
                Box::new(move |chunk_idx, rows| expand(&bitmap, chunk_idx, rows))
            }
        };
        let (ty, validity) = (column.values().ty(), column.validity().map(collect).transpose()?);
        Ok(Self { ty, reader, validity, rows: Box::new(Chunk::new()), is_valid: [true; CHUNK] })
    }

    fn read(&mut self, chunk_idx: u64) {
        (self.reader)(chunk_idx, &mut self.rows);
        if let Some(bitmap) = &self.validity {
            expand(bitmap, chunk_idx, &mut self.is_valid);
        }
    }
}

fn expand<T: From<bool>>(bitmap: &[u8], chunk_idx: u64, rows: &mut [T; CHUNK]) {
    let bytes = &bitmap[chunk_idx as usize * (CHUNK / 8)..];
    for (rows, byte) in rows.as_chunks_mut::<8>().0.iter_mut().zip(bytes) {
        *rows = std::array::from_fn(|bit| (byte >> bit & 1 == 1).into());
    }
}
