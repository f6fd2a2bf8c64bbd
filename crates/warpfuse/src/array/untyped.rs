//! Arrays whose type is known only at run time, and their frames.

use std::io;
use std::ops::{Deref, Range};

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse_plan::{memory, with_element};

use crate::cuda::{DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Gpu, StreamRef};
use crate::error::invalid;
use crate::{Descriptor, Device, Element, FrameInfo, Geometry, Options, Result, StoredType};

/// The bytes that are downloaded at a time, so that a call can be stopped in between.
const PIECE_LEN: usize = 32 << 20;

/// An array of any type, with any strides, in host or device memory.
///
/// ```
/// use warpfuse::{ArrayView, DType, Device, Geometry, Memory, Options};
///
/// // The transpose of a 2 × 3 matrix.
/// let span = Memory::Host(bytemuck::cast_slice(&[1i16, 2, 3, 4, 5, 6]));
/// let geometry = Geometry::new(vec![3, 2], Some(vec![1, 3]))?;
/// let view = ArrayView::new(DType::I16.into(), geometry, span)?;
///
/// let frame = Device::cpu().compress_view(&view, &Options::default())?;
/// assert_eq!(warpfuse::decompress::<i16>(&frame)?.values, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Debug)]
pub struct ArrayView<'a, H = &'a [u8], D = DeviceView<'a, u8>> {
    pub(crate) ty: StoredType,
    pub(crate) geometry: Geometry,
    span: Memory<'a, H, D>,
}

/// An [`ArrayView`] for a call to fill. It may lack axes along which there is only one value.
pub type ArrayViewMut<'a> = ArrayView<'a, &'a mut [u8], DeviceViewMut<'a, u8>>;

/// The bytes that an array [spans](Geometry), wherever they are.
#[derive(Debug)]
pub enum Memory<'a, H, D> {
    /// They are on the host.
    Host(H),
    /// They are on a GPU. A call uses them behind the work on this stream, and waits for it.
    Device(D, &'a StreamRef<'a>),
}

impl<'a, H: Deref<Target = [u8]>, D: DeviceSlice<u8>> ArrayView<'a, H, D> {
    /// The values of `ty` that lie in `span` as `geometry` says.
    ///
    /// # Errors
    /// If the span has another length than the geometry's, or is not aligned for the type.
    pub fn new(ty: StoredType, geometry: Geometry, span: Memory<'a, H, D>) -> Result<Self> {
        // The fields of a geometry are public, so they are worked out again.
        let geometry = Geometry::new(geometry.shape, Some(geometry.strides))?;
        let (size, n_values) = (ty.dtype().size(), geometry.span_len);
        let (address, len) = match &span {
            Memory::Host(bytes) => (bytes.as_ptr().addr(), bytes.len()),
            Memory::Device(bytes, _) => (bytes.device_ptr() as usize, bytes.len()),
        };
        if n_values.checked_mul(size) != Some(len) || (len > 0 && !address.is_multiple_of(size)) {
            return Err(invalid(format!("{len} bytes at {address:#x} are not {n_values} of {ty}")));
        }
        Ok(Self { ty, geometry, span })
    }
}

impl ArrayView<'_> {
    /// Gives `read` the span on the host. `check` can stop a download, by failing.
    pub(crate) fn on_host<T: Element, C: FnMut() -> io::Result<()>, R>(
        &self,
        mut check: C,
        read: impl FnOnce(&[T], C) -> Result<R>,
    ) -> Result<R> {
        match &self.span {
            Memory::Host([]) => read(&[], check),
            Memory::Host(bytes) => read(cast_slice(bytes), check),
            Memory::Device(bytes, stream) => {
                let mut values = memory::zeroed::<T>(self.geometry.span_len)?;
                let pieces = cast_slice_mut(&mut values).chunks_mut(PIECE_LEN);
                for (piece, at) in pieces.zip((0..).step_by(PIECE_LEN)) {
                    stream.download(&bytes.slice(at..at + piece.len())?, piece)?;
                    check()?;
                }
                read(&values, check)
            }
        }
    }
}

