//! Times what a call costs beside its kernel: compiling, loading from the disk cache, queueing,
//! replaying a graph, and moving host memory through the device.

use std::time::Instant;

use anyhow::{Result, ensure};
use warpfuse::cuda::{
    Compiler, Context, DeviceBuffer, DiskCache, Gpu, Graph, PinnedBuffer, Status, Stream,
};
use warpfuse::{Bound, Device, Element, Options, Predictor};
use warpfuse_bench::timing::{gbps, median, wall_time};
use warpfuse_tests::array::smooth;

const BOUND: Bound = Bound::Absolute(0.1);

fn main() -> Result<()> {
    let context = Context::new(0)?;
    println!("{}", context.name());
    let cache = tempfile::tempdir()?;
    let fresh_gpu = || -> Result<Gpu> {
        let builder = Compiler::builder().disk_cache(Some(DiskCache::at(cache.path())));
        Ok(Gpu::with_compiler(builder.for_context(&context)?)?)
    };
    for state in ["first use", "from the disk cache"] {
        for predictor in &[Predictor::Lorenzo3D, Predictor::Adaptive3D, Predictor::Adaptive1D] {
            prepare::<f32>(state, &fresh_gpu()?, predictor)?;
            prepare::<f64>(state, &fresh_gpu()?, predictor)?;
        }
    }
    let gpu = fresh_gpu()?;
    small_calls(&gpu)?;
    host_to_host(&gpu)
}

fn prepare<T: Element>(state: &str, gpu: &Gpu, predictor: &Predictor) -> Result<()> {
    let options = Options::new(Bound::Relative(1e-3)).with_predictor(predictor.clone());
    let start = Instant::now();
    let compressor = gpu.compressor::<T>(&[64, 64, 64], &options)?;
    let compress = start.elapsed();
    gpu.decompressor::<T>(compressor.descriptor())?;
    let (spec, decompress) = (compressor.descriptor().spec(), start.elapsed() - compress);
    println!("{state}, {spec}: compressor {compress:.1?}, decompressor {decompress:.1?}");
    Ok(())
}

/// 1 MiB of values.
fn small_calls(gpu: &Gpu) -> Result<()> {
    const N_CALLS: u32 = 100;
    let (shape, context, stream) = ([64; 3], gpu.context(), Stream::new(gpu.context())?);
    let compressor = gpu.compressor::<f32>(&shape, &Options::new(BOUND))?;
    let decompressor = gpu.decompressor::<f32>(compressor.descriptor())?;
    let values = DeviceBuffer::from_slice(&stream, &smooth::<f32>(&shape))?;
    let mut decoded = DeviceBuffer::uninit(context, shape.iter().product())?;
    let mut frame = DeviceBuffer::uninit(context, compressor.max_frame_len())?;
    let mut scratch = DeviceBuffer::uninit(context, compressor.scratch_len())?;
    let mut status = DeviceBuffer::<Status>::uninit(context, 1)?;
    let mut round_trip = || {
        compressor.enqueue(&values, &mut frame, &mut scratch, &mut status, &stream)?;
        decompressor.enqueue(&frame, &mut decoded, &mut status, &stream)
    };

    for n_calls in [2, 20, N_CALLS] {
        let times = (0..101).map(|_| {
            stream.synchronize()?;
            let start = Instant::now();
            (0..n_calls / 2).try_for_each(|_| round_trip())?;
            Ok(start.elapsed() / n_calls)
        });
        let queueing = median(times.collect::<Result<_>>()?);
        println!("a warm asynchronous call, one of {n_calls}: {queueing:.1?} of host time");
    }

    let graph = Graph::capture(&stream, round_trip)?;
    // SAFETY: the buffers outlive the wait that follows every replay.
    let replay = || unsafe { graph.replay(&stream) };
    let alone = wall_time(201, || replay().and_then(|()| stream.synchronize()))?;
    let queued = wall_time(21, || {
        (0..N_CALLS).try_for_each(|_| replay())?;
        stream.synchronize()
    })? / N_CALLS;
    Status::wait(&status, &stream)?;
    println!("a graph's round trip of 1 MiB: {queued:.1?} back to back, {alone:.1?} with a wait");
    Ok(())
}

/// 1 GiB of values.
fn host_to_host(gpu: &Gpu) -> Result<()> {
    let (shape, context, stream) = ([256, 1024, 1024], gpu.context(), Stream::new(gpu.context())?);
    let (device, options) = (Device::from(gpu.clone()), Options::new(BOUND));
    let mut pageable = smooth::<f32>(&[8, 1024, 1024]).repeat(32);
    let mut pinned = PinnedBuffer::from_slice(context, &pageable)?;
    let expected = warpfuse::compress(&pageable, &shape, &options)?;
    let gbps = |time| gbps(1 << 30, time);

    let mut resident = DeviceBuffer::uninit(context, pinned.len())?;
    let up = gbps(wall_time(7, || stream.upload(&pinned, &mut resident))?);
    let down = gbps(wall_time(7, || stream.download(&resident, &mut pinned))?);
    println!("copy of pinned memory: {up:.1} GB/s to the device, {down:.1} GB/s back");

    let mut frames = (PinnedBuffer::zeroed(context, expected.len())?, vec![0; expected.len()]);
    for (kind, values, frame) in [
        ("pinned", &mut pinned[..], &mut frames.0[..]),
        ("pageable", &mut pageable[..], &mut frames.1[..]),
    ] {
        let compress =
            wall_time(7, || device.compress_into(&*values, &shape, &options, frame).map(drop))?;
        ensure!(*frame == *expected, "the frame differs from the CPU's");
        let decompress = wall_time(7, || device.decompress_into(frame, &mut *values))?;
        let (compress, decompress) = (gbps(compress), gbps(decompress));
        println!(
            "host to host, {kind}: compress {compress:.1} GB/s, decompress {decompress:.1} GB/s"
        );
    }
    Ok(())
}
