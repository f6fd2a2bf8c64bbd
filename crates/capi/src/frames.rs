//! Calls on frames that wait for their work.

use warpfuse::{CodecError, Options};

use crate::array::{Array, warpfuse_array};
use crate::batch;
use crate::buffer::{Pairs, frame_sizes, warpfuse_buffer};
use crate::device::{Worker, warpfuse_device};
use crate::memory::Span;
use crate::options::{self, warpfuse_options};
use crate::pointers;
use crate::status::{Result, guard, warpfuse_status};
use crate::types::type_of;

/// Gives the most bytes that a frame can take, which is a little more than its values do. Of
/// `array`, it reads only the type, the rank and the shape. If `options` is NULL, there is no
/// bound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_max_frame_size(
    array: *const warpfuse_array,
    options: *const warpfuse_options,
    size: *mut usize,
) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for all three pointers.
        let (size, array, options) = unsafe {
            let size = pointers::result(size, 0, "size")?;
            (size, &pointers::structs(array, 1, "array")?[0], options::one(options)?)
        };
        *size = options.descriptor(type_of(array.r#type)?, array.extents()?)?.max_frame_len();
        Ok(())
    })
}

/// Compresses an array into the start of a buffer, and sets its `frame_size`. If `options` is NULL,
/// there is no bound.
///
/// An array in GPU memory is compressed where it lies, and its buffer may be there or on the host.
/// The call waits for the array's stream. Nothing is ever written past the buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_compress(
    device: *const warpfuse_device,
    array: *const warpfuse_array,
    options: *const warpfuse_options,
    buffer: *mut warpfuse_buffer,
) -> warpfuse_status {
    let n_options = usize::from(!options.is_null());
    // SAFETY: the caller vouches for each pointer, which is a list of one.
    unsafe { warpfuse_compress_many(device, 1, array, options, n_options, buffer) }
}

/// Decodes a frame into an array of its type and shape, which may differ by axes of extent 1. It
/// waits for the array's stream. Only the array's values are written, even if the frame is damaged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_decompress(
    device: *const warpfuse_device,
    buffer: *const warpfuse_buffer,
    array: *const warpfuse_array,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer.
    unsafe { warpfuse_decompress_region(device, buffer, std::ptr::null(), array) }
}

/// Decodes the box of a frame that has the shape of `array`, from only the blocks that hold it.
/// `start` has the box's first index along each axis. If it is NULL, the box must be the whole
/// frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_decompress_region(
    device: *const warpfuse_device,
    buffer: *const warpfuse_buffer,
    start: *const usize,
    array: *const warpfuse_array,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer. `Pairs` has checked that the array and the
    // buffer are apart, and each span is taken for the kind of memory that it is.
    guard(|| unsafe {
        let worker = Worker::of(device)?;
        let (array, buffer) = Pairs::new(&worker, (array, buffer), 1)?.0.remove(0);
        let (region, out) = (array.region(start)?, array.view_mut()?);
        if !buffer.is_on_gpu {
            return Ok(worker.device.decompress_view(buffer.on_host(), region.as_deref(), out)?);
        }
        let ((gpu, stream), frame) = (array.place()?, buffer.on_gpu());
        let info = gpu.frame_info(&frame, stream)?;
        Ok(gpu.decompress_view(&frame, info.descriptor(), region.as_deref(), out)?)
    })
}

