//! The launches of a schedule, with the plans and the scratch that they use.
//!
//! They are all that a batch of columns needs. For a query or an inline decoder, they run before
//! the kernel that decodes in registers.

use std::collections::HashSet;
use std::ops::Range;
use std::ptr;

use warpfuse_codegen::column::{Call, Executor, Kernel, Launch};
use warpfuse_plan::column::schedule::{HostJob, Pass, SCRATCH_ALIGNMENT, Schedule};
use warpfuse_runtime::ColumnLauncher;

use crate::cuda::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Function, Gpu, StreamRef,
};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Prelude<'a> {
    /// One of the trees' buffers for each allocation that they lie in. Reading it tells that
    /// allocation's owner of the use.
    owners: Vec<DeviceView<'a, u8>>,
    pub call: Call,
    /// One for each launch of the call.
    functions: Vec<Function>,
    /// The launches for which the interpreter stands in, while their own kernels are compiled.
    pub stand_ins: Vec<usize>,
    /// The call's *work*, which is the packed plans that its launches read.
    work: DeviceBuffer<u8>,
    scratch: DeviceBuffer<u8>,
}

impl<'a> Prelude<'a> {
    /// Calls `plan` with a made-up address of scratch to learn its size, and then with the real
    /// one.
    ///
    /// # Safety
    ///
    /// The schedule and the call that `plan` gives must be as [`new`](Self::new) requires.
    pub unsafe fn with_scratch<T>(
        gpu: &Gpu,
        buffers: Vec<DeviceView<'a, u8>>,
        stream: &StreamRef<'_>,
        plan: impl Fn(u64) -> Result<(Schedule, Call, T)>,
    ) -> Result<(Self, T)> {
        let n_bytes = plan(SCRATCH_ALIGNMENT)?.0.scratch_bytes();
        let scratch = gpu.pool().alloc(stream, n_bytes as usize)?.into_buffer();
        let (schedule, call, rest) = plan(scratch.device_ptr().max(SCRATCH_ALIGNMENT))?;
        let executor = Executor::Interpreter;
        // SAFETY: the schedule is the one for this scratch, and the caller vouches for the rest.
        Ok((unsafe { Self::new(gpu, buffers, &schedule, scratch, call, executor, stream) }?, rest))
    }

    /// Uploads the call's work, and queues its bind pass. Waits for the stream. Under
    /// [`Executor::Auto`], it does not wait for a specialised kernel to compile.
    ///
    /// # Safety
    ///
    /// `call` must be that of `schedule`, which was planned for `scratch` and for trees over
    /// `buffers`. Whoever queues the decode pass must hold any other memory that the schedule
    /// writes.
    pub unsafe fn new(
        gpu: &Gpu,
        buffers: Vec<DeviceView<'a, u8>>,
        schedule: &Schedule,
        scratch: DeviceBuffer<u8>,
        call: Call,
        executor: Executor,
        stream: &StreamRef<'_>,
    ) -> Result<Self> {
        // The buffers of a table are often views of one allocation, whose owner is told once.
        let mut seen = HashSet::new();
        let owners = buffers.iter().filter(|&it| seen.insert(it.tracker().map(ptr::from_ref)));
        let owners = owners.copied().collect();
        let (launcher, mut kernels, mut stand_ins) =
            (gpu.column_launcher(), Vec::new(), Vec::new());
        for (idx, Launch { kernel, .. }) in call.all_launches().iter().enumerate() {
            let is_pending = executor == Executor::Auto
                && matches!(kernel, Kernel::Specialised(_))
                && launcher.poll(kernel)?.is_none();
            stand_ins.extend(is_pending.then_some(idx));
            kernels.push(if is_pending { kernel.stand_in() } else { kernel.clone() });
        }
        let functions = launcher.load_all(&kernels)?;
        let mut work = gpu.pool().alloc(stream, call.work().len())?;
        stream.upload(call.work(), &mut work)?;
        let work = work.into_buffer();
        let mut prelude = Self { owners, call, functions, stand_ins, work, scratch };
        for (address, bytes) in schedule.uploads() {
            stream.upload(
                bytes,
                &mut prelude.scratch_mut(&(*address..address + bytes.len() as u64)),
            )?;
        }
        prelude.with_memory(stream, |_, _, _| {
            // SAFETY: the job is the schedule's, whose memory has been made ready for the stream.
            schedule.host_jobs().iter().try_for_each(|job| unsafe { decode_on_cpu(job, stream) })
        })?;
        prelude.enqueue(Pass::Bind, stream, |_| Ok(()))?;
        Ok(prelude)
    }

