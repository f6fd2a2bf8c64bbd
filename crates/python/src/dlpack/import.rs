//! Borrows another library's array.
//!
//! A producer is trusted as far as DLPack requires: its pointers must be valid. Everything that can
//! be checked is.

use std::ptr::{self, NonNull};
use std::slice;

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern, prelude::*};
use warpfuse::Geometry;

use super::abi::{self, Exchange, Legacy, Managed, RawTensor, Versioned};
use crate::dtype::Kind;
use crate::error::{Error, Result};
use crate::tensor::{Owner, Tensor};

/// A producer's managed tensor, which goes back to it when this is dropped.
enum Loan {
    Legacy(NonNull<Legacy>),
    Versioned(NonNull<Versioned>),
}

// SAFETY: a managed tensor is only read, and DLPack lets any thread call its deleter.
unsafe impl Send for Loan {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loan {}

/// Borrows `array`. If `is_ordered` is set, the tensor's stream runs after all the work that the
/// array's library has queued on the array. Otherwise the caller must choose a stream.
pub fn import(array: &Bound<'_, PyAny>, is_ordered: bool) -> Result<Tensor> {
    match exchange_of(array)? {
        Some(exchange) => by_exchange(array, exchange),
        None => by_capsule(array, is_ordered),
    }
}

/// Borrows each array through its library's [`Exchange`] table, which it must have. Neighbours of
/// one type share one look-up of that table.
pub fn import_all(arrays: &[Bound<'_, PyAny>]) -> Result<Vec<Tensor>> {
    let mut tensors = Vec::with_capacity(arrays.len());
    for alike in arrays.chunk_by(|a, b| a.get_type_ptr() == b.get_type_ptr()) {
        let exchange = exchange_of(&alike[0])?.ok_or_else(|| refuse("it has no exchange table"))?;
        alike
            .iter()
            .try_for_each(|array| by_exchange(array, exchange).map(|it| tensors.push(it)))?;
    }
    Ok(tensors)
}

/// The table of the array's library, if it has one of our major version.
fn exchange_of(array: &Bound<'_, PyAny>) -> PyResult<Option<&'static Exchange>> {
    let found = array.get_type().getattr_opt(intern!(array.py(), "__dlpack_c_exchange_api__"))?;
    let capsule = found.and_then(|found| found.cast_into::<PyCapsule>().ok());
    let table = capsule.and_then(|capsule| capsule.pointer_checked(Some(Exchange::NAME)).ok());
    let mut table = table.map_or(ptr::null(), |table| table.cast::<Exchange>().as_ptr());
    // SAFETY: tables last as long as the process. Only the fields that all versions share are read
    // before the version is known.
    unsafe {
        while !table.is_null() && (*table).version.major != abi::VERSION.major {
            table = (*table).previous.cast_mut();
        }
        Ok(table.as_ref())
    }
}

/// Borrows through the exchange table. No streams need ordering, since our work will go on the
/// producer's own current stream.
fn by_exchange(array: &Bound<'_, PyAny>, exchange: &Exchange) -> Result<Tensor> {
    let check = |status| if status == 0 { Ok(()) } else { Err(PyErr::fetch(array.py())) };
    let (mut managed, mut stream) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the table is that of the array's type, and the GIL is held.
    check(unsafe { (exchange.lend)(array.as_ptr(), &mut managed) })?;
    let managed = NonNull::new(managed).ok_or_else(|| refuse("its library lent nothing"))?;
    let mut tensor = Loan::Versioned(managed).into_tensor()?;
    if let Some(ordinal) = tensor.gpu {
        // SAFETY: as above.
        check(unsafe { (exchange.current_stream)(abi::CUDA, ordinal as i32, &mut stream) })?;
        tensor.stream = Some(stream.expose_provenance());
    }
    Ok(tensor)
}

/// Borrows through `__dlpack__`. If `is_ordered` is set, the producer is asked to make the legacy
/// default stream wait for its own work.
fn by_capsule(array: &Bound<'_, PyAny>, is_ordered: bool) -> Result<Tensor> {
    let py = array.py();
    let (kind, ordinal) = array.call_method0(intern!(py, "__dlpack_device__"))?.extract()?;
    let stream = gpu_of(abi::Device { kind, ordinal })?.map(|_| abi::LEGACY_STREAM);

    let (method, max_version) = (intern!(py, "__dlpack__"), intern!(py, "max_version"));
    let arguments = PyDict::new(py);
    let asked = stream.map(|handle| if is_ordered { handle as isize } else { abi::NO_STREAM });
    arguments.set_item(intern!(py, "stream"), asked)?;
    arguments.set_item(max_version, (abi::VERSION.major, abi::VERSION.minor))?;
    let capsule = match array.call_method(method, (), Some(&arguments)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            arguments.del_item(max_version)?;
            array.call_method(method, (), Some(&arguments))
        }
        capsule => capsule,
    }?;

    let loan =
        (consume(&capsule).map(Loan::Versioned)).or_else(|| consume(&capsule).map(Loan::Legacy));
    let mut tensor = loan.ok_or_else(|| refuse("it gave no unused capsule"))?.into_tensor()?;
    tensor.stream = stream;
    Ok(tensor)
}

/// Takes over the managed tensor, if `capsule` owns one of this kind.
fn consume<M: Managed>(capsule: &Bound<'_, PyAny>) -> Option<NonNull<M>> {
    let capsule = capsule.cast::<PyCapsule>().ok()?;
    let managed = capsule.pointer_checked(Some(M::NAME)).ok()?;
    // SAFETY: the capsule is valid, so this cannot fail, and the name is static.
    unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), M::USED_NAME.as_ptr()) };
    Some(managed.cast())
}

