//! Reads and decodes a wave of segments, into host memory or in one batch into a GPU's.

use std::io::{Read, Seek};
use std::ops::Range;

use rayon::prelude::*;
use warpfuse_codegen::array::Pass;
use warpfuse_plan::file::{Segment, check_frame};
use warpfuse_plan::{Header, Layout, Tiling, with_element};

use super::{excerpt::Excerpt, runs::Runs};
use crate::array::untyped::values_in_mut;
use crate::cuda::array::{Launches, Memory, Task};
use crate::cuda::staging::{Lane, Resident};
use crate::cuda::{DeviceSlice, DeviceSliceMut, Gpu};
use crate::file::waves::{Buffer, padded};
use crate::file::{ArrayInfo, pages::PageReader};
use crate::{Device, FrameInfo, Result, threads};

/// Frames this short are uploaded from the pages that were read for their headers.
const MAX_UNPINNED_LEN: usize = 16 << 10;

/// A segment that has some wanted values.
pub(super) struct Part<'a> {
    pub wanted_idx: usize,
    pub array: &'a ArrayInfo,
    pub runs: &'a Runs,
    pub segment: Segment,
    /// Its frame's bytes in the file.
    pub place: Range<u64>,
    /// How many of its values are wanted.
    pub n_wanted: usize,
    pub target: Target<'a>,
}

/// Where the wanted values of a segment go.
pub(super) enum Target<'a> {
    /// The whole segment is wanted, and is decoded straight into these bytes.
    Host(&'a mut [u8]),
    /// They go to the wave's buffer, and from there to a sink.
    Sink,
    Device(&'a Resident<'a>),
}

impl Part<'_> {
    /// The bytes of its wanted values.
    pub fn wanted_len(&self) -> usize {
        self.n_wanted * self.array.dtype().size()
    }

    /// The bytes that it takes in its wave's buffer.
    pub fn buffered_len(&self) -> usize {
        if matches!(self.target, Target::Sink) { self.wanted_len() } else { 0 }
    }

    /// Whether `next` can be read in one go with it, and decoded by the same device.
    pub fn is_followed_by(&self, next: &Self) -> bool {
        let context = |part: &Self| part.gpu().map(|gpu| gpu.context().clone());
        self.is_whole()
            && next.is_whole()
            && self.place.end == next.place.start
            && context(self) == context(next)
    }

    fn is_whole(&self) -> bool {
        self.n_wanted == self.segment.n_values()
    }

    fn gpu(&self) -> Option<&Gpu> {
        match self.target {
            Target::Device(resident) => Some(resident.gpu),
            Target::Host(_) | Target::Sink => None,
        }
    }

    fn stored_len(&self) -> usize {
        (self.place.end - self.place.start) as usize
    }

    /// Checks a frame's header against the directory. A frame that passes is long enough to have an
    /// index entry for each block, so its shape may size an allocation.
    fn check(&self, header: Header) -> Result<Header> {
        check_frame(self.array, &header, self.segment.n_values(), self.stored_len())?;
        Ok(header)
    }

    fn excerpt(&self, header: Header) -> Excerpt {
        Excerpt::new(header, self.runs.in_segment(self.segment).map(|(_, run)| run))
    }
}

/// Decodes each part to its target. `device` is for those on the host. In `buffer`, the values for
/// a sink lie as [`Buffer::parts`] places their lengths.
pub(super) fn decode(
    device: &Device,
    pages: &mut PageReader<impl Read + Seek>,
    wave: &mut [Part],
    buffer: &mut Buffer,
) -> Result<()> {
    let first = &wave[0];
    if let Some(gpu) = first.gpu() {
        return gpu.with_lane(|lane| into_gpu(gpu, lane, pages, wave));
    }
    if !first.is_whole() {
        return part_to_host(device, pages, first, buffer);
    }
    let start = first.place.start;
    let frames = pages.read(start..wave[wave.len() - 1].place.end)?;
    let frame_of =
        |part: &Part| &frames[(part.place.start - start) as usize..][..part.stored_len()];
    wave.iter().try_for_each(|part| part.check(Header::parse(frame_of(part))?).map(drop))?;
    let buffered = buffer.parts(wave.iter().map(Part::buffered_len))?;
    let decoded = wave.par_iter_mut().zip(buffered).map(|(part, buffered)| {
        let frame = frame_of(part);
        decode_frame(
            device,
            frame,
            if let Target::Host(out) = &mut part.target { out } else { buffered },
        )
    });
    threads::install(|| decoded.find_first(Result::is_err).unwrap_or(Ok(())))
}

