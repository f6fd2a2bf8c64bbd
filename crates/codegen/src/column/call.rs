//! What to queue for a schedule, as data: the bytes that the kernels read, and the launches.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::bytes_of;
use warpfuse_plan::column::Code;
use warpfuse_plan::column::schedule::{Job, Pass, Plan, Schedule, Turn, Work};
use warpfuse_plan::column::wire::{MAX_WARPS, Sink};
use warpfuse_plan::{Error, Result};

use super::Kernel;

/// With fewer chunks than this, a shape gains less from its own kernel than a launch costs.
const WORTH_A_LAUNCH: u64 = 4096;
/// A launch of this many warps fills any GPU a few times over. Only beyond it do warps take more
/// than one chunk.
const ENOUGH_WARPS: u64 = 16_384;
/// The most CTAs for a job that is not a plan.
const MAX_JOB_CTAS: u64 = 1024;

/// Which kernels decode columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Executor {
    /// The interpreter at first, and a specialised kernel once it has been compiled in the
    /// background. Small columns of different shapes stay on the interpreter, to share a launch.
    #[default]
    Auto,
    /// The kernel that runs any plan. Nothing is compiled for a new tree.
    Interpreter,
    /// A kernel for each shape of plan, which is compiled before its first use.
    Specialised,
}

/// How chunks are shared out. None of it affects a result.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Warps in a CTA, at most [`MAX_WARPS`].
    pub n_warps: u32,
    /// The chunks that each warp takes, if that is not to be chosen for each plan.
    pub chunks_per_warp: Option<u32>,
}

impl Default for Geometry {
    fn default() -> Self {
        Self { n_warps: 4, chunks_per_warp: None }
    }
}

/// The launches of a schedule, in order.
#[derive(Clone, Debug, Default)]
pub struct Call {
    work: Vec<u8>,
    launches: Vec<Launch>,
}

/// One launch, of a column kernel or of a query kernel.
#[derive(Clone, Debug)]
pub struct Launch<K = Kernel> {
    /// The pass that it belongs to.
    pub pass: Pass,
    /// The best kernel for it.
    pub kernel: K,
    /// The columns of a schedule that it works for.
    pub columns: BTreeSet<usize>,
    /// CTAs in the launch.
    pub n_ctas: u32,
    /// Threads in a CTA.
    pub n_threads: u32,
    /// Dynamic shared memory for a CTA.
    pub shared_bytes: u32,
    work_at: u64,
    n_jobs: u32,
}

impl<K> Launch<K> {
    /// The kernel's arguments, given the device address of [`Call::work`].
    pub fn arguments(&self, work: u64) -> (u64, u32) {
        (work + self.work_at, self.n_jobs)
    }
}

impl Call {
    /// Gathers the jobs of each turn into as few launches as `executor` allows.
    pub fn new(schedule: &Schedule, executor: Executor, geometry: Geometry) -> Result<Self> {
        debug_assert!((1..=MAX_WARPS).contains(&geometry.n_warps.into()));
        let mut turns = BTreeMap::<Turn, BTreeMap<Kernel, Vec<&Job>>>::new();
        for job in schedule.jobs() {
            let is_general = job.turn.pass == Pass::Bind || executor == Executor::Interpreter;
            let kernel = match &job.work {
                Work::PackPatches(_) => Kernel::PackPatches,
                Work::SumSpans(_) => Kernel::SumSpans,
                Work::PadTokens(_) => Kernel::PadTokens,
                Work::TestText(_) => Kernel::TestText,
                Work::Decode(plan) if is_general => Kernel::interpreter(plan.sink()),
                Work::Decode(plan) => Kernel::Specialised(plan.shape()),
            };
            turns.entry(job.turn).or_default().entry(kernel).or_default().push(job);
        }

        let mut call = Self::default();
        for (turn, mut groups) in turns {
            if executor == Executor::Auto && turn.pass == Pass::Decode {
                merge_small_groups(&mut groups);
            }
            if executor != Executor::Specialised && turn.pass == Pass::Decode {
                set_bytes_apart(&mut groups);
            }
            for (kernel, jobs) in groups {
                let launch = match plans(&jobs).next() {
                    Some(_) => call.add_plans(kernel, &jobs, geometry)?,
                    None => call.add_jobs(kernel, &jobs, geometry.n_warps)?,
                };
                let columns = jobs.iter().map(|job| job.column).collect();
                call.launches.push(Launch { pass: turn.pass, columns, ..launch });
            }
        }
        Ok(call)
    }

