//! Calls on GPU memory that are prepared once, and then queued without waiting for the GPU.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{mem, ptr};

use warpfuse::Options;
use warpfuse::cuda::{ArrayBatch, Gpu, StreamRef};

use crate::array::warpfuse_array;
use crate::buffer::{Pairs, frame_sizes, warpfuse_buffer};
use crate::device::{Worker, warpfuse_device};
use crate::handle::{self, Owned};
use crate::options::{self, warpfuse_options};
use crate::pointers;
use crate::status::{Failure, Result, guard, invalid, warpfuse_status};

/// One or more arrays in GPU memory, bound to their buffers there, with their kernels and scratch.
pub struct warpfuse_batch(Owned<Mutex<Prepared>>);

struct Prepared {
    worker: Worker,
    batch: ArrayBatch<'static>,
    /// Until the batch is first queued, its statuses are uninitialised memory from the pool.
    was_queued: bool,
}

/// Prepares what `warpfuse_compress_many` would do with buffers in GPU memory. This compiles,
/// allocates and waits for the arrays' streams. WARPFUSE_CODER_MAX chooses its predictor now, by
/// the present values.
///
/// The values and the buffers must stay allocated for as long as the batch is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_prepare_compress(
    device: *const warpfuse_device,
    count: usize,
    arrays: *const warpfuse_array,
    options: *const warpfuse_options,
    n_options: usize,
    buffers: *const warpfuse_buffer,
    batch: *mut *mut warpfuse_batch,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer, and keeps the memory while the batch is used.
    guard(|| unsafe {
        let prepared = pointers::result(batch, ptr::null_mut(), "batch")?;
        let (worker, options) = (Worker::of(device)?, options::list(options, n_options, count)?);
        let pairs = Pairs::new(&worker, (arrays, buffers), count)?;
        *prepared = give(&worker, bind_compress(&pairs, &options)?);
        Ok(())
    })
}

/// Prepares what `warpfuse_decompress_many` would do, in the same way. Each buffer must hold a
/// frame already. The batch then decodes any frame there of that type, shape, coder and predictor,
/// such as all those that one compressing batch writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_prepare_decompress(
    device: *const warpfuse_device,
    count: usize,
    buffers: *const warpfuse_buffer,
    arrays: *const warpfuse_array,
    batch: *mut *mut warpfuse_batch,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer, and keeps the memory while the batch is used.
    guard(|| unsafe {
        let prepared = pointers::result(batch, ptr::null_mut(), "batch")?;
        let worker = Worker::of(device)?;
        *prepared =
            give(&worker, bind_decompress(&Pairs::new(&worker, (arrays, buffers), count)?)?);
        Ok(())
    })
}

/// Queues a batch on any stream of its GPU, for whatever its memory holds by then. It does not wait
/// for the GPU, compile or allocate GPU memory, so it can be captured in a CUDA graph.
///
/// Threads take turns with a batch, so this does wait for another thread's `warpfuse_batch_wait` on
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_batch_enqueue(
    batch: *mut warpfuse_batch,
    stream: *mut c_void,
) -> warpfuse_status {
    // SAFETY: the caller vouches for the handle and the stream.
    guard(|| unsafe {
        let Prepared { worker, batch, was_queued } =
            &mut *handle::borrow(batch, "batch")?.0.lock("batch")?;
        batch.enqueue(&worker.stream(stream)?)?;
        *was_queued = true;
        Ok(())
    })
}

/// Waits for the stream, and gives the error of the first array that failed in the batch's last
/// run, if any did. An array that fails does not harm the others.
///
/// Unless `frame_sizes` is NULL, it gets a size for each array: that of its frame, whether or not
/// the frame had room, or 0 if the frame is damaged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_batch_wait(
    batch: *mut warpfuse_batch,
    stream: *mut c_void,
    frame_sizes: *mut usize,
) -> warpfuse_status {
    // SAFETY: the caller vouches for the handle and the stream, and has room for each array's size.
    guard(|| unsafe {
        let Prepared { worker, batch, was_queued } =
            &*handle::borrow(batch, "batch")?.0.lock("batch")?;
        if !was_queued {
            return Err(invalid("the batch has never been queued"));
        }
        let (sizes, outcome) = self::frame_sizes(batch.wait(&worker.stream(stream)?)?);
        if !frame_sizes.is_null() {
            pointers::check(frame_sizes, sizes.len(), "frame_sizes")?;
            frame_sizes.copy_from_nonoverlapping(sizes.as_ptr(), sizes.len());
        }
        outcome
    })
}

