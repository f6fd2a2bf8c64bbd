//! Decoding that was prepared in advance.

use std::marker::PhantomData;
use std::ops::Range;

use warpfuse_codegen::array::Pass;
use warpfuse_plan::{Region, Tolerance, header};

use super::prepared::{Memory, Operands, Prepared};
use crate::cuda::{AsStream, DeviceSlice, DeviceSliceMut, Gpu, Status, StreamRef};
use crate::{CodecError, Descriptor, Element, FrameInfo, Result, View};

/// Decodes frames of one spec and shape. [`Gpu::decompressor`] makes it.
///
/// A frame starts its buffer, which must be aligned to 4 bytes and may be longer. It is not
/// trusted: damage never causes an access outside that buffer and the view.
#[derive(Clone, Debug)]
pub struct Decompressor<T> {
    prepared: Prepared,
    values: PhantomData<T>,
}

impl<T: Element> Decompressor<T> {
    pub(crate) fn new(gpu: &Gpu, descriptor: Descriptor) -> Result<Self> {
        descriptor.check_element::<T>()?;
        // The kernel reads the bound from the frame.
        let unused = Tolerance::lossless(T::DTYPE);
        let prepared = Prepared::new(gpu, Pass::Decompress, descriptor, unused)?;
        Ok(Self { prepared, values: PhantomData })
    }

    /// The spec and the shape.
    pub fn descriptor(&self) -> &Descriptor {
        &self.prepared.descriptor
    }

    /// Decodes a frame, and waits for the stream.
    ///
    /// # Errors
    /// If the view does not match the shape, the frame is damaged or has another descriptor, or the
    /// device fails.
    pub fn decompress<'a, B: DeviceSliceMut<T> + ?Sized + 'a>(
        &self,
        frame: &(impl DeviceSlice<u8> + ?Sized),
        values: impl Into<View<&'a mut B>>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<()> {
        let (View { buffer, layout }, stream) = (values.into(), stream.as_stream()?);
        if self.descriptor().n_values() == 0 {
            check_header(self.descriptor(), frame, &stream)?;
        }
        let operands = Operands::new(buffer, &layout, Memory::of(frame), 0);
        let _guards = (stream.read(frame)?, stream.write(buffer)?);
        // SAFETY: `_guards` holds the guards of both buffers.
        unsafe { self.prepared.run(Pass::Decompress, operands, &stream) }.map(drop)
    }

    /// Decodes a box of the array into a view of the box's shape, given a range for each axis,
    /// slowest first. It reads only the blocks that hold the box. Waits for the stream, and the
    /// first call compiles a kernel.
    ///
    /// # Errors
    /// As for [`decompress`](Self::decompress), or if the box does not lie inside the array.
    pub fn decompress_region<'a, B: DeviceSliceMut<T> + ?Sized + 'a>(
        &self,
        frame: &(impl DeviceSlice<u8> + ?Sized),
        ranges: &[Range<usize>],
        values: impl Into<View<&'a mut B>>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<()> {
        let (View { buffer, layout }, stream) = (values.into(), stream.as_stream()?);
        let region = Region::new(self.descriptor(), ranges)?;
        if region.n_values() == 0 {
            check_header(self.descriptor(), frame, &stream)?;
        }
        let operands = Operands::new(buffer, &layout, Memory::of(frame), 0);
        let _guards = (stream.read(frame)?, stream.write(buffer)?);
        // SAFETY: `_guards` holds the guards of both buffers.
        unsafe { self.prepared.run_region(&region, operands, &stream) }
    }

    /// Queues the decoding of a frame. It does not wait, compile or allocate device memory, so it
    /// can be captured in a graph. What is wrong with the frame, if anything, is left in `status`.
    /// An empty array launches nothing, so its frame is not looked at.
    ///
    /// # Errors
    /// If the view does not match the shape, a buffer is misaligned or too short, or the device
    /// fails.
    pub fn enqueue<'a, B: DeviceSliceMut<T> + ?Sized + 'a>(
        &self,
        frame: &(impl DeviceSlice<u8> + ?Sized),
        values: impl Into<View<&'a mut B>>,
        status: &mut (impl DeviceSliceMut<Status> + ?Sized),
        stream: &(impl AsStream + ?Sized),
    ) -> Result<()> {
        let (View { buffer, layout }, stream) = (values.into(), stream.as_stream()?);
        let operands = Operands::new(buffer, &layout, Memory::of(frame), 0);
        let _guards = (stream.read(frame)?, stream.write(buffer)?);
        // SAFETY: `_guards` holds the guards of both buffers, and decoding needs no scratch.
        unsafe { self.prepared.enqueue(Pass::Decompress, operands, status, &stream) }
    }
}

/// The kernels' check of a header, for a call that has no values and so launches none.
pub(super) fn check_header(
    descriptor: &Descriptor,
    frame: &(impl DeviceSlice<u8> + ?Sized),
    stream: &StreamRef,
) -> Result<()> {
    if frame_info(frame, stream)?.descriptor() == descriptor {
        return Ok(());
    }
    Err(CodecError::Corrupt("its header does not match the descriptor".into()).into())
}

/// Downloads and reads a frame's header.
pub(crate) fn frame_info(
    frame: &(impl DeviceSlice<u8> + ?Sized),
    stream: &StreamRef,
) -> Result<FrameInfo> {
    let start = frame.view().into_slice(..frame.len().min(header::MAX_LEN))?;
    FrameInfo::read(&stream.download_vec(&start)?)
}
