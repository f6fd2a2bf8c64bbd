//! Calls on one array in device memory whose type is known only at run time.

use std::ops::Range;

use warpfuse_codegen::array::scratch_len;
use warpfuse_plan::with_element;

use crate::cuda::{DeviceSlice, DeviceSliceMut, Gpu, Status};
use crate::{ArrayView, ArrayViewMut, Descriptor, Options, Result};

impl Gpu {
    /// Decodes a frame of `descriptor`, or a box of it, into a view in device memory, and waits for
    /// its stream.
    ///
    /// # Errors
    /// As for [`Decompressor::decompress_region`](super::Decompressor::decompress_region), or if
    /// the view is on the host.
    pub fn decompress_view(
        &self,
        frame: &impl DeviceSlice<u8>,
        descriptor: &Descriptor,
        region: Option<&[Range<usize>]>,
        out: ArrayViewMut,
    ) -> Result<()> {
        let (geometry, region) = out.fit_frame(descriptor, region)?;
        let (span, stream) = out.into_device_span()?;
        with_element!(descriptor.spec().dtype(), T => {
            let (decoder, mut span) = (self.decompressor::<T>(descriptor)?, span.cast::<T>()?);
            match (region, geometry.view(&mut span)) {
                (Some(region), view) => decoder.decompress_region(frame, &region, view, stream),
                (None, view) => decoder.decompress(frame, view, stream),
            }
        })
    }

    /// The bytes of scratch that [`enqueue_compress`](Self::enqueue_compress) needs for an array.
    pub fn scratch_len(descriptor: &Descriptor) -> usize {
        scratch_len(descriptor)
    }

    /// [`Compressor::enqueue`](super::Compressor::enqueue) for a view, on its stream. The first
    /// call of a spec compiles.
    ///
    /// # Errors
    /// As for that and for [`compressor`](Self::compressor), or if the view is on the host.
    pub fn enqueue_compress(
        &self,
        values: &ArrayView,
        options: &Options,
        frame: &mut impl DeviceSliceMut<u8>,
        scratch: &mut impl DeviceSliceMut<u8>,
        status: &mut impl DeviceSliceMut<Status>,
    ) -> Result<()> {
        let ((span, stream), geometry) = (values.device_span()?, values.geometry.coded(&values.ty));
        with_element!(values.ty.in_frame()?, T => {
            let options = options.for_frame(&values.ty)?;
            let compressor = self.compressor::<T>(&geometry.shape, &options)?;
            compressor.enqueue(geometry.view(&span.cast::<T>()?), frame, scratch, status, stream)
        })
    }

    /// [`Decompressor::enqueue`](super::Decompressor::enqueue) for a view, on its stream. The first
    /// call of a spec compiles.
    ///
    /// # Errors
    /// As for that, or if the view is on the host.
    pub fn enqueue_decompress(
        &self,
        frame: &impl DeviceSlice<u8>,
        descriptor: &Descriptor,
        out: ArrayViewMut,
        status: &mut impl DeviceSliceMut<Status>,
    ) -> Result<()> {
        let (geometry, _) = out.fit_frame(descriptor, None)?;
        let (span, stream) = out.into_device_span()?;
        with_element!(descriptor.spec().dtype(), T => {
            let (decoder, mut span) = (self.decompressor::<T>(descriptor)?, span.cast::<T>()?);
            decoder.enqueue(frame, geometry.view(&mut span), status, stream)
        })
    }
}
