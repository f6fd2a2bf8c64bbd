//! Compression that was prepared in advance.

use std::marker::PhantomData;

use warpfuse_codegen::array::{Pass, scratch_len};
use warpfuse_plan::{Layout, Tolerance};

use super::prepared::{Memory, Operands, Prepared};
use crate::cuda::{
    AsStream, DeviceSlice, DeviceSliceMut, DeviceView, Gpu, PoolGuard, Status, StreamRef,
};
use crate::{CodecError, Descriptor, Element, Result, View, error::invalid};

/// Compresses arrays of one shape, with one set of options. [`Gpu::compressor`] makes it.
///
/// A frame's buffer must be aligned to 4 bytes. Threads and streams may share a compressor.
#[derive(Clone, Debug)]
pub struct Compressor<T> {
    prepared: Prepared,
    values: PhantomData<T>,
}

/// An array whose frame's length is known, and that can now be packed. [`Compressor::measure`]
/// makes it.
#[derive(Debug)]
pub struct Measured<'a, T> {
    prepared: &'a Prepared,
    values: DeviceView<'a, T>,
    layout: Layout,
    scratch: PoolGuard<'a, u8>,
    stream: StreamRef<'a>,
    frame_len: usize,
}

impl<T: Element> Compressor<T> {
    pub(crate) fn new(gpu: &Gpu, descriptor: Descriptor, tolerance: Tolerance) -> Result<Self> {
        let prepared = Prepared::new(gpu, Pass::Compress, descriptor, tolerance)?;
        Ok(Self { prepared, values: PhantomData })
    }

    /// The spec and the shape, which is all that [`Gpu::decompressor`] needs.
    pub fn descriptor(&self) -> &Descriptor {
        &self.prepared.descriptor
    }

    /// The most bytes that a frame can take. A shorter buffer serves if the frame fits it.
    pub fn max_frame_len(&self) -> usize {
        self.descriptor().max_frame_len()
    }

    /// The bytes of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        scratch_len(self.descriptor())
    }

    /// Compresses in one pass, with scratch from the pool. Waits for the stream, and gives the
    /// frame's length.
    ///
    /// # Errors
    /// If the view does not match the shape, the frame does not fit, or the device fails. Nothing
    /// is written past the frame's buffer.
    pub fn compress<'a, B: DeviceSlice<T> + ?Sized + 'a>(
        &self,
        values: impl Into<View<&'a B>>,
        frame: &mut (impl DeviceSliceMut<u8> + ?Sized),
        stream: &(impl AsStream + ?Sized),
    ) -> Result<usize> {
        let (View { buffer, layout }, stream) = (values.into(), stream.as_stream()?);
        let operands = Operands::new(buffer, &layout, Memory::of(frame), 0);
        let _guards = (stream.read(buffer)?, stream.write(frame)?);
        // SAFETY: `_guards` holds the guards of both buffers.
        unsafe { self.prepared.run(Pass::Compress, operands, &stream) }
    }

    /// Queues compression in one pass. It does not wait, compile or allocate device memory, so it
    /// can be captured in a graph. The frame's length, or that it did not fit, is left in `status`.
    ///
    /// `scratch` is at least [`scratch_len`](Self::scratch_len) bytes of anything, aligned to 8.
    /// Calls that may run at the same time need scratch and a status each.
    ///
    /// # Errors
    /// If the view does not match the shape, a buffer is misaligned or too short, or the device
    /// fails.
    pub fn enqueue<'a, B: DeviceSlice<T> + ?Sized + 'a>(
        &self,
        values: impl Into<View<&'a B>>,
        frame: &mut (impl DeviceSliceMut<u8> + ?Sized),
        scratch: &mut (impl DeviceSliceMut<u8> + ?Sized),
        status: &mut (impl DeviceSliceMut<Status> + ?Sized),
        stream: &(impl AsStream + ?Sized),
    ) -> Result<()> {
        let (needed, available) = (self.scratch_len(), scratch.len());
        if available < needed {
            let message = format!("the scratch has {available} bytes, but needs {needed}");
            return Err(invalid(message));
        }
        let (View { buffer, layout }, stream) = (values.into(), stream.as_stream()?);
        let operands = Operands::new(buffer, &layout, Memory::of(frame), scratch.device_ptr());
        let _guards = (stream.read(buffer)?, stream.write(frame)?, stream.write(scratch)?);
        // SAFETY: `_guards` holds the guards of all three buffers, and the scratch is long enough.
        unsafe { self.prepared.enqueue(Pass::Compress, operands, status, &stream) }
    }

    /// Finds the exact length of the frame, so that its buffer need not be sized for the worst
    /// case. Waits for the stream. The first call compiles this path's kernels.
    ///
    /// # Errors
    /// If the view does not match the shape, or the device fails.
    pub fn measure<'a, B: DeviceSlice<T> + ?Sized + 'a>(
        &'a self,
        values: impl Into<View<&'a B>>,
        stream: &'a (impl AsStream + ?Sized),
    ) -> Result<Measured<'a, T>> {
        let (View { buffer, layout }, prepared) = (values.into(), &self.prepared);
        prepared.compile(&[Pass::Measure, Pass::Pack])?;
        let scratch = prepared.pool.alloc(stream, self.scratch_len())?;
        let stream = stream.as_stream()?;
        let operands = Operands::new(buffer, &layout, Memory::default(), scratch.device_ptr());
        let guard = stream.read(buffer)?;
        // SAFETY: `guard` is that of the values, and the scratch is long enough and this stream's.
        let frame_len = unsafe { prepared.run(Pass::Measure, operands, &stream) }?;
        drop(guard);
        Ok(Measured { prepared, values: buffer.view(), layout, scratch, stream, frame_len })
    }
}

impl<T: Element> Measured<'_, T> {
    /// The frame's length in bytes.
    pub fn frame_len(&self) -> usize {
        self.frame_len
    }

    /// Writes the frame, with the same bytes as a single pass gives. Waits for the stream.
    ///
    /// # Errors
    /// If the buffer is too short or misaligned, the values have changed so that a block has
    /// another size, or the device fails.
    pub fn pack(&self, frame: &mut (impl DeviceSliceMut<u8> + ?Sized)) -> Result<()> {
        let Self { prepared, values, layout, scratch, stream, frame_len } = self;
        if frame.len() < *frame_len {
            let (needed, available) = (*frame_len as u64, frame.len() as u64);
            return Err(CodecError::OutputTooSmall { needed, available }.into());
        }
        let operands = Operands::new(values, layout, Memory::of(frame), scratch.device_ptr());
        let _guards = (stream.read(values)?, stream.write(frame)?);
        // SAFETY: `_guards` holds the guards of both buffers, and the scratch is as `measure` left
        // it.
        unsafe { prepared.run(Pass::Pack, operands, stream) }.map(drop)
    }
}
