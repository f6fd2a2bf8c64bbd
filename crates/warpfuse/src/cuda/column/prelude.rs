//! What a kernel that decodes in registers depends on: its plans, scratch and earlier launches.

use std::collections::HashSet;
use std::ops::Range;
use std::ptr;

use warpfuse_codegen::column::Call;
use warpfuse_plan::column::schedule::{HostJob, Pass, SCRATCH_ALIGNMENT, Schedule};
use warpfuse_runtime::ColumnLauncher;

use crate::cuda::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Function, Gpu, StreamRef,
};
use crate::{Error, Result};

/// The address at which to plan a schedule that only says how much scratch to allocate.
pub(crate) const ANY_SCRATCH: u64 = SCRATCH_ALIGNMENT;

#[derive(Debug)]
pub(crate) struct Prelude<'a> {
    /// One buffer of each owner.
    owners: Vec<DeviceView<'a, u8>>,
    earlier: Call,
    /// One for each launch of `earlier`.
    functions: Vec<Function>,
    work: DeviceBuffer<u8>,
    scratch: DeviceBuffer<u8>,
}

/// Scratch for a schedule like this one, and the address at which to plan the real one.
pub(crate) fn scratch_for(
    gpu: &Gpu,
    schedule: &Schedule,
    stream: &StreamRef<'_>,
) -> Result<(DeviceBuffer<u8>, u64)> {
    let scratch = gpu.pool().alloc(stream, schedule.scratch_bytes() as usize)?.into_buffer();
    let address = scratch.device_ptr().max(ANY_SCRATCH);
    Ok((scratch, address))
}

impl<'a> Prelude<'a> {
    /// Uploads `work`, and queues what is done only once. Waits for the stream.
    ///
    /// # Safety
    ///
    /// `earlier` must be the call of `schedule`, and the start of `work` must be that call's work.
    /// The schedule must have been planned for `scratch`, and for trees over `buffers`.
    pub unsafe fn new(
        gpu: &Gpu,
        buffers: Vec<DeviceView<'a, u8>>,
        (schedule, scratch): (&Schedule, DeviceBuffer<u8>),
        (earlier, work): (&Call, &[u8]),
        stream: &StreamRef<'_>,
    ) -> Result<Self> {
        // The buffers of a table are often views of one allocation, whose owner is told once.
        let mut seen = HashSet::new();
        let owners = buffers.iter().filter(|&it| seen.insert(it.tracker().map(ptr::from_ref)));
        let owners = owners.copied().collect();
        let launches = earlier.all_launches().iter();
        let functions = launches.map(|launch| Ok(gpu.column_launcher().load(&launch.kernel)?));
        let functions = functions.collect::<Result<_>>()?;
        let mut uploaded = gpu.pool().alloc(stream, work.len())?;
        stream.upload(work, &mut uploaded)?;

        let (earlier, work) = (earlier.clone(), uploaded.into_buffer());
        let mut prelude = Self { owners, earlier, functions, work, scratch };
        prelude.enqueue(Pass::Bind, stream, |_| {
            // SAFETY: the job is the schedule's, whose memory `enqueue` has made ready for the stream.
            schedule.host_jobs().iter().try_for_each(|job| unsafe { decode_on_cpu(job, stream) })
        })?;
        Ok(prelude)
    }

    /// Queues the earlier launches of `pass`, and then calls `queue` with the address of the work.
    /// What that queues may read the trees' buffers and the work, and may write the scratch.
    pub fn enqueue(
        &mut self,
        pass: Pass,
        stream: &StreamRef<'_>,
        queue: impl FnOnce(u64) -> Result<()>,
    ) -> Result<()> {
        let _current = stream.context().enter()?;
        let reads = self.owners.iter().map(|buffer| Ok(stream.read(buffer)?));
        let _reads = reads.collect::<Result<Vec<_>>>()?;
        let (_scratch, work) = (stream.write(&mut self.scratch)?, stream.read(&self.work)?);
        let launches = self.earlier.all_launches().iter().zip(&self.functions);
        for (launch, function) in launches.filter(|(launch, _)| launch.pass == pass) {
            // SAFETY: the function is the launch's, and `new` was promised the rest. It queued the
            // bind pass, and the scratch's tracker orders other streams behind that.
            unsafe { ColumnLauncher::enqueue(function, launch, work.device_ptr(), stream) }?;
        }
        queue(work.device_ptr())
    }

    pub fn n_launches(&self) -> usize {
        self.earlier.launches(Pass::Decode).count()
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
        // SAFETY: the caller's word, and the copy has run before this returns.
        let buffer = unsafe { DeviceView::<u8>::from_raw(addresses.start, len(addresses)) };
        Ok::<_, Error>(stream.download_vec(&buffer)?)
    })?;
    let rows = warpfuse_cpu::column::decode_bytes(&tree.slice(job.rows.clone())?)?;
    // SAFETY: the same.
    let mut output = unsafe { DeviceViewMut::from_raw(job.output.start, len(&job.output)) };
    Ok(stream.upload(&rows, &mut output)?)
}
