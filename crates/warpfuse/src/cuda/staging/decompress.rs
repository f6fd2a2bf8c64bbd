//! Decoding into host memory, a slab at a time.

use warpfuse_plan::{Access, Addressing, Frame, Header, Layout, Slab, memory};

use super::{lane::Lane, slabs_of};
use crate::cuda::{DeviceSlice, DeviceSliceMut, Gpu, Status};
use crate::{Element, Result};

/// Decodes a frame into a dense array.
pub(crate) fn decompress<T: Element>(gpu: &Gpu, frame: &Frame, mut values: &mut [T]) -> Result<()> {
    let descriptor = &frame.header().descriptor;
    descriptor.check_element::<T>()?;
    Addressing::new(descriptor, &Layout::Dense, values.len(), Access::Write)?;
    let with_values = |slab: Slab| {
        let part = values.split_off_mut(..slab.values.len()).expect("slabs share the values");
        (slab, part)
    };
    let jobs = slabs_of(descriptor).into_iter().map(with_values).collect();
    gpu.on_lanes(jobs, |lane, (slab, part)| decode(gpu, lane, frame, &slab, part))
}

fn decode<T: Element>(
    gpu: &Gpu,
    lane: &Lane,
    whole: &Frame,
    slab: &Slab,
    values: &mut [T],
) -> Result<()> {
    let payload = whole.payload(slab.blocks.clone());
    let header = Header::new(slab.descriptor.clone(), whole.header().guarantee, payload.len());
    let block_words =
        memory::collect(whole.block_words(slab.blocks.start).take(slab.blocks.len()))?;
    let mut front = memory::zeroed(header.payload_at())?;
    header.write_with_index(&block_words, &mut front);

    let (pool, stream) = (gpu.pool(), &lane.stream);
    // Sized for the worst case, so that every slab reuses the same few blocks of the pool.
    let mut frame = pool.alloc(stream, slab.descriptor.max_frame_len().max(header.frame_len))?;
    let (mut output, mut status) = (pool.alloc(stream, values.len())?, pool.alloc(stream, 1)?);
    lane.upload(&front, &mut frame)?;
    lane.upload(payload, &mut frame.slice_mut(front.len()..)?)?;
    gpu.decompressor::<T>(&slab.descriptor)?.enqueue(&frame, &mut output, &mut status, stream)?;
    stream.download_vec::<Status>(&status)?[0].0.result_from_block(slab.blocks.start)?;
    lane.download(&output.view().cast()?, bytemuck::cast_slice_mut(values))
}
