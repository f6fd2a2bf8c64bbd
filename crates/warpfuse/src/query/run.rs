//! Runs a query over row groups in host memory, a batch of them at a time, on either device.

use rayon::prelude::*;
use warpfuse_cpu::query::Partial;
use warpfuse_plan::memory;
use warpfuse_plan::query::{Program, RowGroup, Totals};

use super::Answer;
use crate::column::Column;
use crate::device::Work;
use crate::{CodecError, Device, Error, Result, cuda, threads};

/// Row groups are gathered until they would decode to this much, to keep a device busy.
const BATCH_LEN: u64 = 256 << 20;
/// Or until they are this many.
const BATCH_GROUPS: usize = 256;

/// Answers `program`. A row group that would take over `max_len` bytes to decode is an error.
pub(crate) fn run<B: AsRef<[u8]>, E: From<Error>>(
    device: &Device,
    program: &Program,
    groups: impl Iterator<Item = std::result::Result<RowGroup<B>, E>>,
    max_len: u64,
) -> std::result::Result<Answer, E> {
    let (mut totals, mut groups) = (Totals::new(program.form()), groups.fuse());
    let (mut selection, mut n_rows) = (program.form().has_selection.then(Vec::new), 0);
    loop {
        let (mut batch, mut batch_len) = (Vec::new(), 0u64);
        while batch_len <= BATCH_LEN.min(max_len)
            && batch.len() < BATCH_GROUPS
            && let Some(group) = groups.next().transpose()?
        {
            let lens = group.inputs().iter().map(Column::decoding_bytes);
            let len = lens.fold(group.n_rows().div_ceil(8), u64::saturating_add);
            CodecError::check_limit(len, max_len).map_err(Error::from)?;
            batch_len = batch_len.saturating_add(len);
            batch.push(group);
        }
        if batch.is_empty() {
            return Ok(Answer { selection, ..Answer::of(&totals)? });
        }
        for (group, partial) in batch.iter().zip(run_batch(device, program, &batch)?) {
            totals.merge(&partial.words);
            if let Some(selection) = &mut selection {
                append_bits(selection, n_rows, &partial.selection)?;
                n_rows += group.n_rows();
                selection.truncate(n_rows.div_ceil(8) as usize);
            }
        }
    }
}

/// What each row group adds to the answer.
fn run_batch(
    device: &Device,
    program: &Program,
    groups: &[RowGroup<impl AsRef<[u8]>>],
) -> Result<Vec<Partial>> {
    let groups = groups.iter().map(|group| group.try_map(&mut |buffer| Ok(buffer.as_ref())));
    let groups = groups.collect::<Result<Vec<_>>>()?;
    let trees = groups.iter().flat_map(RowGroup::inputs).flat_map(Column::trees);
    let n_bytes = trees.map(|tree| tree.decoded_bytes()).fold(0, u64::saturating_add);
    let on_gpu = |gpu: &cuda::Gpu| cuda::staging::run_query(gpu, program, &groups);
    let on_cpu =
        || groups.par_iter().map(|it| Ok(warpfuse_cpu::query::run(program, it)?)).collect();
    device.try_gpu(Work::on_columns(n_bytes), on_gpu)?.map_or_else(|| threads::install(on_cpu), Ok)
}

/// Appends `bitmap` after the first `n_bits` of `bytes`, which has only zeros after those.
fn append_bits(bytes: &mut Vec<u8>, n_bits: u64, bitmap: &[u8]) -> Result<()> {
    let at = (n_bits / 8) as usize;
    memory::resize(bytes, at + bitmap.len() + 1)?;
    for (at, &byte) in (at..).zip(bitmap) {
        let [low, high] = (u16::from(byte) << (n_bits % 8)).to_le_bytes();
        bytes[at] |= low;
        bytes[at + 1] = high;
    }
    Ok(())
}
