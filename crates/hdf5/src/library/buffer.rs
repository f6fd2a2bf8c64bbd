//! Memory that HDF5 takes over, and later frees.

use std::ffi::c_void;
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::slice;

use super::Library;
use crate::Result;

type Allocate = unsafe extern "C" fn(len: usize, clear: bool) -> *mut c_void;
/// `H5free_memory` also gives a status, which is always success.
type Free = unsafe extern "C" fn(*mut c_void);

/// Bytes from a library's allocator, which are aligned for any number. There is at least one.
pub struct Buffer {
    first: *mut u8,
    len: usize,
    free: Free,
}

impl Buffer {
    /// Allocates zeros.
    pub fn new(library: Library, len: usize) -> Result<Self> {
        let symbols = (library.symbol("H5allocate_memory\0"), library.symbol("H5free_memory\0"));
        // SAFETY: these are the types in HDF5's header, and either function takes any length.
        let (first, free) = unsafe {
            if let (Ok(allocate), Ok(free)) = symbols {
                let allocate = mem::transmute::<*mut c_void, Allocate>(allocate);
                (allocate(len, true), mem::transmute::<*mut c_void, Free>(free))
            } else {
                // A program that has HDF5 linked into it can still read: only a debugging build of
                // that library has an allocator other than C's.
                (libc::calloc(len, 1), libc::free as Free)
            }
        };
        if first.is_null() {
            return Err(warpfuse::Error::OutOfHostMemory(len).into());
        }
        Ok(Self { first: first.cast(), len, free })
    }

    /// Frees the buffer that `place` points to, and hands this one over in its place.
    ///
    /// # Safety
    /// That buffer must be from the same library, and nothing may use it again.
    pub unsafe fn replace(self, place: &mut *mut c_void) {
        let this = ManuallyDrop::new(self);
        // SAFETY: the caller vouches for the old buffer.
        unsafe { (this.free)(mem::replace(place, this.first.cast())) }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the buffer owns that many bytes, which the allocator cleared.
        unsafe { slice::from_raw_parts(self.first, self.len) }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and the borrow is the only one.
        unsafe { slice::from_raw_parts_mut(self.first, self.len) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the bytes are from the allocator that has this function, and were not handed
        // over.
        unsafe { (self.free)(self.first.cast()) }
    }
}