    /// A call with no launches yet, whose work starts with these bytes.
    pub(super) fn with_work(start: &[u8]) -> Self {
        let mut call = Self { work: start.to_vec(), launches: Vec::new() };
        call.align_work();
        call
    }

    /// Pads the work, so that what is appended next starts on a 16-byte boundary.
    fn align_work(&mut self) {
        self.work.resize(self.work.len().next_multiple_of(16), 0);
    }

    /// Appends what the kernels' `Job` reads, for jobs that take one CTA each.
    pub(super) fn add_like_jobs<K>(
        &mut self,
        kernel: K,
        jobs: &[impl bytemuck::Pod],
        n_warps: u32,
    ) -> Result<Launch<K>> {
        let launch = self.start(kernel, jobs.len(), n_warps)?;
        self.work.extend(bytemuck::cast_slice::<_, u8>(jobs));
        self.align_work();
        Ok(Launch { n_ctas: launch.n_jobs, ..launch })
    }

    /// What the launches read, to be copied to a 16-byte boundary in device memory.
    pub fn work(&self) -> &[u8] {
        &self.work
    }

    /// The launches of both passes, in order.
    pub fn all_launches(&self) -> &[Launch] {
        &self.launches
    }

    /// The launches of one pass, in order.
    pub fn launches(&self, pass: Pass) -> impl Iterator<Item = &Launch> {
        self.launches.iter().filter(move |launch| launch.pass == pass)
    }

    /// Appends what the kernels' `Task` reads: each plan's first CTA, each plan's offset, and then
    /// the plans. `pack` appends one plan, and gives its CTAs and the shared memory of each.
    pub(crate) fn add_tasks<K, T>(
        &mut self,
        kernel: K,
        plans: &[T],
        n_warps: u32,
        pack: impl Fn(&T, &mut Vec<u8>) -> (u32, u32),
    ) -> Result<Launch<K>> {
        let (mut launch, n_plans) = (self.start(kernel, plans.len(), n_warps)?, plans.len());
        let (start, mut directory) = (self.work.len(), vec![0u32; 2 * n_plans]);
        self.work.resize(start + (8 * n_plans).next_multiple_of(16), 0);
        for (idx, plan) in plans.iter().enumerate() {
            directory[idx] = launch.n_ctas;
            directory[n_plans + idx] = narrow("bytes of plans", (self.work.len() - start) as u64)?;
            let (n_ctas, shared_bytes) = pack(plan, &mut self.work);
            launch.n_ctas = narrow("CTAs", u64::from(launch.n_ctas) + u64::from(n_ctas))?;
            launch.shared_bytes = launch.shared_bytes.max(shared_bytes);
        }
        self.work[start..][..8 * n_plans].copy_from_slice(bytemuck::cast_slice(&directory));
        Ok(launch)
    }

    fn add_plans(&mut self, kernel: Kernel, jobs: &[&Job], geometry: Geometry) -> Result<Launch> {
        let plans = Vec::from_iter(plans(jobs));
        let n_warps = geometry.n_warps.min(plans[0].sink().max_warps());
        let n_chunks: u64 = plans.iter().map(|plan| u64::from(plan.n_chunks())).sum();
        self.add_tasks(kernel, &plans, n_warps, |plan, work| {
            let chosen = || best_chunks_per_warp(plan).min(n_chunks / ENOUGH_WARPS).max(1) as u32;
            let chunks_per_warp = geometry.chunks_per_warp.unwrap_or_else(chosen);
            plan.pack(chunks_per_warp, work);
            (plan.n_chunks().div_ceil(chunks_per_warp * n_warps), plan.shared_bytes(n_warps))
        })
    }

