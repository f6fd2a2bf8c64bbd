//! From trees and outputs to a batch: scratch, plans and kernels, or the CPU where those fail.

use std::ops::Range;

use warpfuse_codegen::column::{Call, Executor, Geometry, Kernel, Launch};
use warpfuse_plan::column::schedule::{Fallback, Limits, Pass, SCRATCH_ALIGNMENT, Schedule};

use super::ColumnDecoder;
use super::batch::{Chosen, Column, ColumnBatch};
use crate::cuda::{self, DeviceBuffer, DeviceSlice, StreamRef};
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
        users.for_each(|idx| columns[idx].fallbacks = vec![Fallback::cpu(error.to_string())]);
    };

    let launcher = gpu.column_launcher();
    let general = || Kernel::GENERAL.iter().try_for_each(|kernel| launcher.load(kernel).map(drop));
    let mut scratch = DeviceBuffer::uninit(gpu.context(), 0)?;
    if executor == Executor::Auto
        && let Err(error @ (cuda::Error::NoNvrtc { .. } | cuda::Error::ArchMismatch { .. })) =
            general()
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
    let chosen = call.all_launches().iter().map(|launch| choose(decoder, launch));
    let chosen = chosen.collect::<Result<_>>()?;
    let mut work = gpu.pool().alloc(stream, call.work().len())?;
    stream.upload(call.work(), &mut work)?;

    let work = work.into_buffer();
    let mut batch = ColumnBatch { gpu: gpu.clone(), columns, call, chosen, work, scratch };
    batch.launch(Pass::Bind, stream)?;
    Ok(batch)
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

/// The kernel that a launch starts with.
fn choose(decoder: &ColumnDecoder, launch: &Launch) -> Result<Chosen> {
    let launcher = decoder.gpu.column_launcher();
    let is_specialised = matches!(launch.kernel, Kernel::Specialised(_));
    if is_specialised
        && decoder.executor == Executor::Auto
        && launcher.poll(&launch.kernel)?.is_none()
    {
        return Ok(Chosen { function: launcher.load(&Kernel::Interpreter)?, is_stand_in: true });
    }
    Ok(Chosen { function: launcher.load(&launch.kernel)?, is_stand_in: false })
}

pub(crate) fn addresses(slice: &impl DeviceSlice<u8>) -> Range<u64> {
    slice.device_ptr()..slice.device_ptr() + slice.len() as u64
}
