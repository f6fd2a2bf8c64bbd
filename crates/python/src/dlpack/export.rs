//! Lends a tensor to another library.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use pyo3::{ffi, prelude::*, types::PyCapsule};

use super::abi::{self, Legacy, Managed, RawTensor, Versioned};
use crate::tensor::Tensor;

/// One allocation that starts with the managed tensor, and owns all that it points to.
#[repr(C)]
struct Lent<M> {
    managed: M,
    keeps: (Tensor, Vec<i64>, Vec<i64>),
}

/// A capsule that shares the tensor's memory. It is versioned if there are `flags`.
pub fn export<'py>(
    py: Python<'py>,
    tensor: &Tensor,
    flags: Option<u64>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let shape: Vec<_> = tensor.geometry.shape.iter().map(|&extent| extent as i64).collect();
    let strides: Vec<_> = tensor.geometry.strides.iter().map(|&stride| stride as i64).collect();
    let raw = RawTensor {
        data: ptr::with_exposed_provenance_mut::<c_void>(tensor.first_address()),
        device: match tensor.gpu {
            Some(ordinal) => abi::Device { kind: abi::CUDA, ordinal: ordinal as i32 },
            None => abi::Device { kind: abi::CPU, ordinal: 0 },
        },
        ndim: shape.len() as i32,
        data_type: tensor.kind.in_dlpack,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let (keeps, context) = ((tensor.clone(), shape, strides), ptr::null_mut());
    match flags {
        Some(flags) => {
            let (version, deleter) = (abi::VERSION, Some(delete::<Versioned> as _));
            let managed = Versioned { version, context, deleter, flags, tensor: raw };
            capsule(py, Lent { managed, keeps })
        }
        None => {
            let managed = Legacy { tensor: raw, context, deleter: Some(delete::<Legacy>) };
            capsule(py, Lent { managed, keeps })
        }
    }
}

fn capsule<M: Managed>(py: Python<'_>, lent: Lent<M>) -> PyResult<Bound<'_, PyCapsule>> {
    let lent = NonNull::from(Box::leak(Box::new(lent)));
    // SAFETY: the box is freed once: by the consumer, by the capsule, or here if there is no
    // capsule.
    unsafe {
        let destructor = Some(delete_unless_used::<M> as _);
        PyCapsule::new_with_pointer_and_destructor(py, lent.cast(), M::NAME, destructor)
            .inspect_err(|_| delete::<M>(lent.as_ptr().cast()))
    }
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: the managed tensor is the first field of a boxed `Lent`, whose owner gives it up.
    drop(unsafe { Box::from_raw(managed.cast::<Lent<M>>()) });
}

unsafe extern "C" fn delete_unless_used<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes a live capsule, which owns the tensor until a consumer renames it.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 0 {
            M::delete(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}
