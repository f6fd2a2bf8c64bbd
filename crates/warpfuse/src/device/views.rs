//! A device's calls on arrays whose type is known only at run time.

use std::ops::Range;

use rayon::prelude::*;
use warpfuse_plan::with_element;

use crate::array::untyped::{values_in, values_in_mut};
use crate::cuda::DeviceSlice;
use crate::error::in_batch;
use crate::{
    ArrayView, ArrayViewMut, CodecError, Device, FrameInfo, Memory, Options, Result, threads,
};

impl Device {
    /// Like [`compress`](Self::compress), for a view. One in device memory is compressed where it
    /// lies, and only its frame is downloaded.
    ///
    /// # Errors
    /// Also if the view's type is foreign.
    pub fn compress_view(&self, values: &ArrayView, options: &Options) -> Result<Vec<u8>> {
        match values.span {
            Memory::Host(span) => with_element!(values.ty.in_frame()?, T => {
                let geometry = values.geometry.coded(&values.ty);
                let options = options.for_frame(&values.ty)?;
                self.compress::<T, [T]>(geometry.view(values_in(span)), &geometry.shape, &options)
            }),
            Memory::Device(_, gpu, stream) => {
                let made = gpu.compress_many(&[(values.clone(), options)], stream)?;
                Ok(stream.download_vec(&made.buffer.slice(made.frames[0].bytes.clone())?)?)
            }
        }
    }

    /// Like [`compress_view`](Self::compress_view), but writes the frame to the start of `frame`
    /// and gives its length.
    ///
    /// # Errors
    /// Also if the frame does not fit.
    pub fn compress_view_into(
        &self,
        values: &ArrayView,
        options: &Options,
        frame: &mut [u8],
    ) -> Result<usize> {
        match values.span {
            Memory::Host(span) => with_element!(values.ty.in_frame()?, T => {
                let geometry = values.geometry.coded(&values.ty);
                let options = options.for_frame(&values.ty)?;
                let view = geometry.view(values_in(span));
                self.compress_into::<T, [T]>(view, &geometry.shape, &options, frame)
            }),
            Memory::Device(_, gpu, stream) => {
                let made = gpu.compress_many(&[(values.clone(), options)], stream)?;
                let made = made.buffer.slice(made.frames[0].bytes.clone())?;
                let (needed, available) = (made.len() as u64, frame.len() as u64);
                let room = frame.get_mut(..made.len());
                stream.download(
                    &made,
                    room.ok_or(CodecError::OutputTooSmall { needed, available })?,
                )?;
                Ok(made.len())
            }
        }
    }

    /// Decodes a frame, or a [box](Self::decompress_region) of it, into a view of its type and
    /// shape. For one in device memory, only the frame is uploaded.
    ///
    /// # Errors
    /// As for [`decompress_into`](Self::decompress_into), or if the box is not inside the array.
    pub fn decompress_view(
        &self,
        frame: &[u8],
        region: Option<&[Range<usize>]>,
        out: ArrayViewMut,
    ) -> Result<()> {
        let info = FrameInfo::read(frame)?;
        let (geometry, ranges) = out.fit_frame(info.descriptor(), region)?;
        match out.span {
            Memory::Host(span) => with_element!(out.ty.dtype(), T => {
                let view = geometry.view(values_in_mut(span));
                match ranges {
                    Some(ranges) => self.decompress_region_into::<T, [T]>(frame, &ranges, view),
                    None => self.decompress_into::<T, [T]>(frame, view),
                }
            }),
            Memory::Device(_, gpu, stream) => {
                let frame = &frame[..info.frame_len().min(frame.len())];
                let mut uploaded = gpu.pool().alloc(stream, frame.len())?;
                stream.upload(frame, &mut uploaded)?;
                gpu.decompress_view(&uploaded, info.descriptor(), region, out)
            }
        }
    }

    /// [`compress_view`](Self::compress_view) of many arrays, side by side if all are on the host.
    /// [`Gpu::compress_many`](crate::cuda::Gpu::compress_many) leaves the frames of arrays in
    /// device memory there.
    ///
    /// # Errors
    /// As for [`compress_view`](Self::compress_view).
    pub fn compress_many(&self, arrays: &[(ArrayView, &Options)]) -> Result<Vec<Vec<u8>>> {
        let compress = |(idx, (values, options)): (_, &(_, &Options))| {
            let frame = self.compress_view(values, options);
            frame.map_err(|error| in_batch((idx, arrays.len()), error))
        };
        // A view's stream may be this thread's default stream, so the work stays on this thread.
        if arrays.iter().any(|(values, _)| matches!(values.span, Memory::Device(..))) {
            return arrays.iter().enumerate().map(compress).collect();
        }
        threads::install(|| arrays.par_iter().enumerate().map(compress).collect())
    }

    /// [`decompress_view`](Self::decompress_view) of many whole frames, in the same way.
    ///
    /// # Errors
    /// As for [`decompress_view`](Self::decompress_view), with the first frame that fails.
    pub fn decompress_many(&self, frames: Vec<(&[u8], ArrayViewMut)>) -> Result<()> {
        let n_frames = frames.len();
        let decode = |(idx, (frame, out))| {
            self.decompress_view(frame, None, out).map_err(|error| in_batch((idx, n_frames), error))
        };
        if frames.iter().any(|(_, out)| matches!(out.span, Memory::Device(..))) {
            return frames.into_iter().enumerate().try_for_each(decode);
        }
        let results = frames.into_par_iter().enumerate().map(decode);
        threads::install(|| results.find_first(Result::is_err).unwrap_or(Ok(())))
    }
}
