//! Times a GPU with events, on an array that stays in its memory.

use std::time::Duration;

use anyhow::Result;
use warpfuse::{
    Options,
    cuda::{Compressor, DeviceBuffer, DeviceSlice, Gpu, Status, Stream},
};

use super::{DeviceMemory, Field, Rig, Trial, median};
use crate::element::{Number, zeroed};

const N_WARM_UP_CALLS: usize = 3;
/// Floats made of this byte are NaN, so a value that is never decoded breaks the bound.
const POISON: u8 = 0xff;

pub struct GpuRig<'a, T> {
    timer: Timer<'a>,
    shape: &'a [usize],
    two_pass: bool,
    values: DeviceBuffer<T>,
    decoded: DeviceBuffer<T>,
    status: DeviceBuffer<Status>,
    downloaded: Vec<T>,
}

impl<'a, T: Number> GpuRig<'a, T> {
    pub fn new(gpu: &'a Gpu, field: &'a Field<T>, n_calls: usize, two_pass: bool) -> Result<Self> {
        let (context, n_values) = (gpu.context(), field.values.len());
        if field.raw_len() < 4 * context.l2_bytes() as u64 {
            tracing::warn!("so small an array times launches and the GPU's cache; see --tile-to");
        }
        let stream = Stream::new(context)?;
        Ok(Self {
            values: DeviceBuffer::from_slice(&stream, &field.values)?,
            decoded: DeviceBuffer::uninit(context, n_values)?,
            status: DeviceBuffer::uninit(context, 1)?,
            downloaded: zeroed(n_values)?,
            timer: Timer { gpu, stream, n_calls },
            shape: &field.shape,
            two_pass,
        })
    }

    /// Times the writing of `frame`, and gives its length too.
    fn compress(
        &mut self,
        compressor: &Compressor<T>,
        frame: &mut DeviceBuffer<u8>,
    ) -> Result<(Timing, usize)> {
        let Self { timer, values, status, .. } = self;
        let stream = &timer.stream;
        stream.fill_bytes(frame, POISON)?;
        if self.two_pass {
            let mut frame_len = 0;
            let timing = timer.time(|| {
                let measured = compressor.measure(&*values, stream)?;
                frame_len = measured.frame_len();
                measured.pack(frame)
            })?;
            Ok((timing, frame_len))
        } else {
            let mut scratch = DeviceBuffer::uninit(stream.context(), compressor.scratch_len())?;
            let timing =
                timer.time(|| compressor.enqueue(&*values, frame, &mut scratch, status, stream))?;
            Ok((timing, Status::wait(status, stream)?))
        }
    }

    fn decompress(&mut self, by: &Compressor<T>, frame: &impl DeviceSlice<u8>) -> Result<Timing> {
        let Self { timer, decoded, status, downloaded, .. } = self;
        let (decompressor, stream) = (timer.gpu.decompressor::<T>(by.descriptor())?, &timer.stream);
        stream.fill_bytes(decoded, POISON)?;
        let timing = timer.time(|| decompressor.enqueue(frame, &mut *decoded, status, stream))?;
        Status::wait(status, stream)?;
        stream.download(decoded, downloaded)?;
        Ok(timing)
    }
}

impl<T: Number> Rig<T> for GpuRig<'_, T> {
    fn copy(&mut self) -> Result<Duration> {
        let copy = || Ok(self.timer.stream.copy(&self.values, &mut self.decoded)?);
        Ok(self.timer.time(copy)?.median)
    }

    fn round_trip(&mut self, options: &Options) -> Result<(Trial, &[T])> {
        let gpu = self.timer.gpu;
        let compressor = gpu.compressor::<T>(self.shape, options)?;
        let mut frame = DeviceBuffer::uninit(gpu.context(), compressor.max_frame_len())?;
        let (compress, frame_len) = self.compress(&compressor, &mut frame)?;
        let decompress = self.decompress(&compressor, &frame.slice(..frame_len)?)?;
        let memory = Some(DeviceMemory {
            scratch_len: compressor.scratch_len(),
            driver_allocations: compress.driver_allocations + decompress.driver_allocations,
        });
        let (compress, decompress) = (compress.median, decompress.median);
        Ok((Trial { compress, decompress, frame_len, memory }, &self.downloaded))
    }
}

pub struct Timer<'a> {
    pub gpu: &'a Gpu,
    pub stream: Stream,
    pub n_calls: usize,
}

pub struct Timing {
    pub median: Duration,
    driver_allocations: u64,
}

impl Timer<'_> {
    pub fn time(&self, mut call: impl FnMut() -> warpfuse::Result<()>) -> Result<Timing> {
        (0..N_WARM_UP_CALLS).try_for_each(|_| call())?;
        let n_allocations = || self.gpu.pool().stats().driver_allocations;
        let n_before = n_allocations();
        let median = median(self.stream.time_calls(self.n_calls, call)?);
        Ok(Timing { median, driver_allocations: n_allocations() - n_before })
    }
}