/// Compresses `count` arrays, each into its own buffer and with the bytes of a single call.
/// `n_options` is 0 for no bound, 1 to give all the same options, or `count` to give each its own.
///
/// Arrays on the host are compressed side by side. If the buffers are in GPU memory, the arrays
/// share their launches, on the stream of the first. A frame that does not fit does not harm the
/// others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_compress_many(
    device: *const warpfuse_device,
    count: usize,
    arrays: *const warpfuse_array,
    options: *const warpfuse_options,
    n_options: usize,
    buffers: *mut warpfuse_buffer,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer.
    guard(|| unsafe {
        let set_sizes = |size_of: &dyn Fn(usize) -> usize| -> Result<()> {
            let buffers = pointers::structs_mut(buffers, count, "buffer")?.iter_mut();
            buffers.enumerate().for_each(|(idx, buffer)| buffer.frame_size = size_of(idx));
            Ok(())
        };
        set_sizes(&|_| 0)?;
        let (worker, options) = (Worker::of(device)?, options::list(options, n_options, count)?);
        let pairs = Pairs::new(&worker, (arrays, buffers), count)?;
        let (sizes, outcome) = frame_sizes(match pairs.are_on_gpu() {
            true => batch::run(batch::bind_compress(&pairs, &options)?, &pairs)?,
            false => compress_to_host(&worker, &pairs, &options)?,
        });
        set_sizes(&|idx| sizes[idx])?;
        outcome
    })
}

/// Decodes `count` whole frames, each into its own array. They share the work as the arrays of
/// `warpfuse_compress_many` do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_decompress_many(
    device: *const warpfuse_device,
    count: usize,
    buffers: *const warpfuse_buffer,
    arrays: *const warpfuse_array,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer.
    guard(|| unsafe {
        let worker = Worker::of(device)?;
        let pairs = Pairs::new(&worker, (arrays, buffers), count)?;
        match pairs.are_on_gpu() {
            true => frame_sizes(batch::run(batch::bind_decompress(&pairs)?, &pairs)?).1,
            false => decompress_from_host(&worker, &pairs),
        }
    })
}

/// # Safety
/// The buffers must be on the host, and writable.
unsafe fn compress_to_host(
    worker: &Worker,
    Pairs(pairs): &Pairs,
    options: &[Options],
) -> Result<Vec<warpfuse::Result<usize>>> {
    // One frame goes straight to its buffer. Several are made in memory of our own and then copied,
    // since their buffers might overlap.
    if let [(array, buffer)] = &pairs[..] {
        // SAFETY: `Pairs` has checked that the two are apart, and the caller vouches for the
        // buffer.
        let (view, room) = unsafe { (array.view()?, buffer.on_host_mut()) };
        return Ok(vec![worker.device.compress_view_into(&view, &options[0], room)]);
    }
    // SAFETY: no buffer is borrowed until these views are gone.
    let view = |array| unsafe { Array::view(array) };
    let views = pairs.iter().zip(options.iter().cycle()).map(|(pair, it)| Ok((view(&pair.0)?, it)));
    let frames = worker.device.compress_many(&views.collect::<Result<Vec<_>>>()?)?;
    let place = |(frame, (_, buffer)): (Vec<u8>, &(_, Span))| {
        // SAFETY: nothing else is borrowed now, and the caller vouches for the buffer.
        let room = unsafe { buffer.on_host_mut() };
        let (needed, available) = (frame.len() as u64, room.len() as u64);
        let room = room.get_mut(..frame.len());
        room.ok_or(CodecError::OutputTooSmall { needed, available })?.copy_from_slice(&frame);
        Ok(frame.len())
    };
    Ok(frames.into_iter().zip(pairs).map(place).collect())
}

/// Decodes side by side, or in turn if some spans overlap, as those of interleaved fields do.
///
/// # Safety
/// The buffers must be on the host, and the arrays writable.
unsafe fn decompress_from_host(worker: &Worker, Pairs(pairs): &Pairs) -> Result<()> {
    let decode = |pairs: &[(Array, Span)]| -> Result<()> {
        // SAFETY: all the spans that are borrowed at one time are apart.
        let jobs =
            pairs.iter().map(|(out, frame)| unsafe { Ok((frame.on_host(), out.view_mut()?)) });
        Ok(worker.device.decompress_many(jobs.collect::<Result<_>>()?)?)
    };
    let spans = pairs.iter().flat_map(|(array, buffer)| [array.span, *buffer]);
    if warpfuse::are_apart(spans.map(Span::addresses)) {
        return decode(pairs);
    }
    let mut turns = pairs.chunks(1).enumerate();
    turns.try_for_each(|(idx, pair)| decode(pair).map_err(|it| it.in_list(idx, pairs.len())))
}
