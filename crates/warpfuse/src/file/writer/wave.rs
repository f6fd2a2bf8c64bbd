//! Compresses a wave of segments, on the CPU or in one batch on a GPU.

use rayon::prelude::*;
use warpfuse_codegen::array::Pass;
use warpfuse_plan::{Layout, file::Segment};

use super::{NewArray, Plan};
use crate::cuda::array::{Launches, Memory, OnDevice, Task};
use crate::cuda::staging::Lane;
use crate::cuda::{DeviceSlice, DeviceSliceMut, Gpu};
use crate::device::Work;
use crate::file::waves::{Buffer, padded};
use crate::{Device, Result};

/// A segment to compress.
pub(super) struct Part<'a, 'v> {
    pub array_idx: usize,
    pub array: &'a NewArray<'v>,
    pub plan: &'a Plan,
    pub segment: Segment,
}

/// The host memory of a wave.
#[derive(Default)]
pub(super) struct Room {
    /// Copies of the segments whose values do not lie end to end in host memory.
    values: Buffer,
    /// The frames, which lie end to end once the wave is done.
    pub frames: Buffer,
}

impl Part<'_, '_> {
    pub fn raw_len(&self) -> usize {
        self.plan.raw_len(self.segment)
    }

    /// Whether the values of both are on the host, or on the same GPU.
    pub fn lies_with(&self, other: &Self) -> bool {
        let context = |part: &Self| part.array.resident().map(|it| it.gpu.context().clone());
        context(self) == context(other)
    }
}

/// Leaves the frames in `room`, and gives their lengths. `device` is for values on the host.
pub(super) fn compress(device: &Device, wave: &[Part], room: &mut Room) -> Result<Vec<usize>> {
    let (first, frames) = (wave[0].array, &mut room.frames);
    let lens = if first.resident().is_some() {
        first.where_it_lies(|resident, lane| on_gpu(resident.gpu, lane, wave, frames))?
    } else {
        let n_bytes = wave.iter().map(|part| part.raw_len() as u64).sum();
        let work = Work::compressing(n_bytes, first.options.coder());
        device.try_gpu(work, |gpu| gpu.with_lane(|lane| on_gpu(gpu, lane, wave, frames)))?
    };
    lens.map_or_else(|| on_cpu(wave, room), Ok)
}

fn on_cpu(wave: &[Part], room: &mut Room) -> Result<Vec<usize>> {
    let copied_len =
        |it: &Part| if it.array.borrow(it.segment).is_some() { 0 } else { it.raw_len() };
    let max_lens = max_frame_lens(wave)?;
    let copies = room.values.parts(wave.iter().map(copied_len))?;
    let frames = room.frames.parts(max_lens.iter().copied())?;
    let lens = wave.par_iter().zip(copies).zip(frames).map(|((part, copy), frame)| {
        let values = match part.array.borrow(part.segment) {
            Some(values) => values,
            None => part.array.read_segment(part.segment, copy).map(|()| &*copy)?,
        };
        part.plan.compress(&Device::cpu(), part.segment, values, frame)
    });
    let lens = lens.collect::<Result<Vec<_>>>()?;

    let frames = room.frames.room(max_lens.iter().copied().map(padded).sum())?;
    let (mut from, mut to) = (padded(max_lens[0]), lens[0]);
    for (&len, &max_len) in lens.iter().zip(&max_lens).skip(1) {
        frames.copy_within(from..from + len, to);
        (from, to) = (from + padded(max_len), to + len);
    }
    Ok(lens)
}

fn on_gpu(gpu: &Gpu, lane: &Lane, wave: &[Part], out: &mut Buffer) -> Result<Vec<usize>> {
    let staged_len =
        |it: &Part| it.array.borrow_on_gpu(it.segment).map_or(padded(it.raw_len()), |_| 0);
    let max_lens = max_frame_lens(wave)?;
    let mut staging = lane.room(gpu, wave.iter().map(staged_len).sum())?;
    let room = lane.room(gpu, max_lens.iter().copied().map(padded).sum())?;

    let (mut tasks, mut frames, mut staged_at, mut frame_at) = (Vec::new(), Vec::new(), 0, 0);
    for (part @ &Part { array, plan, segment, .. }, max_len) in wave.iter().zip(max_lens) {
        let values = match array.borrow_on_gpu(segment) {
            Some(values) => values,
            None => array.stage(
                lane,
                segment,
                staging.slice_mut(staged_at..staged_at + part.raw_len())?,
            )?,
        };
        let mut sample = OnDevice { gpu, values, layout: Layout::Dense, stream: &lane.stream };
        let (descriptor, tolerance) = plan.choose(segment, &mut sample)?;
        let frame = room.slice(frame_at..frame_at + max_len)?;
        tasks.push(Task {
            descriptor,
            tolerance,
            values,
            layout: Layout::Dense,
            frame: Memory::of(&frame),
        });
        frames.push(frame);
        (staged_at, frame_at) = (staged_at + staged_len(part), frame_at + padded(max_len));
    }
    // SAFETY: the memory is the lane's own, or is a resident array's, on which no work is pending.
    let lens = unsafe { Launches::run(gpu, Pass::Compress, &tasks, &lane.stream) }?;
    let lens = lens.into_iter().collect::<Result<Vec<_>>>()?;

    let frames = frames.into_iter().zip(&lens).map(|(frame, &len)| Ok(frame.into_slice(..len)?));
    lane.download_parts(&frames.collect::<Result<Vec<_>>>()?, out.room(lens.iter().sum())?)?;
    Ok(lens)
}

fn max_frame_lens(wave: &[Part]) -> Result<Vec<usize>> {
    wave.iter().map(|part| part.plan.max_frame_len(part.segment)).collect()
}
