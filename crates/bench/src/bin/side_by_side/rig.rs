//! The device's side of a trial: its buffers, its clock and its check. All codecs get the same.

use std::ptr;
use std::time::{Duration, Instant};

use anyhow::Result;
use warpfuse::cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Gpu, StreamRef};
use warpfuse_bench::array::POISON;
pub use warpfuse_bench::array::gpu::Stage;
use warpfuse_bench::timing::{N_GPU_CALLS, median};

use crate::job::Job;
use crate::kernels::{Growth, Kernels};
use crate::record::{Costs, Errors};

/// How long an idle GPU gets to raise its clocks.
const WARM_UP: Duration = Duration::from_millis(150);
/// A median is of as many calls as fit this time, but of no fewer than the count below.
const TIMED_SPAN: Duration = Duration::from_millis(5);
const MIN_CALLS: usize = 3;

pub struct Rig<'a> {
    gpu: &'a Gpu,
    stream: &'a StreamRef<'a>,
    kernels: Kernels<'a>,
    /// The values, their compressed form and the decoded values. They only grow.
    buffers: Option<[DeviceBuffer<u8>; 3]>,
    /// The job whose values are on the device.
    loaded: Option<&'a Job<'a>>,
}

/// One setting of one codec, ready to make a timed round trip. The buffers of its stage are aligned
/// to 256 bytes, and the one for packed data is at least half as long again as the values.
pub struct Trial<'a> {
    pub codec: String,
    pub setting: String,
    run: Box<dyn FnOnce(Stage) -> Result<Costs> + 'a>,
}

impl<'a> Trial<'a> {
    pub fn new(
        codec: impl ToString,
        setting: impl ToString,
        run: impl FnOnce(Stage) -> Result<Costs> + 'a,
    ) -> Self {
        Self { codec: codec.to_string(), setting: setting.to_string(), run: Box::new(run) }
    }
}

impl<'a> Rig<'a> {
    pub fn new(gpu: &'a Gpu, stream: &'a StreamRef<'a>) -> Result<Self> {
        Ok(Self { gpu, stream, kernels: Kernels::new(gpu, stream)?, buffers: None, loaded: None })
    }

    pub fn warm_up(&self) -> Result<()> {
        let (stream, start) = (self.stream, Instant::now());
        let mut buffer = DeviceBuffer::<u8>::uninit(self.gpu.context(), 256 << 20)?;
        while start.elapsed() < WARM_UP {
            stream.fill_bytes(&mut buffer, POISON)?;
            stream.synchronize()?;
        }
        Ok(())
    }

    /// Runs a trial of `job`, and checks what it decoded.
    pub fn measure(&mut self, job: &'a Job<'a>, trial: Trial) -> Result<(Costs, Errors)> {
        let (gpu, stream, len) = (self.gpu, self.stream, job.n_bytes());
        // The greatest worst case is ANS's on bytes, at 1.42 times their length.
        let packed_len = |len: usize| len + len / 2 + (1 << 20);
        let mut loaded = self.loaded.take();
        let [values, packed, decoded] = match self.buffers.take() {
            Some(buffers) if buffers[0].len() >= len => self.buffers.insert(buffers),
            outgrown => {
                drop(outgrown);
                loaded = None;
                // Columns are a little longer than fields, and need not each grow the buffers.
                let room = len + len / 64;
                let new = |len| DeviceBuffer::uninit(gpu.context(), len);
                self.buffers.insert([new(room)?, new(packed_len(room))?, new(room)?])
            }
        };
        if !loaded.is_some_and(|loaded| ptr::eq(loaded, job)) {
            self.kernels.grow(&job.input.bytes, Growth::of(job), &mut values.view_mut())?;
        }
        self.loaded = Some(job);

        let mut stage = Stage {
            gpu,
            stream,
            values: values.slice(..len)?,
            packed: packed.slice_mut(..packed_len(len))?,
            decoded: decoded.slice_mut(..len)?,
        };
        // Nothing that an earlier trial left may pass for this one's work.
        stream.fill_bytes(&mut stage.packed, 0)?;
        stream.fill_bytes(&mut stage.decoded, POISON)?;
        let costs = (trial.run)(stage)?;
        Ok((costs, self.kernels.compare(job, [values.view(), decoded.view()])?))
    }
}

/// The median nanoseconds of a call that works on `stream`. The first call is not timed, and the
/// second says how many more there will be.
pub fn time(stream: &StreamRef, mut call: impl FnMut() -> Result<()>) -> Result<u64> {
    call()?;
    let mut times = stream.time_calls(1, &mut call)?;
    let n_calls = (TIMED_SPAN.div_duration_f64(times[0]) as usize).clamp(MIN_CALLS, N_GPU_CALLS);
    times.extend(stream.time_calls((n_calls | 1) - 1, call)?);
    Ok(median(times).as_nanos() as u64)
}
