//! Times the first call of a process, beyond creating the context, and checks it against the CPU.
//!
//! Each job runs in a process of its own, with no disk cache. Its kernels come from a bundle, which must
//! be built in or named by `WARPFUSE_BUNDLE`, or with `--compile` from NVRTC.

use std::env;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use warpfuse::cuda::{
    Compiler, Context, DeviceBuffer, DeviceSlice, Executor, Gpu, Stream, StreamRef,
};
use warpfuse::file::{NewArray, Writer};
use warpfuse::{ArrayView, Bound, Coder, DType, Device, Geometry, Memory, Options};
use warpfuse_cpu::column::decode_bytes;
use warpfuse_tests::column::workloads;

/// 16 MiB of f32.
const SHAPE: [usize; 3] = [64, 256, 256];
const BOUND: Bound = Bound::Relative(1e-3);

#[derive(Parser)]
struct Args {
    /// The jobs to time.
    #[arg(default_values = ["device", "host", "file", "decode", "batch", "columns"])]
    jobs: Vec<Job>,
    /// Use NVRTC and no bundle.
    #[arg(long)]
    compile: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Job {
    /// Compress device memory to a frame.
    Device,
    /// Compress host memory to a frame.
    Host,
    /// Write device memory to a file.
    File,
    /// Decode a frame in device memory.
    Decode,
    /// Compress arrays of four types in one call, losslessly.
    Batch,
    /// Prepare and decode a column that has patches.
    Columns,
    /// Compress device memory with the coder `max`, which is not a default.
    Max,
}

/// What a caller has before its first call.
struct Inputs {
    stream: Stream,
    values: Vec<f32>,
    on_device: DeviceBuffer<f32>,
    /// The CPU's frame of the values, in device memory.
    frame: DeviceBuffer<u8>,
}

fn main() -> Result<()> {
    let Args { jobs, compile } = Args::parse();
    if let [job] = jobs[..] {
        return time(job, compile);
    }
    for job in jobs {
        let mut child = Command::new(env::current_exe()?);
        child.arg(name_of(job)).args(compile.then_some("--compile"));
        ensure!(child.status()?.success(), "the job {} failed", name_of(job));
    }
    Ok(())
}

fn name_of(job: Job) -> String {
    format!("{job:?}").to_lowercase()
}

fn time(job: Job, compile: bool) -> Result<()> {
    let (context, starting) = timed(|| Context::new(0))?;
    let inputs = Inputs::new(&context)?;
    let builder = Compiler::builder().disk_cache(None);
    let builder = if compile { builder.without_bundles() } else { builder };
    let (gpu, opening) = timed(|| Gpu::with_compiler(builder.for_context(&context)?))?;
    let (first, second) = (opening + inputs.run(job, &gpu)?, inputs.run(job, &gpu)?);

    let stats = gpu.compiler().stats();
    ensure!(compile || !gpu.compiler().is_nvrtc_loaded(), "no bundle has these kernels");
    println!(
        "{:6}  first call {first:>8.1?}, second {second:>8.1?}, context {starting:.0?}; \
         kernels: {} bundled, {} compiled",
        name_of(job),
        stats.bundle_hits,
        stats.misses
    );
    Ok(())
}

fn timed<T, E>(call: impl FnOnce() -> Result<T, E>) -> Result<(T, Duration), E> {
    let start = Instant::now();
    call().map(|result| (result, start.elapsed()))
}

impl Inputs {
    fn new(context: &Context) -> Result<Self> {
        let wave = |idx: usize| ((idx % 256) as f32 / 19.0 + (idx / 256) as f32 / 41.0).sin();
        let values = Vec::from_iter((0..SHAPE.iter().product()).map(wave));
        let stream = Stream::new(context)?;
        let on_device = DeviceBuffer::from_slice(&stream, &values)?;
        let frame = warpfuse::compress(&values, &SHAPE, &Options::new(BOUND))?;
        Ok(Self { frame: DeviceBuffer::from_slice(&stream, &frame)?, stream, values, on_device })
    }

