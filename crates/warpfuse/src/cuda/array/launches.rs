//! One pass over many arrays, in one launch of each kernel for each spec.

use warpfuse_codegen::array::{Buffers, Job, Pass, scratch_len};
use warpfuse_cpu::in_default_float_mode;
use warpfuse_plan::{Layout, Tolerance};
use warpfuse_runtime::{ArrayCall, ArrayLauncher};

use super::prepared::{Memory, Operands};
use crate::cuda::{DeviceBuffer, DeviceSlice, Gpu, Status, StreamRef};
use crate::{Descriptor, Result, WarpFusionSpec};

/// An array and its frame's buffer.
pub(crate) struct Task {
    pub descriptor: Descriptor,
    pub tolerance: Tolerance,
    pub values: Memory,
    pub layout: Layout,
    pub frame: Memory,
}

#[derive(Debug)]
pub(crate) struct Launches {
    calls: Vec<ArrayCall>,
    /// A status for each task, and then their scratch.
    memory: DeviceBuffer<u8>,
    /// The position of each task's status in `memory`. Those of one spec lie together, so one fill
    /// clears them.
    status_idxs: Vec<usize>,
}

impl Task {
    /// The decoding of a frame. The kernel reads the bound from it.
    pub fn decoding(descriptor: Descriptor, frame: Memory, values: Memory, layout: Layout) -> Self {
        let tolerance = Tolerance::lossless(descriptor.spec().dtype());
        Self { descriptor, tolerance, values, layout, frame }
    }

    /// Whether they differ only in their addresses and their frames' buffers.
    fn is_like(&self, other: &Self) -> bool {
        (&self.descriptor, &self.layout, self.values.len)
            == (&other.descriptor, &other.layout, other.values.len)
            && in_default_float_mode(|| self.tolerance == other.tolerance)
    }

    fn operands(&self, scratch: u64) -> Operands<'_> {
        Operands { values: self.values, layout: &self.layout, frame: self.frame, scratch }
    }
}

impl Launches {
    /// Checks each view against its buffer, and compiles what is new. It may wait for the stream.
    pub fn new(gpu: &Gpu, pass: Pass, tasks: &[Task], stream: &StreamRef) -> Result<Self> {
        let scratch_len_of =
            |task: &Task| if pass == Pass::Decompress { 0 } else { scratch_len(&task.descriptor) };
        let statuses_len = tasks.len() * size_of::<Status>();
        let len = statuses_len + tasks.iter().map(scratch_len_of).sum::<usize>();
        let memory = gpu.pool().alloc::<u8>(stream, len)?.into_buffer();
        let (mut status_idx, mut scratch) = (0, memory.device_ptr() + statuses_len as u64);

        let (mut groups, mut status_idxs) = (Vec::new(), vec![0; tasks.len()]);
        for (spec, members) in by_spec(tasks) {
            let (mut jobs, mut needs_survey) = (Vec::with_capacity(members.len()), false);
            for alike in members.chunk_by(|&a, &b| tasks[a].is_like(&tasks[b])) {
                let first @ Task { descriptor, tolerance, .. } = &tasks[alike[0]];
                let (params, offset) = first.operands(0).params(pass, descriptor, tolerance)?;
                needs_survey |= tolerance.needs_survey();
                for &idx in alike {
                    let status = memory.device_ptr() + (status_idx * size_of::<Status>()) as u64;
                    let buffers = tasks[idx].operands(scratch).buffers(descriptor, offset);
                    jobs.push(Job::new(pass, descriptor, params, Buffers { status, ..buffers })?);
                    status_idxs[idx] = status_idx;
                    status_idx += 1;
                    scratch += scratch_len_of(first) as u64;
                }
            }
            groups.push((gpu.launcher(spec)?, pass.kernels(needs_survey), jobs));
        }
        ArrayLauncher::prepare_all(
            groups.iter().map(|(launcher, kernels, jobs)| (&**launcher, *kernels, jobs.len())),
        )?;
        let calls = groups
            .into_iter()
            .map(|(launcher, _, jobs)| Ok(launcher.bind(pass, jobs, gpu.pool(), stream)?));
        Ok(Self { calls: calls.collect::<Result<_>>()?, memory, status_idxs })
    }

    /// Runs a pass over `tasks` once, and gives what [`wait`](Self::wait) does.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    pub unsafe fn run(
        gpu: &Gpu,
        pass: Pass,
        tasks: &[Task],
        stream: &StreamRef,
    ) -> Result<Vec<Result<usize>>> {
        let mut launches = Self::new(gpu, pass, tasks, stream)?;
        // SAFETY: the caller vouches for the buffers, which a failure must not leave in use.
        unsafe { launches.enqueue(stream) }.inspect_err(|_| _ = stream.synchronize())?;
        launches.wait(stream)
    }

    /// Queues the pass. It does not wait, compile or allocate device memory.
    ///
    /// # Safety
    /// The stream must be free to use the tasks' buffers, as the guards of [`StreamRef::read`] and
    /// [`StreamRef::write`] make it.
    pub unsafe fn enqueue(&mut self, stream: &StreamRef) -> Result<()> {
        let _guard = stream.write(&mut self.memory)?;
        // SAFETY: `new` checked the views, and gave each task a status and enough scratch.
        Ok(self.calls.iter().try_for_each(|call| unsafe { call.enqueue(stream) })?)
    }

    /// Waits for the stream, and gives each task's frame length or what went wrong with it.
    pub fn wait(&self, stream: &StreamRef) -> Result<Vec<Result<usize>>> {
        let statuses = self.memory.slice(..self.status_idxs.len() * size_of::<Status>())?;
        let statuses = stream.download_vec(&statuses.cast::<Status>()?)?;
        Ok(self.status_idxs.iter().map(|&idx| statuses[idx].result()).collect())
    }
}

/// The numbers of the tasks that have each spec. There are few specs.
fn by_spec(tasks: &[Task]) -> Vec<(&WarpFusionSpec, Vec<usize>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for (idx, spec) in tasks.iter().map(|task| task.descriptor.spec()).enumerate() {
        match groups.iter_mut().find(|group| group.0 == spec) {
            Some(group) => group.1.push(idx),
            None => groups.push((spec, vec![idx])),
        }
    }
    groups
}
