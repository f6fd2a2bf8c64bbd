//! Compressing host memory, a slab at a time.

use std::sync::mpsc::{self, Receiver, Sender};

use warpfuse_plan::{Header, Layout, Slab, Tiling, Tolerance, index, memory};

use super::{lane::Lane, slabs_of};
use crate::cuda::{Compressor, DeviceSlice, DeviceSliceMut, Gpu};
use crate::{CodecError, Descriptor, Element, Result};

/// A slab's work. Where its blocks go is known only once the slabs before it have their sizes, so
/// the rest of the output is handed from each slab to the next.
struct Job<'a> {
    slab: &'a Slab,
    block_words: &'a mut [u16],
    rest: Receiver<&'a mut [u8]>,
    next: Sender<&'a mut [u8]>,
}

/// Compresses a dense array into the start of `frame`, and gives the frame's length.
pub(crate) fn compress<T: Element>(
    gpu: &Gpu,
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    values: &[T],
    frame: &mut [u8],
) -> Result<usize> {
    // The slabs share one survey, and making it on the device would mean uploading them twice.
    let tolerance = warpfuse_cpu::settle(descriptor, tolerance, values, &Layout::Dense)?;
    let mut header = Header::new(descriptor.clone(), tolerance.guarantee(), 0);

    let slabs = slabs_of(descriptor);
    let mut block_words = memory::zeroed(Tiling::of(descriptor).n_blocks())?;
    let payload = frame.get_mut(header.payload_at()..).unwrap_or_default();
    gpu.on_lanes(jobs(&slabs, &mut block_words, payload), |lane, job| {
        let compressor = Compressor::new(gpu, job.slab.descriptor.clone(), tolerance)?;
        let index_at = Header::new(job.slab.descriptor.clone(), header.guarantee, 0).index_at();
        job.run(gpu, lane, &compressor, values, index_at)
    })?;

    header.frame_len += 4 * block_words.iter().map(|&size| usize::from(size)).sum::<usize>();
    if header.frame_len > frame.len() {
        let (needed, available) = (header.frame_len as u64, frame.len() as u64);
        return Err(CodecError::OutputTooSmall { needed, available }.into());
    }
    header.write_with_index(&block_words, frame);
    Ok(header.frame_len)
}

fn jobs<'a>(slabs: &'a [Slab], mut sizes: &'a mut [u16], payload: &'a mut [u8]) -> Vec<Job<'a>> {
    let (first, mut rest) = mpsc::channel();
    first.send(payload).expect("the receiver is alive");
    let job = |slab: &'a Slab| {
        let block_words = sizes.split_off_mut(..slab.blocks.len()).expect("slabs share the blocks");
        let (next, after) = mpsc::channel();
        Job { slab, block_words, rest: std::mem::replace(&mut rest, after), next }
    };
    slabs.iter().map(job).collect()
}

impl Job<'_> {
    fn run<T: Element>(
        self,
        gpu: &Gpu,
        lane: &Lane,
        compressor: &Compressor<T>,
        values: &[T],
        index_at: usize,
    ) -> Result<()> {
        let Self { slab, block_words, rest, next } = self;
        let mut input = gpu.pool().alloc::<T>(&lane.stream, slab.values.len())?;
        let mut frame = gpu.pool().alloc::<u8>(&lane.stream, compressor.max_frame_len())?;
        lane.upload(
            bytemuck::cast_slice(&values[slab.values.clone()]),
            &mut input.view_mut().cast()?,
        )?;
        let frame_len = compressor.compress(&input, &mut frame, &lane.stream)?;

        let payload_at = index_at + index::len(block_words.len());
        // There is no place if an earlier slab failed or this one does not fit. The caller reports
        // either, and needs every slab's sizes to say how much room was missing.
        let place =
            rest.recv().ok().and_then(|rest| rest.split_at_mut_checked(frame_len - payload_at));
        if let Some((payload, after)) = place {
            let _unless_last = next.send(after);
            lane.download(&frame.slice(payload_at..)?, payload)?;
        }
        let index = lane.stream.download_vec(&frame.slice(index_at..payload_at)?)?;
        let sizes = index::block_words(&index, block_words.len());
        block_words.iter_mut().zip(sizes).for_each(|(kept, size)| *kept = size);
        Ok(())
    }
}
