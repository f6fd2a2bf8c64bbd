//! Round trips on a GPU, timed with events.

use std::time::Duration;

use anyhow::Result;
use warpfuse::cuda::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Gpu, Status, Stream,
    StreamRef,
};
use warpfuse::{Accuracy, Element, Options};

use super::{Outcome, POISON, Plan, Trial};
use crate::timing::device_time;

/// What a round trip works with.
pub struct Stage<'a> {
    /// The GPU that has the buffers.
    pub gpu: &'a Gpu,
    /// The stream that is timed.
    pub stream: &'a StreamRef<'a>,
    /// The bytes of the array.
    pub values: DeviceView<'a, u8>,
    /// Room for its compressed form.
    pub packed: DeviceViewMut<'a, u8>,
    /// As long as the values. The round trip leaves its result here.
    pub decoded: DeviceViewMut<'a, u8>,
}

/// Compresses and decodes the values of a stage. `time` gives the time of the call that it is given.
pub fn round_trip<T: Element>(
    stage: Stage,
    (shape, options, two_pass): (&[usize], &Options, bool),
    time: impl Fn(&mut dyn FnMut() -> Result<()>) -> Result<Duration>,
) -> Result<Trial> {
    let Stage { gpu, stream, values, mut packed, decoded } = stage;
    let (values, mut decoded) = (values.cast::<T>()?, decoded.cast::<T>()?);
    let predictor = gpu.best_predictor(&values, shape, options, stream)?;
    let compressor = gpu.compressor::<T>(shape, &options.clone().with_predictor(predictor))?;
    let decompressor = gpu.decompressor::<T>(compressor.descriptor())?;
    let mut scratch = DeviceBuffer::uninit(gpu.context(), compressor.scratch_len())?;
    let mut status = DeviceBuffer::uninit(gpu.context(), 1)?;

    let mut frame_len = 0;
    let mut compress = || match two_pass {
        true => compressor.measure(&values, stream).and_then(|measured| {
            frame_len = measured.frame_len();
            measured.pack(&mut packed)
        }),
        false => compressor.enqueue(&values, &mut packed, &mut scratch, &mut status, stream),
    };
    // The first call may fill the pool.
    compress()?;
    let n_allocations = || gpu.pool().stats().driver_allocations;
    let (n_before, compress) = (n_allocations(), time(&mut || Ok(compress()?))?);
    let frame_len = if two_pass { frame_len } else { Status::wait(&status, stream)? };

    let frame = packed.slice(..frame_len)?;
    let decompress =
        time(&mut || Ok(decompressor.enqueue(&frame, &mut decoded, &mut status, stream)?))?;
    Status::wait(&status, stream)?;
    let scratch_and_allocations = Some((scratch.len(), n_allocations() - n_before));
    let spec = compressor.descriptor().spec().clone();
    Ok(Trial { spec, compress, decompress, frame_len, scratch_and_allocations })
}

pub(super) fn measure<T: Element>(
    gpu: &Gpu,
    host: &[T],
    shape: &[usize],
    plan: &Plan,
) -> Result<Outcome> {
    if size_of_val(host) < 4 * gpu.context().l2_bytes() {
        tracing::warn!("so small an array times launches and the GPU's cache; see --tile-to");
    }
    let stream = &Stream::new(gpu.context())?;
    let values = DeviceBuffer::from_slice(stream, host)?;
    let mut output = DeviceBuffer::uninit(gpu.context(), host.len())?;
    let copy = device_time(stream, plan.n_calls, || stream.copy(&values, &mut output))?;
    let trial = |options: &Options| {
        let max_frame_len = options.descriptor(T::DTYPE, shape)?.max_frame_len();
        let mut frame = DeviceBuffer::uninit(gpu.context(), max_frame_len)?;
        stream.fill_bytes(&mut frame, POISON)?;
        stream.fill_bytes(&mut output, POISON)?;
        let (values, decoded) = (values.view().cast()?, output.view_mut().cast()?);
        let stage = Stage { gpu, stream, values, packed: frame.view_mut(), decoded };
        let trial = round_trip::<T>(stage, (shape, options, plan.two_pass), |call| {
            device_time(stream, plan.n_calls, call)
        })?;
        Ok((trial, Accuracy::of(host, &stream.download_vec(&output)?, options)?))
    };
    Ok((copy, plan.options.iter().map(trial).collect::<Result<_>>()?))
}