impl ArrayViewMut<'_> {
    /// Lets `write` change the span on the host.
    pub(crate) fn on_host_mut<T: Element>(
        self,
        write: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<()> {
        match self.span {
            Memory::Host([]) => write(&mut []),
            Memory::Host(bytes) => write(cast_slice_mut(bytes)),
            Memory::Device(bytes, stream) => {
                // The span may have gaps, which must come back as they are.
                let mut span = bytes.cast::<T>()?;
                let mut values = stream.download_vec(&span)?;
                write(&mut values)?;
                Ok(stream.upload(&values, &mut span)?)
            }
        }
    }

    /// The view's geometry with the axes of a box of values of `ty`, or else of their whole `shape`.
    pub(crate) fn fit(
        &self,
        ty: &StoredType,
        shape: &[usize],
        region: Option<&[Range<usize>]>,
    ) -> Result<Geometry> {
        if self.ty != *ty {
            return Err(invalid(format!("the values are {ty}, but the output is {}", self.ty)));
        }
        let extents = region.map(|region| Vec::from_iter(region.iter().map(Range::len)));
        self.geometry.with_unit_axes(extents.as_deref().unwrap_or(shape))
    }
}

impl Device {
    /// Like [`compress`](Self::compress), for a view. One in device memory is downloaded first.
    ///
    /// # Errors
    /// Also if the view's type is foreign.
    pub fn compress_view(&self, values: &ArrayView, options: &Options) -> Result<Vec<u8>> {
        let geometry = &values.geometry;
        with_element!(values.ty.in_frame()?, T => values.on_host(|| Ok(()), |span: &[T], _| {
            self.compress::<T, [T]>(geometry.view(span), &geometry.shape, options)
        }))
    }

    /// Decodes a frame, or a [box](Self::decompress_region) of it, into a view of its type and
    /// shape. One in device memory is filled by way of the host.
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
        let (dtype, shape) = (info.descriptor().spec().dtype(), info.descriptor().shape());
        let geometry = out.fit(&dtype.into(), shape, region)?;
        with_element!(dtype, T => out.on_host_mut(|span: &mut [T]| match region {
            Some(ranges) => self.decompress_region_into::<T, [T]>(frame, ranges, geometry.view(span)),
            None => self.decompress_into::<T, [T]>(frame, geometry.view(span)),
        }))
    }
}

impl Gpu {
    /// Compresses a view in device memory into the start of `frame`, and waits for its stream.
    /// Gives the frame's length and its descriptor.
    ///
    /// # Errors
    /// As for [`Compressor::compress`](crate::cuda::Compressor::compress), or if the view is on the
    /// host or its type is foreign.
    pub fn compress_view(
        &self,
        values: &ArrayView,
        options: &Options,
        frame: &mut impl DeviceSliceMut<u8>,
    ) -> Result<(usize, Descriptor)> {
        let Memory::Device(span, stream) = values.span else { return Err(not_on_a_gpu()) };
        with_element!(values.ty.in_frame()?, T => {
            let (geometry, span) = (&values.geometry, &span.cast::<T>()?);
            let compressor = self.compressor_for(geometry.view(span), &geometry.shape, options, stream)?;
            let len = compressor.compress(geometry.view(span), frame, stream)?;
            Ok((len, compressor.descriptor().clone()))
        })
    }

    /// Decodes a frame of `descriptor`, or a box of it, into a view in device memory, and waits for
    /// its stream.
    ///
    /// # Errors
    /// As for [`Decompressor::decompress_region`](crate::cuda::Decompressor::decompress_region), or
    /// if the view is on the host.
    pub fn decompress_view(
        &self,
        frame: &impl DeviceSlice<u8>,
        descriptor: &Descriptor,
        region: Option<&[Range<usize>]>,
        out: ArrayViewMut,
    ) -> Result<()> {
        let geometry = out.fit(&descriptor.spec().dtype().into(), descriptor.shape(), region)?;
        let Memory::Device(span, stream) = out.span else { return Err(not_on_a_gpu()) };
        with_element!(descriptor.spec().dtype(), T => {
            let (decoder, mut span) = (self.decompressor::<T>(descriptor)?, span.cast::<T>()?);
            match (region, geometry.view(&mut span)) {
                (Some(region), view) => decoder.decompress_region(frame, region, view, stream),
                (None, view) => decoder.decompress(frame, view, stream),
            }
        })
    }
}

fn not_on_a_gpu() -> crate::Error {
    invalid("the view is in host memory, which a Device takes".into())
}
