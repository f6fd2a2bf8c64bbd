//! Times round trips of an array that is already in the memory of its device.

pub mod gpu;
mod mirror;

use std::{hint::black_box, time::Duration};

use anyhow::{Result, ensure};
use bytemuck::{cast_slice_mut, pod_read_unaligned};
use rayon::prelude::*;
use warpfuse::{
    Accuracy, Device, Element, FrameInfo, Options, WarpFusionSpec, cuda::Gpu, file::ArrayLayout,
};
use warpfuse_formats::array::ArrayFile;
use warpfuse_plan::{memory, with_element};

use crate::timing::wall_time;

/// Floats made of this byte are NaN, so a value that is never decoded breaks the bound.
pub const POISON: u8 = 0xff;

/// What to time.
pub struct Plan<'a> {
    /// The type that the values are converted to, and the shape that they are mirrored to.
    pub layout: &'a ArrayLayout,
    /// Each gets a round trip.
    pub options: &'a [Options],
    /// The GPU, or else all the CPU's threads.
    pub gpu: Option<&'a Gpu>,
    /// Whether a GPU measures a frame and then packs it, instead of making a single pass.
    pub two_pass: bool,
    /// How many calls a time is the median of.
    pub n_calls: usize,
}

/// What a round trip took.
pub struct Trial {
    /// What the frame was written with.
    pub spec: WarpFusionSpec,
    /// The time to compress. On a GPU, that leaves out any choice of the spec.
    pub compress: Duration,
    /// The time to decode.
    pub decompress: Duration,
    /// The bytes in the frame.
    pub frame_len: usize,
    /// On a GPU, the bytes of scratch, and how often the timed calls allocated from the driver.
    pub scratch_and_allocations: Option<(usize, u64)>,
}

/// The time of a plain copy, and each round trip with the errors of what came back.
pub type Outcome = (Duration, Vec<(Trial, Accuracy)>);

/// Carries out a plan on one array of a file.
pub fn measure(input: &ArrayFile, array_idx: usize, plan: &Plan) -> Result<Outcome> {
    let stored = &input.contents.arrays[array_idx].layout;
    let [from, shape] = [stored, plan.layout].map(ArrayLayout::coded_shape);
    with_element!(plan.layout.ty.dtype(), T => {
        let mut values: Vec<T> = read(input, array_idx)?;
        if shape != from {
            values = mirror::mirror(&values, &from, &shape)?;
        }
        ensure!(!values.is_empty(), "the array is empty");
        match plan.gpu {
            Some(gpu) => gpu::measure(gpu, &values, &shape, plan),
            None => measure_cpu(&values, &shape, plan),
        }
    })
}

/// All the values of one array of a file, each as the nearest `T`.
pub fn read<T: Element>(input: &ArrayFile, array_idx: usize) -> Result<Vec<T>> {
    let layout = &input.contents.arrays[array_idx].layout;
    let (stored, mut values) =
        (layout.ty.dtype(), memory::zeroed(layout.coded_shape().iter().product())?);
    if stored == T::DTYPE {
        input.read(array_idx, 0, cast_slice_mut(&mut values))?;
        return Ok(values);
    }
    let mut bytes = memory::zeroed::<u8>(layout.raw_len()?.try_into()?)?;
    input.read(array_idx, 0, &mut bytes)?;
    values.par_iter_mut().zip(bytes.par_chunks(stored.size())).for_each(|(value, bytes)| {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let nearest = T::DTYPE.nearest_bits(stored.value_of(bits));
        *value = pod_read_unaligned(&nearest.to_le_bytes()[..size_of::<T>()]);
    });
    Ok(values)
}

fn measure_cpu<T: Element>(values: &[T], shape: &[usize], plan: &Plan) -> Result<Outcome> {
    let (device, mut decoded) = (Device::cpu(), memory::zeroed::<T>(values.len())?);
    let share = values.len().div_ceil(rayon::current_num_threads());
    let copy = wall_time(plan.n_calls, || {
        let parts = decoded.par_chunks_mut(share).zip(values.par_chunks(share));
        parts.for_each(|(to, from)| black_box(to).copy_from_slice(from));
        anyhow::Ok(())
    })?;
    let round_trip = |options: &Options| {
        let mut frame = memory::zeroed(options.descriptor(T::DTYPE, shape)?.max_frame_len())?;
        let mut frame_len = 0;
        let compress = wall_time(plan.n_calls, || {
            device.compress_into(values, shape, options, &mut frame).map(|len| frame_len = len)
        })?;
        cast_slice_mut(&mut decoded).fill(POISON);
        let decompress =
            wall_time(plan.n_calls, || device.decompress_into(&frame[..frame_len], &mut decoded))?;
        let spec = FrameInfo::read(&frame)?.descriptor().spec().clone();
        let trial = Trial { spec, compress, decompress, frame_len, scratch_and_allocations: None };
        Ok((trial, Accuracy::of(values, &decoded, options)?))
    };
    Ok((copy, plan.options.iter().map(round_trip).collect::<Result<_>>()?))
}
