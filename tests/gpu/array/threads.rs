//! Many threads and streams at once.

use std::sync::Barrier;
use std::thread;

use warpfuse::cuda::{DeviceBuffer, DeviceSlice, Gpu, Status, Stream};
use warpfuse::{Bound, Result};
use warpfuse_tests::array::{Case, smooth};

use super::gpu;

#[test]
#[ignore = "needs a GPU"]
fn eight_threads_leave_device_memory_flat() -> Result<()> {
    const N_THREADS: usize = 8;
    let gpu = Gpu::with_compiler(gpu().compiler().clone())?;
    let round_trips = |thread_idx: usize, n_calls: usize, start: &Barrier| -> Result<()> {
        let shape = [16 + thread_idx, 60, 70];
        let case = Case::new(&smooth::<f32>(&shape), &shape, Bound::Relative(1e-3));
        let (stream, expected) = (Stream::new(gpu.context())?, case.reference_frame());
        let values = DeviceBuffer::from_slice(&stream, &case.buffer)?;
        start.wait();
        for _ in 0..n_calls {
            let frame = gpu.compress(&values, &shape, &case.options, &stream)?;
            gpu.decompress::<f32>(&frame, &stream)?;
            assert!(stream.download_vec(&frame)? == expected, "thread {thread_idx}");
        }
        Ok(())
    };
    // The free memory after a run, once the pool has given back all that it can.
    let free_after = |n_calls| -> Result<usize> {
        let start = &Barrier::new(N_THREADS);
        thread::scope(|scope| {
            let spawn = |idx| scope.spawn(move || round_trips(idx, n_calls, start));
            let threads: Vec<_> = (0..N_THREADS).map(spawn).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        gpu.pool().trim(0);
        Ok(gpu.context().memory_info()?.free_bytes)
    };
    let (before, after) = (free_after(10)?, free_after(1000)?);
    let stats = gpu.pool().stats();
    assert!(stats.reserved_bytes == 0 && stats.peak_reserved_bytes < 16 << 20, "{stats:?}");
    assert!(after + (4 << 20) >= before, "free memory fell from {before} to {after}");
    Ok(())
}

/// Each launch wants the whole device, so neither has all its CTAs resident.
#[test]
#[ignore = "needs a GPU"]
fn two_streams_share_the_device_and_outlive_their_handles() -> Result<()> {
    let case = Case::line(&smooth::<f32>(&[30_000_000]), Bound::Absolute(1e-2));
    let (gpu, expected) = (Gpu::with_compiler(gpu().compiler().clone())?, case.reference_frame());
    let (context, reader) = (gpu.context().clone(), Stream::new(gpu.context())?);
    let values = DeviceBuffer::from_slice(&reader, &case.buffer)?;
    let compressor = gpu.compressor::<f32>(&case.shape, &case.options)?;
    let streams = [Stream::new(&context)?, Stream::new(&context)?];
    let mut outputs = Vec::new();
    for _ in 0..8 {
        let frame = DeviceBuffer::uninit(&context, expected.len())?;
        outputs.push((frame, DeviceBuffer::<Status>::uninit(&context, 1)?));
    }
    for ((frame, status), stream) in outputs.iter_mut().zip(streams.iter().cycle()) {
        let mut scratch = gpu.pool().alloc(stream, compressor.scratch_len())?;
        compressor.enqueue(&values, frame, &mut scratch, status, stream)?;
    }
    streams.iter().try_for_each(|stream| reader.wait_for(stream))?;
    drop((streams, compressor, gpu, values));

    for (frame, status) in &outputs {
        assert_eq!(Status::wait(status, &reader)?, frame.len());
        assert!(reader.download_vec(frame)? == expected);
    }
    Ok(())
}
