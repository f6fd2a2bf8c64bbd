//! An array in host or device memory, whoever owns it.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyTuple};
use warpfuse::Element;
use warpfuse::cuda::{Context, DeviceBuffer, DeviceSlice, DeviceView, DeviceViewMut};

use crate::dlpack::{self, abi};
use crate::dtype::Kind;
use crate::error::{Result, invalid};
use crate::geometry::Geometry;
use crate::host;
use crate::interrupt::Interrupts;
use crate::process::Process;

/// The bytes that are downloaded at a time, so that Ctrl-C need not wait for the rest.
const PIECE_LEN: usize = 32 << 20;

/// A checked description of an array, which keeps its memory alive. Clones share that memory.
#[pyclass(frozen, module = "warpfuse._native")]
#[derive(Clone)]
pub struct Tensor {
    memory: Arc<Memory>,
    /// The address of the lowest value, which is aligned for its type.
    address: usize,
    /// The ordinal of the GPU that has the memory, unless the host does.
    #[pyo3(get)]
    pub gpu: Option<usize>,
    pub kind: Kind,
    pub geometry: Geometry,
    /// The handle of the stream that work on the values must follow, unless none is pending. It is
    /// good only during the call that was given the array.
    pub stream: Option<usize>,
    pub is_writable: bool,
    /// Its producer is from before DLPack 1, and so could not say that it is read-only.
    #[pyo3(get)]
    pub is_unversioned: bool,
}

/// Whatever frees a tensor's memory when it is dropped.
pub struct Memory {
    _owner: Box<dyn Send + Sync>,
    /// The context in which a consumer may have queued work on it.
    consumer: OnceLock<Context>,
}

#[pymethods]
impl Tensor {
    /// Borrows an array through DLPack. `dtype` gives its bits another meaning of the same size.
    #[new]
    #[pyo3(signature = (array, dtype=None))]
    fn borrow(array: &Bound<'_, PyAny>, dtype: Option<&str>) -> Result<Self> {
        let mut tensor = dlpack::import(array)?;
        if let Some(kind) = dtype.map(Kind::named).transpose()? {
            if kind.dtype.size() != tensor.kind.dtype.size() {
                return Err(invalid(format!("{} cannot hold {}", tensor.kind.name, kind.name)));
            }
            tensor.kind = kind;
        }
        Ok(tensor)
    }

    /// Allocates device memory from the driver.
    #[staticmethod]
    fn empty(py: Python<'_>, shape: Vec<usize>, dtype: &str, gpu: usize) -> Result<Self> {
        let (process, kind) = (Process::current(py)?, Kind::named(dtype)?);
        let geometry = Geometry::new(shape, None).ok_or_else(|| invalid("too large a shape"))?;
        let n_bytes = geometry.span_len.saturating_mul(kind.dtype.size());
        py.detach(|| {
            let buffer = DeviceBuffer::<u8>::uninit(process.gpu(gpu)?.context(), n_bytes)?;
            let address = buffer.device_ptr() as usize;
            Ok(Self::new(Memory::new(buffer), address, Some(gpu), kind, geometry))
        })
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.geometry.shape)
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        self.kind.name
    }

    #[getter]
    pub fn nbytes(&self) -> usize {
        self.geometry.n_values().saturating_mul(self.kind.dtype.size())
    }

    /// The bytes from the lowest value to just past the highest.
    #[getter]
    fn span_nbytes(&self) -> usize {
        self.byte_range().len()
    }

    /// The first `len` bytes of a buffer that a call has just written, and so has no work pending.
    fn finished(&self, len: usize) -> Result<Self> {
        let len = len.min(self.frame_len()?);
        let geometry = Geometry { shape: vec![len], strides: vec![1], offset: 0, span_len: len };
        Ok(Self { geometry, stream: None, ..self.clone() })
    }

    /// The tensor itself if it is on the host, or else a copy there with the same strides.
    #[pyo3(name = "on_host")]
    fn py_on_host(&self, py: Python<'_>) -> Result<Self> {
        let process = Process::current(py)?;
        py.detach(|| self.on_host(process))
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
            self.memory.consumer.get_or_init(|| context.clone());
        }
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        let flags = flag(!self.is_writable, abi::READ_ONLY) | flag(copied, abi::IS_COPIED);
        Ok(dlpack::export(py, self, versioned.then_some(flags))?)
    }
}

impl Tensor {
    /// `memory` must keep alive the span of `geometry` from `address`, which must be aligned.
    pub fn new(
        memory: Memory,
        address: usize,
        gpu: Option<usize>,
        kind: Kind,
        geometry: Geometry,
    ) -> Self {
        let memory = Arc::new(memory);
        Self {
            memory,
            address,
            gpu,
            kind,
            geometry,
            stream: None,
            is_writable: true,
            is_unversioned: false,
        }
    }