    /// The time of one call, whose result is checked afterwards.
    fn run(&self, job: Job, gpu: &Gpu) -> Result<Duration> {
        let Self { stream, values, frame, .. } = self;
        let (device, cpu, options) =
            (Device::from(gpu.clone()), Device::cpu(), Options::new(BOUND));
        let (agrees, time) = match job {
            Job::Device => self.compress(gpu, &options)?,
            Job::Max => self.compress(gpu, &options.with_coder(Coder::Max))?,
            Job::Columns => decode_column(gpu, stream)?,
            Job::Host => {
                let (frame, time) = timed(|| device.compress(values, &SHAPE, &options))?;
                (frame == cpu.compress(values, &SHAPE, &options)?, time)
            }
            Job::File => {
                let [on_host, on_gpu] = self.views(DType::F32, gpu, stream)?;
                let (file, time) = timed(|| file_of(&device, &on_gpu, &options))?;
                (file == file_of(&cpu, &on_host, &options)?, time)
            }
            Job::Decode => {
                let (decoded, time) = timed(|| gpu.decompress::<f32>(frame, stream))?;
                let expected = cpu.decompress::<f32>(&stream.download_vec(frame)?)?;
                (stream.download_vec(&decoded.values)? == expected.values, time)
            }
            Job::Batch => {
                let (lossless, mut on_host, mut on_gpu) = (Options::default(), vec![], vec![]);
                for dtype in [DType::F32, DType::BF16, DType::I64, DType::U8] {
                    let [host_view, gpu_view] = self.views(dtype, gpu, stream)?;
                    on_host.push((host_view, &lossless));
                    on_gpu.push((gpu_view, &lossless));
                }
                let (frames, time) = timed(|| gpu.compress_many(&on_gpu, stream))?;
                let frames = frames.iter().map(|(frame, _)| stream.download_vec(&frame));
                (frames.collect::<Result<Vec<_>, _>>()? == cpu.compress_many(&on_host)?, time)
            }
        };
        ensure!(agrees, "the GPU and the CPU disagree");
        Ok(time)
    }

    fn compress(&self, gpu: &Gpu, options: &Options) -> Result<(bool, Duration)> {
        let (frame, time) = timed(|| gpu.compress(&self.on_device, &SHAPE, options, &self.stream))?;
        let expected = warpfuse::compress(&self.values, &SHAPE, options)?;
        Ok((self.stream.download_vec(&frame)? == expected, time))
    }

    /// The bytes of the values as an array of `dtype`, on the host and on the device.
    fn views<'a>(
        &'a self,
        dtype: DType,
        gpu: &'a Gpu,
        stream: &'a StreamRef,
    ) -> Result<[ArrayView<'a>; 2]> {
        let shape = vec![SHAPE[0] * size_of::<f32>() / dtype.size(), SHAPE[1], SHAPE[2]];
        let view = |span| ArrayView::new(dtype.into(), Geometry::new(shape.clone(), None)?, span);
        let on_host = view(Memory::Host(bytemuck::cast_slice(&self.values)))?;
        Ok([on_host, view(Memory::Device(self.on_device.view().cast()?, gpu, stream))?])
    }
}

fn decode_column(gpu: &Gpu, stream: &Stream) -> Result<(bool, Duration)> {
    let on_host = workloads::COMMON[4].tree(1 << 22);
    let tree = on_host.try_map(&mut |bytes| -> warpfuse::Result<_> {
        Ok(DeviceBuffer::from_slice(stream, bytes)?)
    })?;
    let decoder = gpu.column_decoder(Executor::Auto);
    let (rows, time) =
        timed(|| decoder.prepare(&tree).and_then(|()| decoder.decode([&tree], stream)))?;
    Ok((stream.download_vec(&rows[0])? == decode_bytes(&on_host)?, time))
}

fn file_of(device: &Device, values: &ArrayView, options: &Options) -> warpfuse::Result<Vec<u8>> {
    let mut writer = Writer::new(Vec::new())?;
    writer.write_arrays(device, &[NewArray::of_view("a", values, options.clone())?], |_| Ok(()))?;
    writer.finish()
}