impl Loan {
    fn into_tensor(self) -> Result<Tensor> {
        let (raw, flags) = self.read()?;
        let (gpu, kind) = (gpu_of(raw.device)?, Kind::from_dlpack(raw.data_type)?);
        // SAFETY: the loan keeps the shape and the strides alive.
        let geometry = unsafe { geometry_of(&raw, kind.size()) };
        let geometry = geometry.ok_or_else(|| refuse("its shape or strides are invalid"))?;
        let address = span_address(&raw, &geometry, kind)?;
        let is_unversioned = matches!(self, Self::Legacy(_));
        let mut tensor = Tensor::new(Owner::new(self), address, gpu, kind, geometry);
        tensor.is_unversioned = is_unversioned;
        // Writing to a copy would not reach the array.
        tensor.is_writable = flags & (abi::READ_ONLY | abi::IS_COPIED) == 0;
        Ok(tensor)
    }

    /// The description and the flags.
    fn read(&self) -> Result<(RawTensor, u64)> {
        // SAFETY: the tensor is live, and nothing past its version is read unless that is known.
        unsafe {
            match *self {
                Self::Legacy(managed) => Ok((managed.as_ref().tensor, 0)),
                Self::Versioned(managed) => match (*managed.as_ptr()).version.major {
                    1 => Ok((managed.as_ref().tensor, managed.as_ref().flags)),
                    major => Err(refuse(&format!("it uses DLPack version {major}"))),
                },
            }
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // Deleters take the GIL. Once the interpreter has gone there is none, and nothing to free.
        // SAFETY: the loan owns the tensor.
        Python::try_attach(|_| unsafe {
            match *self {
                Self::Legacy(managed) => Legacy::delete(managed.as_ptr()),
                Self::Versioned(managed) => Versioned::delete(managed.as_ptr()),
            }
        });
    }
}

/// The ordinal of a GPU, or `None` for the host.
fn gpu_of(device: abi::Device) -> Result<Option<usize>> {
    match (device.kind, usize::try_from(device.ordinal)) {
        (abi::CPU | abi::CUDA_HOST, _) => Ok(None),
        (abi::CUDA | abi::CUDA_MANAGED, Ok(ordinal)) => Ok(Some(ordinal)),
        (kind, _) => Err(refuse(&format!(
            "it is on device ({kind}, {}), which is neither the host nor a CUDA GPU",
            device.ordinal
        ))),
    }
}

/// # Safety
/// The shape and the strides must each be null or have `ndim` numbers.
unsafe fn geometry_of(raw: &RawTensor, value_size: usize) -> Option<Geometry> {
    let ndim = usize::try_from(raw.ndim).ok()?;
    let numbers = |first: *const i64| match ndim {
        0 => Some(&[][..]),
        // SAFETY: the caller vouches for a pointer that is not null.
        _ => (!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, ndim) }),
    };
    let shape = numbers(raw.shape)?.iter().map(|&extent| usize::try_from(extent).ok());
    // A producer may divide a negative stride in bytes as if it had no sign, which gives a huge
    // positive stride. Turning it back into bytes with wrapping recovers the sign.
    let signed =
        |&stride: &i64| (stride as isize).wrapping_mul(value_size as isize) / value_size as isize;
    let strides = numbers(raw.strides).map(|strides| strides.iter().map(signed).collect());
    Geometry::new(shape.collect::<Option<_>>()?, strides).ok()
}

/// The address of the lowest value, or 0 if there is none.
fn span_address(raw: &RawTensor, geometry: &Geometry, kind: &Kind) -> Result<usize> {
    let (value_size, alignment) = (kind.size(), kind.ty.dtype().size());
    if geometry.span_len == 0 {
        return Ok(0);
    }
    let first = raw.data.expose_provenance() as i128 + i128::from(raw.byte_offset);
    let start = first - geometry.offset as i128 * value_size as i128;
    let end = start + geometry.span_len as i128 * value_size as i128;
    if raw.data.is_null() || start <= 0 || end > isize::MAX as i128 {
        return Err(refuse("it has no memory, or its strides lead out of the address space"));
    }
    if start % alignment as i128 != 0 {
        return Err(refuse(&format!("its values are not aligned to {alignment} bytes")));
    }
    Ok(start as usize)
}

fn refuse(reason: &str) -> Error {
    PyBufferError::new_err(format!("cannot use the array: {reason}")).into()
}