fn part_to_host(
    device: &Device,
    pages: &mut PageReader<impl Read + Seek>,
    part: &Part,
    buffer: &mut Buffer,
) -> Result<()> {
    let (excerpt, size) =
        (part.excerpt(part.check(pages.header_at(&part.place)?)?), part.array.dtype().size());
    let frame = excerpt.fetch(pages, part.place.start)?;
    let lens = [part.wanted_len(), excerpt.n_values() * size];
    let [mut wanted, decoded] = buffer.parts(lens.into_iter())?.try_into().expect("there are two");
    decode_frame(device, &frame, decoded)?;
    for place in part.runs.in_segment(part.segment).flat_map(|(_, run)| excerpt.places(run)) {
        let to =
            wanted.split_off_mut(..place.len() * size).expect("the runs are the wanted values");
        to.copy_from_slice(&decoded[place.start * size..place.end * size]);
    }
    Ok(())
}

fn decode_frame(device: &Device, frame: &[u8], out: &mut [u8]) -> Result<()> {
    with_element!(FrameInfo::read(frame)?.descriptor().spec().dtype(), T => {
        device.decompress_into::<T, [T]>(frame, values_in_mut(out))
    })
}

fn into_gpu(
    gpu: &Gpu,
    lane: &Lane,
    pages: &mut PageReader<impl Read + Seek>,
    wave: &[Part],
) -> Result<()> {
    let headers = wave.iter().map(|part| part.check(pages.header_at(&part.place)?));
    let headers = headers.collect::<Result<Vec<_>>>()?;
    let (first, end) = (&wave[0], wave[wave.len() - 1].place.end);
    let (start, len) = (first.place.start, (end - first.place.start) as usize);
    let mut frames = lane.room(gpu, len)?;
    if !first.is_whole() {
        lane.upload(&first.excerpt(headers[0].clone()).fetch_in_place(pages, start)?, &mut frames)?;
    } else if len <= MAX_UNPINNED_LEN {
        lane.upload(pages.read(start..end)?, &mut frames)?;
    } else {
        let read = |at, pinned: &mut [u8]| pages.read_into(start + at as u64..end, pinned);
        lane.upload_parts(&mut frames.slice_mut(..len)?, read)?;
    }

    // A segment is decoded in its place if it has one, and is otherwise scattered from the lane's
    // memory.
    let places = Vec::from_iter(wave.iter().zip(&headers).map(place_on_gpu));
    let staged_len = |part: &Part| padded(part.segment.n_values() * part.array.dtype().size());
    let unplaced = wave.iter().zip(&places).filter(|(_, place)| place.is_none());
    let staging = lane.room(gpu, unplaced.map(|(part, _)| staged_len(part)).sum())?;
    let (mut tasks, mut staged_at) = (Vec::new(), staging.device_ptr());
    for ((part, header), place) in wave.iter().zip(headers).zip(&places) {
        let (values, layout) = place.clone().unwrap_or_else(|| {
            let staged = Memory { address: staged_at, len: part.segment.n_values() };
            staged_at += staged_len(part) as u64;
            (staged, Layout::Dense)
        });
        let at = (part.place.start - start) as usize;
        let frame = Memory::of(&frames.slice(at..at + part.stored_len())?);
        tasks.push(Task::decoding(header.descriptor, frame, values, layout));
    }
    // SAFETY: the memory is the lane's own, or is a resident array's, where no other wave writes.
    let results = unsafe { Launches::run(gpu, Pass::Decompress, &tasks, &lane.stream) }?;
    results.into_iter().try_for_each(|result| result.map(drop))?;
    for ((part, task), place) in wave.iter().zip(tasks).zip(places) {
        if let (Target::Device(resident), None) = (&part.target, place) {
            // SAFETY: the segment is that array's, and its values are in the lane's memory.
            unsafe { resident.copy(lane, part.segment, task.values) }?;
        }
    }
    Ok(lane.stream.synchronize()?)
}

/// Where all the values of a segment go on a GPU, if its frame can be decoded to there.
fn place_on_gpu((part, header): (&Part, &Header)) -> Option<(Memory, Layout)> {
    let Target::Device(resident) = part.target else { return None };
    let (first, run) = part.runs.in_segment(part.segment).next()?;
    if run.len() == part.segment.n_values() {
        return Some((resident.run(first..first + run.len())?, Layout::Dense));
    }
    let shape = Tiling::of(&header.descriptor).shape_of(part.segment.extents());
    let is_boxed = header.descriptor.shape() == shape;
    resident.view_of(part.segment, header.descriptor.spec().n_components()).filter(|_| is_boxed)
}
