//! An array in host or device memory, whoever owns it.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyTuple};
use warpfuse::cuda::{Context, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut, PlacedFrame};
use warpfuse::{ArrayView, ArrayViewMut, Descriptor, Geometry, Memory, Options};

use crate::dlpack::{self, abi};
use crate::dtype::Kind;
use crate::error::{Result, invalid};
use crate::gpu::{Place, stream_after};
use crate::host;
use crate::process::Process;

/// A checked description of an array, which keeps its memory alive. Clones share that memory.
#[pyclass(frozen, module = "warpfuse._native")]
#[derive(Clone)]
pub struct Tensor {
    owner: Arc<Owner>,
    /// The address of the lowest value, which is aligned for its type.
    address: usize,
    /// The ordinal of the GPU that has the memory, unless the host does.
    #[pyo3(get)]
    pub gpu: Option<usize>,
    pub kind: &'static Kind,
    pub geometry: Geometry,
    /// The handle of the stream that work on the values must follow, unless none is pending. It is
    /// good only during the call that was given the array.
    pub stream: Option<usize>,
    pub is_writable: bool,
    /// Its producer is from before DLPack 1, and so could not say that it is read-only.
    #[pyo3(get)]
    pub is_unversioned: bool,
    /// What it holds, if it is a frame that a call has made.
    pub descriptor: Option<Descriptor>,
}

/// Whatever frees a tensor's memory when it is dropped.
pub struct Owner {
    _value: Box<dyn Send + Sync>,
    /// The context in which a consumer may have queued work on it.
    consumer: OnceLock<Context>,
}

#[pymethods]
impl Tensor {
    /// Borrows an array through DLPack. `dtype` gives its bits another meaning of the same size.
    /// `is_ordered` is as for [`dlpack::import()`].
    #[new]
    #[pyo3(signature = (array, dtype=None, *, is_ordered=true))]
    fn borrow(array: &Bound<'_, PyAny>, dtype: Option<&str>, is_ordered: bool) -> Result<Self> {
        let mut tensor = dlpack::import(array, is_ordered)?;
        if let Some(kind) = dtype.map(Kind::named).transpose()? {
            if (kind.size(), kind.ty.dtype().size())
                != (tensor.kind.size(), tensor.kind.ty.dtype().size())
            {
                return Err(invalid(format!("{} cannot hold {}", tensor.kind.name, kind.name)));
            }
            tensor.kind = kind;
        }
        Ok(tensor)
    }

    /// Borrows arrays that are all of one library, which has an exchange table.
    #[staticmethod]
    fn borrow_all(arrays: Vec<Bound<'_, PyAny>>) -> Result<Vec<Self>> {
        dlpack::import_all(&arrays)
    }

    /// Whether each tensor lies inside its PyTorch storage. `starts` and `lens` give the address
    /// and the bytes of each storage.
    #[staticmethod]
    fn all_fit(tensors: Vec<Py<Self>>, starts: Vec<usize>, lens: Vec<usize>) -> bool {
        tensors.iter().map(Py::get).zip(starts).zip(lens).all(|((tensor, start), len)| {
            let span = tensor.byte_range();
            span.is_empty() || (start != 0 && start <= span.start && span.end - start <= len)
        })
    }

