//! From trees in device memory to the jobs that decode them.
//!
//! A tree usually flattens into one [`Plan`]. What does not fit a plan becomes an earlier job that
//! writes to scratch, and is reported as a [`Fallback`]. Patches are packed by jobs of their own.

mod builder;
mod fallback;
mod fused;
mod plan;
mod scratch;
mod spread;
mod stage;
mod text;

use std::ops::Range;

pub use fallback::Fallback;
pub use fused::{FusedPlan, Fusion};
pub use plan::{Plan, Shape, StageShape, StepShape};
pub use scratch::HostJob;

pub(crate) use self::builder::LAST_TURN;
use self::builder::{Built, Jobs};
use super::{
    Buffer, Tree,
    wire::{PatchSet, Spans, TextTest, TokenTable},
};
use crate::{Error, Result, error::invalid};

/// A tree whose buffers are ranges of device addresses, none of which starts at 0 unless empty.
pub type DeviceTree = Tree<Range<u64>>;

/// The alignment that scratch must have.
pub const SCRATCH_ALIGNMENT: u64 = 256;

/// What one plan can hold. Tests lower these limits, so that little data exceeds them.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Rows in a plan's result.
    pub n_rows: u32,
    /// Rows in a dictionary or a table of runs.
    pub table_rows: u32,
    /// Patches in a set. Positions in a packed set are 32-bit numbers that count from its first
    /// byte.
    pub n_patches: u32,
    /// Shared memory for tables. The rest of the budget is for slots.
    pub table_bytes: u16,
}

impl Default for Limits {
    fn default() -> Self {
        Self { n_rows: u32::MAX, table_rows: u32::MAX, n_patches: 1 << 30, table_bytes: 32 << 10 }
    }
}

/// The jobs that decode some columns.
#[derive(Clone, Debug)]
pub struct Schedule {
    limits: Limits,
    scratch: Range<u64>,
    jobs: Vec<Job>,
    host_jobs: Vec<HostJob>,
    uploads: Vec<(u64, Vec<u8>)>,
}

/// Work for a kernel.
#[derive(Clone, Debug)]
pub struct Job {
    /// The caller's number for the column that needs it.
    pub column: usize,
    /// When it runs.
    pub turn: Turn,
    /// What it does.
    pub work: Work,
}

/// A job's place in the order. It depends only on jobs of lesser turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// The pass that it belongs to.
    pub pass: Pass,
    /// 0 for the job that writes a column, and less for those that it waits for.
    pub wave: i32,
}

/// How often a job runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Once for a set of buffers: packing patches, preparing the tables of text, and copying what
    /// is misaligned.
    Bind,
    /// For every decode.
    Decode,
}

/// What a job does.
#[derive(Clone, Debug)]
pub enum Work {
    /// Decodes rows.
    Decode(Plan),
    /// Fills in the offsets and indices of packed patches.
    PackPatches(PatchSet),
    /// Works out where the span of each chunk starts.
    SumSpans(Spans),
    /// Fills in the padded form of some tokens.
    PadTokens(TokenTable),
    /// Gives each of some strings a verdict.
    TestText(TextTest),
}

impl Schedule {
    /// An empty schedule whose scratch starts at the address `scratch`. The size of the scratch
    /// does not depend on that address, so a trial schedule with any address tells how much to
    /// allocate.
    pub fn new(scratch: u64, limits: Limits) -> Self {
        debug_assert!(scratch != 0 && scratch.is_multiple_of(SCRATCH_ALIGNMENT));
        let (jobs, host_jobs, uploads) = Default::default();
        Self { limits, scratch: scratch..scratch, jobs, host_jobs, uploads }
    }

    /// The schedule that `tree` would have if its buffers were aligned, with made-up addresses.
    pub fn preview<B: Buffer>(tree: &Tree<B>) -> Result<(Self, Vec<Fallback>)> {
        let mut addresses = MadeUpAddresses::default();
        let tree = tree.try_map(&mut |buffer| Ok::<_, Error>(addresses.take(buffer.byte_len())))?;
        let output = addresses.take(tree.decoded_bytes());
        let mut schedule = Self::new(addresses.take(0).start, Limits::default());
        let fallbacks = schedule.add(0, &tree, output)?;
        Ok((schedule, fallbacks))
    }

    /// Adds the jobs that decode `tree` to the start of `output`, and says which limits it met.
    /// After [`Fallback::Cpu`] there are no jobs, and the column is the caller's to decode.
    ///
    /// # Errors
    /// If the output is too short, or is not aligned for the column's type.
    pub fn add(
        &mut self,
        column: usize,
        tree: &DeviceTree,
        output: Range<u64>,
    ) -> Result<Vec<Fallback>> {
        let (needed, available) = (tree.decoded_bytes(), output.end.saturating_sub(output.start));
        if available < needed {
            return Err(invalid!(
                "column {column} decodes to {needed} bytes, but its output has {available}"
            ));
        }
        let (address, size) = (output.start, tree.ty().size());
        if needed > 0 && !address.is_multiple_of(size as u64) {
            return Err(invalid!(
                "column {column} has its output at {address:#x}, which is not aligned to {size} bytes"
            ));
        }
        let added = self.attempt(|schedule| {
            let mut jobs = Jobs::new(schedule, column);
            jobs.decode(tree, 0..tree.len(), address, LAST_TURN).map(|()| jobs.fallbacks)
        });
        Ok(added.unwrap_or_else(|why| vec![Fallback::Cpu { why }]))
    }

    /// The jobs, in no particular order.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// The scratch that the jobs use. Its content does not matter before the first of them.
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch.end - self.scratch.start
    }

    /// Takes back the jobs and the scratch of a `build` that fails.
    fn attempt<T>(&mut self, build: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        let (n_jobs, scratch) = (self.jobs.len(), self.scratch.clone());
        build(self).inspect_err(|_| {
            self.jobs.truncate(n_jobs);
            self.scratch = scratch;
        })
    }
}

/// Hands out ranges that start at round numbers, which are easy to tell apart in text.
#[derive(Debug, Default)]
pub struct MadeUpAddresses {
    last_end: u64,
}

impl MadeUpAddresses {
    /// The next range.
    pub fn take(&mut self, n_bytes: u64) -> Range<u64> {
        // Addresses wrap at 2⁶², so that even the largest buffer ends before 2⁶⁴.
        let start = (self.last_end % (1 << 62) + 1).next_multiple_of(1 << 20);
        self.last_end = start.saturating_add(n_bytes);
        start..self.last_end
    }
}