/// Frees a batch, unless it is NULL. Its work may still be queued, but no graph that captured it
/// may be running or be launched again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_batch_close(batch: *mut warpfuse_batch) {
    // SAFETY: the caller gives up the handle.
    guard(|| unsafe { handle::take(batch, "batch") }.map(drop));
}

fn give(worker: &Worker, batch: ArrayBatch<'static>) -> *mut warpfuse_batch {
    let prepared = Prepared { worker: worker.clone(), batch, was_queued: false };
    handle::give(warpfuse_batch(Owned::new(Mutex::new(prepared))))
}

/// # Safety
/// The buffers must be writable, and all the memory must outlive the batch's work.
pub(crate) unsafe fn bind_compress(
    pairs: &Pairs,
    options: &[Options],
) -> Result<ArrayBatch<'static>> {
    let (gpu, stream) = place_of(pairs)?;
    let jobs = pairs.0.iter().zip(options.iter().cycle()).map(|((array, buffer), options)| {
        // SAFETY: `place_of` found that all are on the GPU, where a view is only an address.
        unsafe { Ok((array.view()?, options, buffer.on_gpu_mut())) }
    });
    let batch = gpu.bind_compress(jobs.collect::<Result<Vec<_>>>()?, stream)?;
    // SAFETY: the caller vouches for the memory.
    Ok(unsafe { unborrow(batch) })
}

/// # Safety
/// The arrays must be writable, and all the memory must outlive the batch's work.
pub(crate) unsafe fn bind_decompress(pairs: &Pairs) -> Result<ArrayBatch<'static>> {
    let ((gpu, stream), count) = (place_of(pairs)?, pairs.0.len());
    let infos = pairs.0.iter().enumerate().map(|(idx, (array, buffer))| {
        // SAFETY: `place_of` found that all are on the GPU.
        let info = gpu.frame_info(&unsafe { buffer.on_gpu() }, &array.place()?.1);
        info.map_err(|error| Failure::from(error).in_list(idx, count))
    });
    let infos = infos.collect::<Result<Vec<_>>>()?;
    let jobs = pairs.0.iter().zip(&infos).map(|((array, buffer), info)| {
        // SAFETY: as above, and there a view is only an address.
        unsafe { Ok((buffer.on_gpu(), info.descriptor(), array.view_mut()?)) }
    });
    let batch = gpu.bind_decompress(jobs.collect::<Result<Vec<_>>>()?, stream)?;
    // SAFETY: the caller vouches for the memory.
    Ok(unsafe { unborrow(batch) })
}

/// Runs a batch once on the stream that it was bound on, and waits even if queuing fails.
pub(crate) fn run(mut batch: ArrayBatch, pairs: &Pairs) -> Result<Vec<warpfuse::Result<usize>>> {
    let (_, stream) = place_of(pairs)?;
    Ok(batch.enqueue(stream).and(batch.wait(stream))?)
}

/// The GPU that has all the arrays and buffers, and the first array's stream.
fn place_of<'p, 'a>(pairs: &'p Pairs<'a>) -> Result<&'p (&'a Gpu, StreamRef<'a>)> {
    if !pairs.are_on_gpu() {
        return Err(invalid("a batch needs at least one array and its buffer, all in GPU memory"));
    }
    pairs.0[0].0.place()
}

/// # Safety
/// The batch must have been bound to views of raw addresses, whose memory outlives its work.
unsafe fn unborrow(batch: ArrayBatch<'_>) -> ArrayBatch<'static> {
    // SAFETY: the lifetime is that of the views that a batch keeps. It keeps no options,
    // descriptors or streams by reference, and a view of a raw address refers to nothing on the
    // host.
    unsafe { mem::transmute(batch) }
}