    pub fn on_host(&self, process: &Process) -> Result<Self> {
        let Some(ordinal) = self.gpu else { return Ok(self.clone()) };
        let n_bytes = self.byte_range().len();
        let mut words = bytemuck::try_zeroed_vec::<u64>(n_bytes.div_ceil(8))
            .map_err(|()| warpfuse::Error::OutOfHostMemory(n_bytes))?;
        let stream = process.gpu(ordinal)?.stream_after(&[self])?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        let (span, mut interrupts) = (self.device_span::<u8>()?, Interrupts::new());
        for (piece, at) in bytes[..n_bytes].chunks_mut(PIECE_LEN).zip((0..).step_by(PIECE_LEN)) {
            stream.download(&span.slice(at..at + piece.len())?, piece)?;
            interrupts.check()?;
        }
        let address = words.as_mut_ptr().expose_provenance();
        Ok(Self::new(Memory::new(words), address, None, self.kind, self.geometry.clone()))
    }

    /// The address of the value whose indices are all 0.
    pub fn first_address(&self) -> usize {
        self.address + self.geometry.offset * self.kind.dtype.size()
    }

    /// The number of bytes, if this can hold a frame.
    pub fn frame_len(&self) -> Result<usize> {
        if self.kind == Kind::BYTE && self.geometry.shape.len() == 1 && self.geometry.is_dense() {
            return Ok(self.geometry.span_len);
        }
        Err(invalid("a frame is bytes, or a contiguous uint8 array with one axis"))
    }

    /// Fails if the two might share memory.
    pub fn check_apart(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.byte_range(), other.byte_range());
        if ours.start < theirs.end && theirs.start < ours.end {
            return Err(invalid("the input and the output share memory"));
        }
        Ok(())
    }

    /// All the host memory that the values span.
    pub fn host_span<T: Element>(&self) -> Result<&[T]> {
        let (first, len) = self.host_parts()?;
        // SAFETY: `memory` keeps the span alive, and any bits are a `T`. As with every extension
        // that releases the GIL, it is for the caller not to change the array during the call.
        Ok(unsafe { slice::from_raw_parts(first.as_ptr(), len) })
    }

    /// The same for writing, through a view that leaves any gaps alone.
    ///
    /// # Safety
    /// No other borrow may [share](Self::check_apart) the memory.
    #[expect(clippy::mut_from_ref, reason = "Python has no exclusive references")]
    pub unsafe fn host_span_mut<T: Element>(&self) -> Result<&mut [T]> {
        let (first, len) = self.writable()?.host_parts()?;
        // SAFETY: as in `host_span`, and the caller vouches that the borrow is the only one.
        Ok(unsafe { slice::from_raw_parts_mut(first.as_ptr(), len) })
    }

    /// All the device memory that the values span. Work on it must end before the call returns.
    pub fn device_span<T: Element>(&self) -> Result<DeviceView<'_, T>> {
        // SAFETY: `memory` keeps the span alive, and every call waits for the work that it queues.
        Ok(unsafe { DeviceView::from_raw(self.address as u64, self.span_len::<T>(true)?) })
    }

    /// The same for writing.
    pub fn device_span_mut<T: Element>(&self) -> Result<DeviceViewMut<'_, T>> {
        let len = self.writable()?.span_len::<T>(true)?;
        // SAFETY: as in `device_span`, and the producer allows writing.
        Ok(unsafe { DeviceViewMut::from_raw(self.address as u64, len) })
    }

    fn host_parts<T: Element>(&self) -> Result<(NonNull<T>, usize)> {
        let first = NonNull::new(ptr::with_exposed_provenance_mut(self.address));
        Ok((first.unwrap_or(NonNull::dangling()), self.span_len::<T>(false)?))
    }

    /// The length of the span as values of its own type, or as bytes.
    fn span_len<T: Element>(&self, on_gpu: bool) -> Result<usize> {
        if self.gpu.is_some() != on_gpu || ![self.kind.dtype, Kind::BYTE.dtype].contains(&T::DTYPE)
        {
            return Err(invalid("the array is on the wrong device, or has the wrong type"));
        }
        Ok(self.byte_range().len() / size_of::<T>())
    }

    fn writable(&self) -> Result<&Self> {
        if self.is_writable { Ok(self) } else { Err(invalid("the output is read-only")) }
    }

    fn byte_range(&self) -> Range<usize> {
        self.address..self.address + self.geometry.span_len * self.kind.dtype.size()
    }
}

impl Memory {
    pub fn new(owner: impl Send + Sync + 'static) -> Self {
        Self { _owner: Box::new(owner), consumer: OnceLock::new() }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // A consumer lets go with work still queued, on streams that DLPack does not name, and the
        // owner may reuse the memory at once. If waiting fails, the context runs no more work.
        if let Some(context) = self.consumer.get() {
            context.wait_until_idle().ok();
        }
    }
}
