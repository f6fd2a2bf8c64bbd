//! The HDF5 filter plugin. `docs/hdf5.md` is its manual.
//!
//! It links no libhdf5, so one build serves every copy of that library, even several in one
//! process. This file is the boundary with C, which no panic crosses.

mod dataset;
mod datatype;
mod library;
mod padding;
mod pipeline;
mod values;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use warpfuse::chunk::hdf5::{FILTER_ID, Parameters};

use crate::library::{Buffer, Id, Library};

/// Errors only ever become messages.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// `H5Z_FLAG_REVERSE`: the chunk is being read.
const REVERSE: c_uint = 0x100;

/// `H5Z_class2_t`.
#[repr(C)]
struct FilterClass {
    version: c_int,
    id: c_int,
    has_encoder: c_uint,
    has_decoder: c_uint,
    name: *const c_char,
    /// HDF5 goes on if this declines an optional filter, so `set_local` does the refusing.
    can_apply: Option<extern "C" fn(Id, Id, Id) -> c_int>,
    set_local: extern "C" fn(Id, Id, Id) -> c_int,
    filter: unsafe extern "C" fn(
        c_uint,
        usize,
        *const c_uint,
        usize,
        &mut usize,
        &mut *mut c_void,
    ) -> usize,
}

// SAFETY: its one pointer is to a constant string.
unsafe impl Sync for FilterClass {}

static CLASS: FilterClass = FilterClass {
    version: 1,
    id: FILTER_ID as c_int,
    has_encoder: 1,
    has_decoder: 1,
    name: c"warpfuse".as_ptr(),
    can_apply: None,
    set_local,
    filter,
};

/// Says that this plugin is a filter: `H5PL_TYPE_FILTER`.
#[unsafe(no_mangle)]
pub extern "C" fn H5PLget_plugin_type() -> c_int {
    0
}

/// The filter's `H5Z_class2_t`, which a program may also pass to `H5Zregister` itself.
#[unsafe(no_mangle)]
pub extern "C" fn H5PLget_plugin_info() -> *const c_void {
    ptr::from_ref(&CLASS).cast()
}

/// Called when a dataset is created, with its creation properties and its type in the file.
extern "C" fn set_local(properties: Id, datatype: Id, _space: Id) -> c_int {
    let done = guarded("cannot filter this dataset", |library| {
        // A device that is missing would otherwise show only as chunks that were not compressed.
        values::device()?;
        dataset::complete_parameters(library, properties, datatype)
    });
    done.map_or(-1, |()| 0)
}

/// Replaces a chunk's buffer, and gives the length of what the new one holds. On failure it gives 0
/// and leaves the buffer as it was, because HDF5 stores that if the filter is optional.
///
/// # Safety
/// `words` must point to `n_words` words, and `buffer` to `len` bytes from HDF5's allocator.
unsafe extern "C" fn filter(
    flags: c_uint,
    n_words: usize,
    words: *const c_uint,
    len: usize,
    capacity: &mut usize,
    buffer: &mut *mut c_void,
) -> usize {
    // SAFETY: the caller vouches for both, and nothing changes them until the old buffer is freed.
    let (words, input) = unsafe { (borrow(words, n_words), borrow(buffer.cast::<u8>(), len)) };
    let is_reading = flags & REVERSE != 0;
    let failure = if is_reading { "cannot read a chunk" } else { "cannot compress a chunk" };
    let output = guarded(failure, |library| {
        let code = if is_reading { values::decode } else { values::encode };
        code(&Parameters::from_words(words)?, input, library)
    });
    output.map_or(0, |output: Buffer| {
        *capacity = output.len();
        // SAFETY: the old buffer is from the allocator of this library, and `input` is not used
        // again.
        unsafe { output.replace(buffer) };
        *capacity
    })
}

/// Does `work` for the library that is calling, and reports its error or its panic as a `failure`.
fn guarded<R>(failure: &str, work: impl FnOnce(Library) -> Result<R>) -> Option<R> {
    let library = Library::calling();
    let outcome = catch_unwind(AssertUnwindSafe(|| work(library)));
    let outcome = outcome.unwrap_or_else(|_| Err("the filter panicked, which is a bug".into()));
    outcome.map_err(|cause| library.report(&format!("warpfuse {failure}: {cause}"))).ok()
}

/// # Safety
/// Unless `first` is null, it must point to `len` items that outlive the borrow.
unsafe fn borrow<'a, T>(first: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, len) } }
}