    /// Allocates device memory from the driver.
    #[staticmethod]
    fn empty(py: Python<'_>, shape: Vec<usize>, dtype: &str, gpu: usize) -> Result<Self> {
        let (process, kind) = (Process::current(py)?, Kind::named(dtype)?);
        let geometry = Geometry::new(shape, None)?;
        let n_bytes = geometry.span_len.saturating_mul(kind.size());
        py.detach(|| {
            let buffer = DeviceBuffer::<u8>::uninit(process.gpu(gpu)?.context(), n_bytes)?;
            let address = buffer.device_ptr() as usize;
            Ok(Self::new(Owner::new(buffer), address, Some(gpu), kind, geometry))
        })
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.geometry.shape)
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        &self.kind.name
    }

    #[getter]
    pub fn nbytes(&self) -> usize {
        self.geometry.shape.iter().product::<usize>().saturating_mul(self.kind.size())
    }

    /// The tensor itself if it is on the host, or else a copy there with the same strides.
    fn on_host(&self, py: Python<'_>) -> Result<Self> {
        let process = Process::current(py)?;
        py.detach(|| {
            let Some((_, stream)) = self.place(process)? else { return Ok(self.clone()) };
            let n_bytes = self.byte_range().len();
            let mut words = bytemuck::try_zeroed_vec::<u64>(n_bytes.div_ceil(8))
                .map_err(|()| warpfuse::Error::OutOfHostMemory(n_bytes))?;
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..n_bytes];
            stream.download(&self.device_span()?, bytes)?;
            let address = words.as_mut_ptr().expose_provenance();
            Ok(Self::new(Owner::new(words), address, None, self.kind, self.geometry.clone()))
        })
    }

    /// A copy of all the host memory that the values span.
    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        host::to_bytes(py, self.host_span()?)
    }

    /// A DLPack capsule that shares the memory, on which no work may be pending.
    fn export<'py>(
        &self,
        py: Python<'py>,
        versioned: bool,
        copied: bool,
    ) -> Result<Bound<'py, PyCapsule>> {
        if let Some(ordinal) = self.gpu {
            let process = Process::current(py)?;
            let context = py.detach(|| process.gpu(ordinal))?.context();
            self.owner.consumer.get_or_init(|| context.clone());
        }
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        let flags = flag(!self.is_writable, abi::READ_ONLY) | flag(copied, abi::IS_COPIED);
        Ok(dlpack::export(py, self, versioned.then_some(flags))?)
    }
}

impl Tensor {
    /// `owner` must keep alive the span of `geometry` from `address`, which must be aligned.
    pub fn new(
        owner: Owner,
        address: usize,
        gpu: Option<usize>,
        kind: &'static Kind,
        geometry: Geometry,
    ) -> Self {
        Self {
            owner: Arc::new(owner),
            address,
            gpu,
            kind,
            geometry,
            stream: None,
            is_writable: true,
            is_unversioned: false,
            descriptor: None,
        }
    }

