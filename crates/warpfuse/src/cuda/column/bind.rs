//! Makes a batch from trees and outputs: it takes the scratch, makes the plans and loads the
//! kernels. A column for which there is no scratch or no kernel is left to the CPU.

use std::ops::Range;

use warpfuse_codegen::column::{Call, Executor, Geometry, Kernel};
use warpfuse_plan::column::schedule::{Fallback, Limits, SCRATCH_ALIGNMENT, Schedule};

use super::ColumnDecoder;
use super::batch::{Column, ColumnBatch};
use super::prelude::Prelude;
use crate::cuda::{self, DeviceBuffer, DeviceSlice, Gpu, StreamRef};
use crate::{Error, Result};

pub(super) fn bind<'a>(
    decoder: &ColumnDecoder,
    mut columns: Vec<Column<'a>>,
    stream: &StreamRef<'_>,
) -> Result<ColumnBatch<'a>> {
    let (gpu, executor) = (&decoder.gpu, decoder.executor);
    // This first schedule checks the outputs and sizes the scratch.
    let (mut jobs, scratch_users) = schedule(&mut columns, SCRATCH_ALIGNMENT)?;
    let mut give_up = |users: &mut dyn Iterator<Item = usize>, error: &cuda::Error| {
        users.for_each(|idx| {
            columns[idx].fallbacks = vec![Fallback::Cpu { why: error.to_string() }]
        });
    };

    let mut scratch = DeviceBuffer::uninit(gpu.context(), 0)?;
    if executor == Executor::Auto
        && let Err(error @ (cuda::Error::NoNvrtc { .. } | cuda::Error::ArchMismatch { .. })) =
            load_interpreter(gpu, &jobs)
    {
        give_up(&mut jobs.jobs().iter().map(|job| job.column), &error);
        jobs = schedule(&mut columns, SCRATCH_ALIGNMENT)?.0;
    } else if jobs.scratch_bytes() > 0 {
        match gpu.pool().alloc(stream, jobs.scratch_bytes() as usize) {
            Ok(guard) => scratch = guard.into_buffer(),
            Err(error @ cuda::Error::OutOfMemory { .. }) => {
                give_up(&mut scratch_users.into_iter(), &error);
            }
            Err(error) => return Err(error.into()),
        }
        jobs = schedule(&mut columns, scratch.device_ptr().max(SCRATCH_ALIGNMENT))?.0;
    }

    let call = Call::new(&jobs, executor, Geometry::default())?;
    let buffers = columns.iter().flat_map(|column| column.tree.buffers()).copied().collect();
    // SAFETY: all of these were made together, just above. `ColumnBatch::enqueue` holds the
    // outputs.
    let prelude = unsafe { Prelude::new(gpu, buffers, &jobs, scratch, call, executor, stream) }?;
    Ok(ColumnBatch { gpu: gpu.clone(), columns, prelude })
}

/// Loads the interpreter. The first time, the other general kernels of `jobs` are compiled beside
/// it.
fn load_interpreter(gpu: &Gpu, jobs: &Schedule) -> warpfuse_runtime::Result<()> {
    let launcher = gpu.column_launcher();
    if !launcher.has_loaded(&Kernel::Interpreter) {
        let call = Call::new(jobs, Executor::Interpreter, Geometry::default())?;
        let kernels = call.all_launches().iter().map(|launch| launch.kernel.clone());
        launcher.load_all(&Vec::from_iter(kernels.chain([Kernel::Interpreter])))?;
    }
    Ok(())
}

/// Schedules the columns that are not left to the CPU. Also says which of them use scratch.
fn schedule(columns: &mut [Column], scratch: u64) -> Result<(Schedule, Vec<usize>)> {
    let (mut schedule, mut scratch_users) = (Schedule::new(scratch, Limits::default()), Vec::new());
    for (idx, column) in columns.iter_mut().enumerate().filter(|(_, column)| !column.is_on_cpu()) {
        let tree = column.tree.try_map(&mut |buffer| Ok::<_, Error>(addresses(buffer)))?;
        let before = schedule.scratch_bytes();
        column.fallbacks = schedule.add(idx, &tree, addresses(&column.output))?;
        scratch_users.extend((schedule.scratch_bytes() > before).then_some(idx));
    }
    Ok((schedule, scratch_users))
}

pub(crate) fn addresses(slice: &impl DeviceSlice<u8>) -> Range<u64> {
    slice.device_ptr()..slice.device_ptr() + slice.len() as u64
}
