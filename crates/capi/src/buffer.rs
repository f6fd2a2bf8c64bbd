//! The caller's buffers for frames, alone and beside their arrays.

use std::ffi::c_void;

use warpfuse::{CodecError, Error, are_apart};

use crate::array::{Array, warpfuse_array};
use crate::device::Worker;
use crate::memory::Span;
use crate::pointers::{self, Growable};
use crate::status::{Failure, Result, invalid};

/// Memory that has a frame at its start, or is to get one. A frame is one compressed array. It
/// records its type, shape and bound, but has no checksum.
#[repr(C)]
pub struct warpfuse_buffer {
    /// sizeof(warpfuse_buffer).
    pub struct_size: usize,
    /// The first byte. In GPU memory, it must be aligned to 4.
    pub data: *mut c_void,
    /// A `warpfuse_memory`. A buffer in GPU memory is used on its array's stream.
    pub memory: i32,
    /// How many bytes are there, which may be more than the frame has.
    pub size: usize,
    /// A result, which no call reads: the bytes of the frame that was written, or that did not fit.
    pub frame_size: usize,
}

// SAFETY: it starts with its size, and has only numbers and a raw pointer.
unsafe impl Growable for warpfuse_buffer {}

impl warpfuse_buffer {
    /// # Safety
    /// The buffer must be as the header describes, and its memory must outlive the result.
    pub(crate) unsafe fn span(&self) -> Result<Span> {
        // SAFETY: the caller vouches for the memory.
        unsafe { Span::new((self.data, self.memory), (0, self.size), "the buffer's data") }
    }
}

/// Arrays with their buffers, which have been checked. No array overlaps its own buffer, and either
/// all the buffers are on a GPU or none is.
pub(crate) struct Pairs<'a>(pub(crate) Vec<(Array<'a>, Span)>);

impl<'a> Pairs<'a> {
    /// # Safety
    /// There must be `count` arrays and buffers that are as the header describes. Their memory and
    /// streams must outlive the result.
    pub(crate) unsafe fn new(
        worker: &'a Worker,
        (arrays, buffers): (*const warpfuse_array, *const warpfuse_buffer),
        count: usize,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for both lists.
        let (arrays, buffers) = unsafe {
            (
                pointers::structs(arrays, count, "array")?,
                pointers::structs(buffers, count, "buffer")?,
            )
        };
        let pair = |array, buffer: &warpfuse_buffer| {
            // SAFETY: the caller vouches for what they point to.
            let (array, span) = unsafe { (Array::new(worker, array)?, buffer.span()?) };
            if buffer.memory != buffers[0].memory {
                return Err(invalid("the buffers must be all on the host, or all on the GPU"));
            }
            if span.is_on_gpu {
                array.place()?;
            }
            if !are_apart([array.span.addresses(), span.addresses()]) {
                return Err(invalid("the array overlaps its buffer"));
            }
            Ok((array, span))
        };
        let pairs = arrays.iter().zip(buffers).enumerate();
        let pairs = pairs
            .map(|(idx, (array, buffer))| pair(array, buffer).map_err(|it| it.in_list(idx, count)));
        pairs.collect::<Result<_>>().map(Self)
    }

    pub(crate) fn are_on_gpu(&self) -> bool {
        self.0.first().is_some_and(|(_, buffer)| buffer.is_on_gpu)
    }
}

/// The size of each frame, whether or not it had room, and the first failure.
pub(crate) fn frame_sizes(results: Vec<warpfuse::Result<usize>>) -> (Vec<usize>, Result<()>) {
    let sizes = results.iter().map(|result| match *result {
        Ok(size) => size,
        Err(Error::Codec(CodecError::OutputTooSmall { needed, .. })) => needed as usize,
        Err(_) => 0,
    });
    let mut failures = results.iter().enumerate().filter_map(|(idx, result)| {
        Some(Failure::from(result.as_ref().err()?).in_list(idx, results.len()))
    });
    (sizes.collect(), failures.next().map_or(Ok(()), Err))
}
