//! Arrays whose type is known only at run time.

use std::ops::{Deref, Range};

use bytemuck::{cast_slice, cast_slice_mut};

use crate::cuda::{DeviceSlice, DeviceView, DeviceViewMut, Gpu, StreamRef};
use crate::error::invalid;
use crate::{Descriptor, Element, Geometry, Result, StoredType};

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
#[derive(Clone, Debug)]
pub struct ArrayView<'a, H = &'a [u8], D = DeviceView<'a, u8>> {
    pub(crate) ty: StoredType,
    pub(crate) geometry: Geometry,
    pub(crate) span: Memory<'a, H, D>,
}

/// An [`ArrayView`] for a call to fill. It may lack axes along which there is only one value.
pub type ArrayViewMut<'a> = ArrayView<'a, &'a mut [u8], DeviceViewMut<'a, u8>>;

/// The bytes that an array [spans](Geometry), wherever they are.
#[derive(Clone, Debug)]
pub enum Memory<'a, H, D> {
    /// They are on the host.
    Host(H),
    /// They are on this GPU. A call uses them behind the work on this stream.
    Device(D, &'a Gpu, &'a StreamRef<'a>),
}

impl<'a, H: Deref<Target = [u8]>, D: DeviceSlice<u8>> ArrayView<'a, H, D> {
    /// The values of `ty` that lie in `span` as `geometry` says.
    ///
    /// # Errors
    /// If the span has another length than the geometry's, or is not aligned for the type.
    pub fn new(ty: StoredType, geometry: Geometry, span: Memory<'a, H, D>) -> Result<Self> {
        // The fields of a geometry are public, so they are worked out again.
        let geometry = Geometry::new(geometry.shape, Some(geometry.strides))?;
        let (alignment, n_values) = (ty.dtype().size(), geometry.span_len);
        let (address, len) = match &span {
            Memory::Host(bytes) => (bytes.as_ptr().addr(), bytes.len()),
            Memory::Device(bytes, ..) => (bytes.device_ptr() as usize, bytes.len()),
        };
        if n_values.checked_mul(ty.size()) != Some(len)
            || (len > 0 && !address.is_multiple_of(alignment))
        {
            return Err(invalid(format!("{len} bytes at {address:#x} are not {n_values} of {ty}")));
        }
        Ok(Self { ty, geometry, span })
    }
}

impl<'a> ArrayView<'a> {
    pub(crate) fn device_span(&self) -> Result<(DeviceView<'a, u8>, &'a StreamRef<'a>)> {
        match self.span {
            Memory::Host(_) => Err(not_on_a_gpu()),
            Memory::Device(span, _, stream) => Ok((span, stream)),
        }
    }
}

impl<'a> ArrayViewMut<'a> {
    pub(crate) fn into_device_span(self) -> Result<(DeviceViewMut<'a, u8>, &'a StreamRef<'a>)> {
        match self.span {
            Memory::Host(_) => Err(not_on_a_gpu()),
            Memory::Device(span, _, stream) => Ok((span, stream)),
        }
    }

    /// Checks that the view can take `region` of an array of `ty` and `shape`, or all of it if
    /// there is no region. Gives the view's geometry with any axes of extent 1 that it lacks.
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

    /// Like [`fit`](Self::fit), for the array in a frame. The geometry and the region that it gives
    /// count the numbers in the frame, so those of complex values have a last axis of 2.
    pub(crate) fn fit_frame(
        &self,
        descriptor: &Descriptor,
        region: Option<&[Range<usize>]>,
    ) -> Result<(Geometry, Option<Vec<Range<usize>>>)> {
        let geometry = self.fit(&StoredType::of(descriptor), descriptor.logical_shape(), region)?;
        let geometry =
            if self.ty.is_complex() { geometry.coded(&self.ty).into_owned() } else { geometry };
        Ok((geometry, region.map(|region| self.ty.coded_region(region))))
    }
}

/// Casts bytes to values. The bytes must be aligned for `T`, unless they are empty.
pub(crate) fn values_in<T: Element>(bytes: &[u8]) -> &[T] {
    if bytes.is_empty() { &[] } else { cast_slice(bytes) }
}

pub(crate) fn values_in_mut<T: Element>(bytes: &mut [u8]) -> &mut [T] {
    if bytes.is_empty() { &mut [] } else { cast_slice_mut(bytes) }
}

fn not_on_a_gpu() -> crate::Error {
    invalid("the view is in host memory, which a Device takes".into())
}
