//! What to queue to encode columns, as data.

use std::collections::BTreeMap;

use bytemuck::{bytes_of, cast_slice};
use warpfuse_plan::Result;
use warpfuse_plan::column::encode::wire::{RUN_CHUNKS, Sampled, Stream};
use warpfuse_plan::column::encode::{EncodeSchedule, Floats, Shape};

use super::kernel::{EncodeKernel, N_WARPS, stash_bytes};
use crate::column::{Call, Launch};

/// A launch of this many warps fills any GPU a few times over. Only beyond it do warps take more
/// chunks.
const ENOUGH_WARPS: u64 = 8192;
/// A further stream, such as the positions of patches, seldom has all the rows that it could. It
/// gets warps for that maximum divided by this.
const FURTHER_SHARE: u64 = 4;

/// The launches of a schedule, in order. The part of its scratch that starts as zeros must be
/// cleared before them.
#[derive(Clone, Debug)]
pub struct EncodeCall {
    /// What the launches read, to be copied to the schedule's `streams_at`.
    pub work: Vec<u8>,
    /// Each takes the address of that work.
    pub launches: Vec<Launch<EncodeKernel>>,
}

impl EncodeCall {
    /// Gathers the streams of each level and shape into one launch.
    pub fn new(schedule: &EncodeSchedule) -> Result<Self> {
        let mut call = Builder {
            schedule,
            call: Call::with_work(cast_slice(&schedule.streams)),
            launches: Vec::new(),
        };
        let all = || schedule.planned.iter().enumerate();
        let with_dictionaries = || all().filter(|(_, it)| it.shape.dictionary.is_some());

        let surveyed =
            |shape: Shape| Shape { extremes: None, has_runs: false, has_patches: false, ..shape };
        call.add(
            with_dictionaries().map(|(idx, it)| (EncodeKernel::Survey(surveyed(it.shape)), idx)),
        )?;
        let hashed = all().filter(|(_, it)| it.shape.dictionary == Some(true));
        call.add(hashed.map(|(idx, _)| (EncodeKernel::Sort, idx)))?;
        call.add(with_dictionaries().map(|(idx, _)| (EncodeKernel::Rank, idx)))?;
        for level in 0..=all().map(|(_, it)| it.level).max().unwrap_or(0) {
            let here = || all().filter(|(_, it)| it.level == level);
            call.add(here().map(|(idx, it)| (EncodeKernel::Pack(it.shape), idx)))?;
            let has_further = here().filter(|&(idx, _)| schedule.streams[idx].lists != [0, 0]);
            call.add(has_further.map(|(idx, _)| (EncodeKernel::Collect, idx)))?;
        }
        if !schedule.frames.is_empty() {
            call.launches.push(call.call.add_like_jobs(
                EncodeKernel::Heads,
                &schedule.frames,
                1,
            )?);
        }
        call.add(all().map(|(idx, _)| (EncodeKernel::Gather, idx)))?;
        let splits = all().filter(|(_, it)| matches!(it.shape.floats, Some(Floats::Split { .. })));
        let of_rights = |shape| Shape { dictionary: None, code_size: 2, ..surveyed(shape) };
        call.add(splits.map(|(idx, it)| (EncodeKernel::Rights(of_rights(it.shape)), idx)))?;
        Ok(Self { work: call.call.work().to_vec(), launches: call.launches })
    }

    /// The most bytes of a schedule's work, wherever its scratch is.
    pub fn max_work_len(schedule: &EncodeSchedule) -> usize {
        // A stream is in at most seven launches. Each has a task for it, an entry in its directory,
        // and padding.
        let stream_len = size_of::<Stream>() + 7 * (16 + 8 + 8);
        schedule.streams.len() * stream_len + size_of_val(&schedule.frames[..]) + 32
    }
}

/// The work and the launch that copy some chunks, of which there is at least one.
pub fn sampling(chunks: &[Sampled]) -> Result<EncodeCall> {
    let mut call = Call::default();
    let launches = vec![call.add_like_jobs(EncodeKernel::Sample, chunks, N_WARPS)?];
    Ok(EncodeCall { work: call.work().to_vec(), launches })
}

struct Builder<'a> {
    schedule: &'a EncodeSchedule,
    call: Call,
    launches: Vec<Launch<EncodeKernel>>,
}

impl Builder<'_> {
    /// Adds a launch for each kernel, over the streams that have it.
    fn add(&mut self, streams: impl Iterator<Item = (EncodeKernel, usize)>) -> Result<()> {
        let (schedule, mut by_kernel) = (self.schedule, BTreeMap::<_, Vec<_>>::new());
        streams.for_each(|(kernel, idx)| by_kernel.entry(kernel).or_default().push(idx));
        for (kernel, streams) in by_kernel {
            let likely_chunks = |idx: usize| match schedule.planned[idx] {
                own if own.level == 0 => own.max_chunks,
                further => further.max_chunks.div_ceil(FURTHER_SHARE),
            };
            let n_chunks: u64 = streams.iter().copied().map(likely_chunks).sum();
            let launch = self.call.add_tasks(kernel, &streams, N_WARPS, |&idx, work| {
                let (lookup, likely) = (schedule.streams[idx].lookup, likely_chunks(idx));
                let n_packers = likely.div_ceil((n_chunks / ENOUGH_WARPS).clamp(1, 4));
                let (n_warps, shared_bytes) = match kernel {
                    EncodeKernel::Survey(_) if lookup.found == 0 => (
                        likely.div_ceil((2 * n_chunks / ENOUGH_WARPS).clamp(1, 32)),
                        N_WARPS * (lookup.len / 8 + 4),
                    ),
                    EncodeKernel::Rank if lookup.found == 0 => {
                        (u64::from(lookup.len).div_ceil(1024), 0)
                    }
                    EncodeKernel::Sort | EncodeKernel::Rank => {
                        (u64::from(lookup.limit).div_ceil(32), 0)
                    }
                    EncodeKernel::Survey(_) => (n_packers, 0),
                    EncodeKernel::Pack(shape) if shape.has_runs || shape.has_patches => {
                        (n_packers, stash_bytes(shape.code_size))
                    }
                    EncodeKernel::Pack(_) => (n_packers, 0),
                    EncodeKernel::Rights(shape) => (n_packers, stash_bytes(shape.size)),
                    EncodeKernel::Collect | EncodeKernel::Gather => {
                        (likely.div_ceil(RUN_CHUNKS), 0)
                    }
                    EncodeKernel::Deliver | EncodeKernel::Sample | EncodeKernel::Heads => {
                        unreachable!("they take no streams")
                    }
                };
                let n_ctas = n_warps.div_ceil(N_WARPS.into()).max(1);
                work.extend(bytes_of(&[schedule.address_of(idx), n_ctas]));
                (n_ctas as u32, shared_bytes)
            });
            self.launches.push(launch?);
        }
        Ok(())
    }
}
