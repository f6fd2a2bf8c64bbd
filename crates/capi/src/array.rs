//! The caller's arrays.

use std::ffi::c_void;
use std::ops::Range;

use warpfuse::cuda::{Gpu, StreamRef};
use warpfuse::{ArrayView, ArrayViewMut, Geometry, Memory, StoredType};

use crate::device::Worker;
use crate::memory::Span;
use crate::pointers::{self, Growable};
use crate::status::{Result, invalid};
use crate::types::type_of;

/// The most axes that an array can have.
pub const WARPFUSE_MAX_RANK: usize = 32;

/// Values in the caller's memory, for a call to read or to fill.
#[repr(C)]
pub struct warpfuse_array {
    /// sizeof(warpfuse_array).
    pub struct_size: usize,
    /// The value whose indices are all 0.
    pub data: *mut c_void,
    /// A `warpfuse_type`.
    pub r#type: i32,
    /// A `warpfuse_memory`.
    pub memory: i32,
    /// For GPU memory, the cudaStream_t or CUstream to work on. NULL is the legacy default stream.
    pub stream: *mut c_void,
    /// The number of axes, which is 0 for a single value.
    pub rank: usize,
    /// The extents, with the slowest axis first, and then zeros.
    pub shape: [usize; WARPFUSE_MAX_RANK],
    /// The distance between neighbours along each axis, in values. It may be negative. If all are
    /// 0, the values are in C's order with no gaps.
    pub strides: [isize; WARPFUSE_MAX_RANK],
}

// SAFETY: it starts with its size, and has only numbers and raw pointers.
unsafe impl Growable for warpfuse_array {}

impl warpfuse_array {
    pub(crate) fn extents(&self) -> Result<&[usize]> {
        pointers::leading(&self.shape, self.rank, ("shape", "rank"))
    }
}

/// A `warpfuse_array` that has been checked.
pub(crate) struct Array<'a> {
    ty: StoredType,
    geometry: Geometry,
    pub(crate) span: Span,
    /// Set if the span is on a GPU.
    place: Option<(&'a Gpu, StreamRef<'a>)>,
}

impl<'a> Array<'a> {
    /// # Safety
    /// The array must be as the header describes, and its memory and stream must outlive the
    /// result.
    pub(crate) unsafe fn one(worker: &'a Worker, array: *const warpfuse_array) -> Result<Self> {
        // SAFETY: the caller vouches for the array.
        unsafe { Self::new(worker, &pointers::structs(array, 1, "array")?[0]) }
    }

    /// # Safety
    /// As for [`one`](Self::one).
    pub(crate) unsafe fn new(worker: &'a Worker, array: &warpfuse_array) -> Result<Self> {
        let (ty, shape) = (type_of(array.r#type)?, array.extents()?);
        let strides = Some(&array.strides[..shape.len()]).filter(|it| it.iter().any(|&s| s != 0));
        let is_unset = |(&stride, &extent): (&isize, &usize)| stride == 0 && extent > 1;
        if let Some(axis) = strides.and_then(|it| it.iter().zip(shape).position(is_unset))
            && !shape.contains(&0)
        {
            return Err(invalid(format!(
                "strides[{axis}] is 0; give every axis a stride, or none"
            )));
        }
        let geometry = Geometry::new(shape.to_vec(), strides.map(Vec::from))?;
        let (address, alignment) = (array.data, ty.dtype().size());
        if geometry.span_len > 0 && !address.addr().is_multiple_of(alignment) {
            return Err(invalid(format!(
                "the array's data is {address:p}, which is not aligned for {ty}"
            )));
        }
        let [n_before, len] =
            [geometry.offset, geometry.span_len].map(|it| it.saturating_mul(ty.size()));
        // SAFETY: the caller vouches for the memory and the stream.
        unsafe {
            let span = Span::new((array.data, array.memory), (n_before, len), "the array's data")?;
            let place = if span.is_on_gpu {
                Some((worker.gpu()?, worker.stream(array.stream)?))
            } else {
                None
            };
            Ok(Self { ty, geometry, span, place })
        }
    }

    /// Its GPU and its stream, for a call whose frame is in GPU memory.
    pub(crate) fn place(&self) -> Result<&(&'a Gpu, StreamRef<'a>)> {
        let on_host = || invalid("a frame in GPU memory needs its array to be there too");
        self.place.as_ref().ok_or_else(on_host)
    }

    /// # Safety
    /// Nothing may write its span while the view lives.
    pub(crate) unsafe fn view(&self) -> Result<ArrayView<'_>> {
        // SAFETY: `place` says where the span is, and the caller vouches for the rest.
        let span = unsafe {
            match &self.place {
                Some((gpu, stream)) => Memory::Device(self.span.on_gpu(), gpu, stream),
                None => Memory::Host(self.span.on_host()),
            }
        };
        Ok(ArrayView::new(self.ty.clone(), self.geometry.clone(), span)?)
    }

    /// # Safety
    /// Its values must be writable. On the host, nothing else may borrow its span while the view
    /// lives.
    pub(crate) unsafe fn view_mut(&self) -> Result<ArrayViewMut<'_>> {
        // SAFETY: `place` says where the span is, and the caller vouches for the rest.
        let span = unsafe {
            match &self.place {
                Some((gpu, stream)) => Memory::Device(self.span.on_gpu_mut(), gpu, stream),
                None => Memory::Host(self.span.on_host_mut()),
            }
        };
        Ok(ArrayView::new(self.ty.clone(), self.geometry.clone(), span)?)
    }

    /// The box of this array's shape that begins at `start`, or none if that is null.
    ///
    /// # Safety
    /// `start` must be null, or have an index for each of this array's axes.
    pub(crate) unsafe fn region(&self, start: *const usize) -> Result<Option<Vec<Range<usize>>>> {
        if start.is_null() {
            return Ok(None);
        }
        let shape = &self.geometry.shape;
        // SAFETY: the caller vouches for the indices.
        let axes = unsafe { pointers::values(start, shape.len(), "start") }?.iter().zip(shape);
        // A range that saturates lies outside every array, and is refused as that.
        Ok(Some(axes.map(|(&first, &extent)| first..first.saturating_add(extent)).collect()))
    }
}
