//! The twin of the query kernels: it adds up the same totals, a chunk of rows at a time.

#![deny(clippy::wildcard_enum_match_arm)]

mod aggregates;
mod filter;
mod input;

use warpfuse_plan::Result;
use warpfuse_plan::query::{Accumulator, Fold, Program, RowGroup};

use self::aggregates::{add_exactly, add_floats, raise};
use self::input::Input;
use crate::{column::word::CHUNK, in_default_float_mode};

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
    in_default_float_mode(|| add_up(program, group))
}

fn add_up(program: &Program, group: &RowGroup<&[u8]>) -> Result<Partial> {
    let form = program.form();
    let feeds = form.inputs.iter().zip(program.feeds(group));
    let inputs = feeds.map(|(input, (feed, validity))| Input::open(input.ty(), feed, validity));
    let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
    let (mut words, mut selection) = (vec![0; form.n_words()], Vec::new());

    for first_row in (0..group.n_rows()).step_by(CHUNK) {
        let n_rows = (group.n_rows() - first_row).min(CHUNK as u64) as usize;
        inputs.iter_mut().for_each(|input| input.read(first_row / CHUNK as u64));
        let mut selected = filter::passing(&form.test, program, &inputs);
        selected[n_rows..].fill(false);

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
                Fold::ExactSum | Fold::HighSum => add_exactly(words, &operands, &rows),
            }
        }
        if form.has_selection {
            let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
            selection.extend(selected[..n_rows].chunks(8).map(byte));
        }
    }
    Ok(Partial { words, selection })
}
