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
/// The most row groups that are gathered, however small they are.
const BATCH_GROUPS: usize = 256;

/// The next row group of a query.
pub(crate) enum Portion<B> {
    Rows(RowGroup<B>),
    /// This many rows, which are not read because none of them can match.
    #[cfg_attr(not(feature = "arrow"), expect(dead_code, reason = "only tables have statistics"))]
    Skipped(u64),
}

/// Answers `program`. A row group that would take over `max_len` bytes to decode is an error.
pub(crate) fn run<B: AsRef<[u8]>, E: From<Error>>(
    device: &Device,
    program: &Program,
    portions: impl Iterator<Item = std::result::Result<Portion<B>, E>>,
    max_len: u64,
) -> std::result::Result<Answer, E> {
    let (mut totals, mut portions) = (Totals::new(program.form()), portions.fuse());
    let (mut selection, mut n_rows) = (program.form().has_selection.then(Vec::new), 0);
    loop {
        let (mut batch, mut first_rows, mut batch_len) = (Vec::new(), Vec::new(), 0u64);
        while batch_len <= BATCH_LEN.min(max_len)
            && batch.len() < BATCH_GROUPS
            && let Some(portion) = portions.next().transpose()?
        {
            let group = match portion {
                Portion::Rows(group) => group,
                Portion::Skipped(n_skipped) => {
                    n_rows += n_skipped;
                    continue;
                }
            };
            first_rows.push(n_rows);
            n_rows += group.n_rows();
            let lens = group.columns().iter().map(Column::decoding_bytes);
            let len = lens.fold(group.n_rows().div_ceil(8), u64::saturating_add);
            CodecError::check_limit(len, max_len).map_err(Error::from)?;
            batch_len = batch_len.saturating_add(len);
            batch.push(group);
        }
        if let Some(selection) = &mut selection {
            memory::resize(selection, n_rows.div_ceil(8) as usize).map_err(Error::from)?;
        }
        if batch.is_empty() {
            return Ok(Answer { selection, ..Answer::of(&totals)? });
        }
        for (first_row, partial) in first_rows.into_iter().zip(run_batch(device, program, &batch)?)
        {
            totals.merge(&partial.words);
            if let Some(selection) = &mut selection {
                set_bits(selection, first_row, &partial.selection);
            }
        }
    }
}

/// What each row group adds to the answer.
pub(crate) fn run_batch(
    device: &Device,
    program: &Program,
    groups: &[RowGroup<impl AsRef<[u8]>>],
) -> Result<Vec<Partial>> {
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    let groups = groups.iter().map(|group| group.try_map(&mut |buffer| Ok(buffer.as_ref())));
    let groups = groups.collect::<Result<Vec<_>>>()?;
    let trees = groups.iter().flat_map(RowGroup::columns).flat_map(Column::trees);
    let n_bytes = trees.map(|tree| tree.decoded_bytes()).fold(0, u64::saturating_add);
    let on_gpu = |gpu: &cuda::Gpu| cuda::staging::run_query(gpu, program, &groups);
    let on_cpu =
        || groups.par_iter().map(|it| Ok(warpfuse_cpu::query::run(program, it)?)).collect();
    device.try_gpu(Work::on_columns(n_bytes), on_gpu)?.map_or_else(|| threads::install(on_cpu), Ok)
}

/// Sets the bits of `bitmap` in `bytes`, from the bit `first` on.
fn set_bits(bytes: &mut [u8], first: u64, bitmap: &[u8]) {
    let mut carried = 0;
    for (place, &byte) in bytes[(first / 8) as usize..].iter_mut().zip(bitmap.iter().chain(&[0])) {
        let [low, high] = (u16::from(byte) << (first % 8)).to_le_bytes();
        *place |= low | carried;
        carried = high;
    }
}