    /// The GPU that has the values, if one does, and the stream that comes after the work on them.
    pub fn place(&self, process: &Process) -> Result<Option<Place<'_>>> {
        let gpu = self.gpu.map(|ordinal| process.gpu(ordinal)).transpose()?;
        gpu.map(|gpu| Ok((gpu, stream_after(gpu, &[self])?))).transpose()
    }

    /// A frame in a buffer that a call has just written, and so has no work pending.
    pub fn frame_at(&self, frame: PlacedFrame) -> Result<Self> {
        let (owner, address) = (Arc::clone(&self.owner), self.address + frame.bytes.start);
        let (geometry, descriptor) =
            (Geometry::new(vec![frame.bytes.len()], None)?, Some(frame.descriptor));
        Ok(Self { owner, address, geometry, descriptor, stream: None, ..*self })
    }

    pub fn check_has_shape(&self, shape: &[usize]) -> Result<()> {
        if self.geometry.shape == shape {
            return Ok(());
        }
        Err(invalid(format!(
            "out has the shape {:?}, but the values have {shape:?}",
            self.geometry.shape
        )))
    }

    /// The address of the value whose indices are all 0.
    pub fn first_address(&self) -> usize {
        self.address + self.geometry.offset * self.kind.size()
    }

    /// The number of bytes, if this can hold a frame.
    pub fn frame_len(&self) -> Result<usize> {
        if self.kind.name == "uint8" && self.geometry.shape.len() == 1 && self.geometry.is_dense() {
            return Ok(self.geometry.span_len);
        }
        Err(invalid("a frame is bytes, or a contiguous uint8 array with one axis"))
    }

    /// Fails unless this can hold a frame, and shares no memory with `other`.
    pub fn check_apart(&self, other: &Self) -> Result<()> {
        self.frame_len()?;
        let (ours, theirs) = (self.byte_range(), other.byte_range());
        if ours.start < theirs.end && theirs.start < ours.end {
            return Err(invalid("the input and the output share memory"));
        }
        Ok(())
    }

    /// The library's view of the values. Those on a GPU need a place, and the others none.
    pub fn view<'a>(&'a self, place: Option<&'a Place<'a>>) -> Result<ArrayView<'a>> {
        let span = match place {
            Some((gpu, stream)) => Memory::Device(self.device_span()?, gpu, stream),
            None => Memory::Host(self.host_span()?),
        };
        Ok(ArrayView::new(self.kind.ty.clone(), self.geometry.clone(), span)?)
    }

    /// The same for writing.
    ///
    /// # Safety
    /// No other borrow may [share](Self::check_apart) the memory.
    pub unsafe fn view_mut<'a>(&'a self, place: Option<&'a Place<'a>>) -> Result<ArrayViewMut<'a>> {
        let span = match place {
            Some((gpu, stream)) => Memory::Device(self.device_span_mut()?, gpu, stream),
            // SAFETY: the caller vouches that the borrow is the only one.
            None => Memory::Host(unsafe { self.host_span_mut() }?),
        };
        Ok(ArrayViewMut::new(self.kind.ty.clone(), self.geometry.clone(), span)?)
    }

    /// All the host memory that the values span.
    pub fn host_span(&self) -> Result<&[u8]> {
        // SAFETY: `owner` keeps the span alive. As with every extension that releases the GIL, it
        // is for the caller not to change the array during the call.
        Ok(unsafe { self.span(false)?.as_ref() })
    }

    /// The same for writing.
    ///
    /// # Safety
    /// As for [`view_mut`](Self::view_mut).
    #[expect(clippy::mut_from_ref, reason = "the memory is not the tensor's own")]
    pub unsafe fn host_span_mut(&self) -> Result<&mut [u8]> {
        // SAFETY: as in `host_span`, and the caller vouches that the borrow is the only one.
        Ok(unsafe { self.writable()?.span(false)?.as_mut() })
    }

    /// All the device memory that the values span.
    pub fn device_span(&self) -> Result<DeviceView<'_, u8>> {
        // SAFETY: `owner` keeps the span alive, and a call either waits for the work that it
        // queues, or puts it on the stream behind which the array's library reuses memory.
        Ok(unsafe { DeviceView::from_raw(self.address as u64, self.span(true)?.len()) })
    }

    /// The same for writing.
    pub fn device_span_mut(&self) -> Result<DeviceViewMut<'_, u8>> {
        let len = self.writable()?.span(true)?.len();
        // SAFETY: as in `device_span`, and the producer allows writing.
        Ok(unsafe { DeviceViewMut::from_raw(self.address as u64, len) })
    }

    fn span(&self, on_gpu: bool) -> Result<NonNull<[u8]>> {
        if self.gpu.is_some() != on_gpu {
            return Err(invalid("the array is on the wrong device"));
        }
        let first = NonNull::new(ptr::with_exposed_provenance_mut(self.address));
        Ok(NonNull::slice_from_raw_parts(
            first.unwrap_or(NonNull::dangling()),
            self.byte_range().len(),
        ))
    }

    fn writable(&self) -> Result<&Self> {
        if self.is_writable { Ok(self) } else { Err(invalid("the output is read-only")) }
    }

    pub fn byte_range(&self) -> Range<usize> {
        self.address..self.address + self.geometry.span_len * self.kind.size()
    }
}

/// Cuts `items` into consecutive groups, within each of which no tensors overlap. Writing the
/// groups in turn means that where two tensors do overlap, the later one wins.
pub fn turns<I>(items: &[I], tensor_of: fn(&I) -> &Tensor) -> Vec<&[I]> {
    if warpfuse::are_apart(items.iter().map(|item| tensor_of(item).byte_range())) {
        return vec![items];
    }
    let (first, second) = items.split_at(items.len() / 2);
    [turns(first, tensor_of), turns(second, tensor_of)].concat()
}

/// Each array with its options, of which there is one for all or one for each.
pub fn views_to_compress<'a>(
    arrays: &'a [Py<Tensor>],
    options: &'a [Options],
    place: Option<&'a Place<'a>>,
) -> Result<Vec<(ArrayView<'a>, &'a Options)>> {
    let view = |array: &'a Tensor| array.kind.check_fits_a_frame().and_then(|()| array.view(place));
    arrays
        .iter()
        .zip(options.iter().cycle())
        .map(|(it, options)| Ok((view(it.get())?, options)))
        .collect()
}

impl Owner {
    pub fn new(value: impl Send + Sync + 'static) -> Self {
        Self { _value: Box::new(value), consumer: OnceLock::new() }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // A consumer may release the tensor with work still queued, on streams that DLPack does not
        // name. The memory may be reused at once, so this waits for the whole context. If waiting
        // fails, the context runs no more work.
        if let Some(context) = self.consumer.get() {
            context.wait_until_idle().ok();
        }
    }
}