    /// Queues the launches of `pass`, and then calls `queue` with the address of the work.
    /// What that queues may read the trees' buffers and the work, and may write the scratch.
    pub fn enqueue(
        &mut self,
        pass: Pass,
        stream: &StreamRef<'_>,
        queue: impl FnOnce(u64) -> Result<()>,
    ) -> Result<()> {
        self.with_memory(stream, |call, functions, work| {
            let launches = call.all_launches().iter().zip(functions);
            for (launch, function) in launches.filter(|(launch, _)| launch.pass == pass) {
                // SAFETY: the function is the launch's or its stand-in, and the caller of `new`
                // vouched for the rest. `new` queued the bind pass as a write to the scratch, so
                // any other stream waits for that pass when it takes the scratch's guard.
                unsafe { ColumnLauncher::enqueue(function, launch, work, stream) }?;
            }
            queue(work)
        })
    }

    /// Calls `queue` while the stream may read the trees' buffers and the work, and write the
    /// scratch.
    fn with_memory(
        &mut self,
        stream: &StreamRef<'_>,
        queue: impl FnOnce(&Call, &[Function], u64) -> Result<()>,
    ) -> Result<()> {
        let _current = stream.context().enter()?;
        let reads = self.owners.iter().map(|buffer| Ok(stream.read(buffer)?));
        let _reads = reads.collect::<Result<Vec<_>>>()?;
        let (_scratch, work) = (stream.write(&mut self.scratch)?, stream.read(&self.work)?);
        queue(&self.call, &self.functions, work.device_ptr())
    }

    /// Replaces each stand-in whose own kernel has been compiled.
    pub fn take_new_kernels(&mut self, gpu: &Gpu) -> Result<()> {
        for idx in self.stand_ins.clone() {
            if let Some(function) =
                gpu.column_launcher().poll(&self.call.all_launches()[idx].kernel)?
            {
                self.functions[idx] = function;
                self.stand_ins.retain(|&other| other != idx);
            }
        }
        Ok(())
    }

    pub fn n_launches(&self) -> usize {
        self.call.launches(Pass::Decode).count()
    }

    /// The scratch at some addresses that the schedule gave.
    pub fn scratch(&self, addresses: &Range<u64>) -> DeviceView<'_, u8> {
        self.scratch.slice(self.offsets(addresses)).expect("the schedule sized the scratch")
    }

    pub fn scratch_mut(&mut self, addresses: &Range<u64>) -> DeviceViewMut<'_, u8> {
        self.scratch.slice_mut(self.offsets(addresses)).expect("the schedule sized the scratch")
    }

    fn offsets(&self, addresses: &Range<u64>) -> Range<usize> {
        let start = self.scratch.device_ptr();
        (addresses.start - start) as usize..(addresses.end - start) as usize
    }
}

/// # Safety
///
/// The job's buffers must be ready for `stream` to read, and its output for it to write.
unsafe fn decode_on_cpu(job: &HostJob, stream: &StreamRef<'_>) -> Result<()> {
    let len = |addresses: &Range<u64>| (addresses.end - addresses.start) as usize;
    let tree = job.tree.try_map(&mut |addresses| {
        // SAFETY: the caller vouches for the buffer, and the copy has run before this returns.
        let buffer = unsafe { DeviceView::<u8>::from_raw(addresses.start, len(addresses)) };
        Ok::<_, Error>(stream.download_vec(&buffer)?)
    })?;
    let rows = warpfuse_cpu::column::decode_bytes(&tree.slice(job.rows.clone())?)?;
    // SAFETY: the caller vouches for the output too.
    let mut output = unsafe { DeviceViewMut::from_raw(job.output.start, len(&job.output)) };
    Ok(stream.upload(&rows, &mut output)?)
}