    /// Appends what the kernels' `Job` reads: jobs of one sort that are not plans.
    fn add_jobs(&mut self, kernel: Kernel, jobs: &[&Job], n_warps: u32) -> Result<Launch> {
        let (launch, mut most_items) = (self.start(kernel, jobs.len(), n_warps)?, 1);
        for job in jobs {
            let (bytes, n_items) = match &job.work {
                Work::PackPatches(set) => (bytes_of(set), set.n_patches.max(set.n_chunks).into()),
                Work::SumSpans(spans) => (bytes_of(spans), 1),
                Work::PadTokens(table) => (bytes_of(table), table.n_tokens.into()),
                Work::TestText(test) => (bytes_of(test), test.strings.len),
                Work::Decode(_) => unreachable!("plans have launches of their own"),
            };
            self.work.extend(bytes);
            most_items = u64::max(most_items, n_items);
        }
        self.align_work();
        let ctas_per_job = most_items.div_ceil(launch.n_threads.into()).min(MAX_JOB_CTAS);
        Ok(Launch { n_ctas: narrow("CTAs", ctas_per_job * jobs.len() as u64)?, ..launch })
    }

    /// A launch with no CTAs yet, whose work is about to be appended.
    fn start<K>(&self, kernel: K, n_jobs: usize, n_warps: u32) -> Result<Launch<K>> {
        let (work_at, n_jobs) = (self.work.len() as u64, narrow("jobs", n_jobs as u64)?);
        let (pass, columns, n_threads) = (Pass::Decode, BTreeSet::new(), 32 * n_warps);
        Ok(Launch { pass, kernel, columns, n_ctas: 0, n_threads, shared_bytes: 0, work_at, n_jobs })
    }
}

/// Gives the shapes that are not worth a launch to the interpreter, if there are several.
fn merge_small_groups(groups: &mut BTreeMap<Kernel, Vec<&Job>>) {
    for interpreter in [Kernel::Interpreter, Kernel::TextInterpreter] {
        let is_due =
            |kernel: &Kernel, jobs: &[&Job]| kernel.stand_in() == interpreter && is_small(jobs);
        if groups.iter().filter(|(kernel, jobs)| is_due(kernel, jobs)).count() > 1 {
            let small = groups.extract_if(.., |kernel, jobs| is_due(kernel, jobs));
            let merged = small.flat_map(|(_, jobs)| jobs).collect();
            groups.insert(interpreter, merged);
        }
    }
}

/// Moves the plans that have only bytes from the general interpreter to the one for bytes, if they
/// are worth a launch of their own or no other plan is left.
fn set_bytes_apart(groups: &mut BTreeMap<Kernel, Vec<&Job>>) {
    let Some(jobs) = groups.get(&Kernel::Interpreter) else { return };
    let has_bytes = |job: &&Job| plans(&[job]).all(|plan| Kernel::is_all_bytes(&plan.shape()));
    let (bytes, others): (Vec<_>, Vec<_>) = jobs.iter().copied().partition(has_bytes);
    if others.is_empty() || !is_small(&bytes) {
        groups.extend([(Kernel::ByteInterpreter, bytes), (Kernel::Interpreter, others)]);
        groups.retain(|_, jobs| !jobs.is_empty());
    }
}

fn is_small(jobs: &[&Job]) -> bool {
    plans(jobs).map(|plan| u64::from(plan.n_chunks())).sum::<u64>() < WORTH_A_LAUNCH
}

/// A warp does some things once, however many chunks it takes: it decodes its part of the tables,
/// searches for its first run, and finds its plan. The last matters only if rows are single bytes.
fn best_chunks_per_warp(plan: &Plan) -> u64 {
    let mut steps = plan.stages().flat_map(|(_, steps)| steps);
    let searches = steps.any(|step| step.op.code() == Code::Runs);
    let yields_bytes = plan.sink() != Sink::Store
        || plan.stages().last().is_some_and(|(stage, _)| stage.size == 1);
    (4 * u64::from(plan.n_table_chunks())).max(if searches || yields_bytes { 4 } else { 1 })
}

fn plans<'a>(jobs: &[&'a Job]) -> impl Iterator<Item = &'a Plan> {
    jobs.iter().filter_map(|job| if let Work::Decode(plan) = &job.work { Some(plan) } else { None })
}

/// Checks that a count fits in 31 bits, which is CUDA's limit for the CTAs of a launch.
fn narrow(what: &str, count: u64) -> Result<u32> {
    let too_many = |_| Error::InvalidArgument(format!("{count} {what} are too many for a launch"));
    i32::try_from(count).map(i32::cast_unsigned).map_err(too_many)
}
