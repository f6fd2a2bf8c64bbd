//! What the objects behind the caller's handles have in common.
//!
//! A forked child inherits its parent's objects, with their temporary files, their GPU memory and
//! any locks that were held. So a child never frees one, and uses only those that have no lock.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem::ManuallyDrop, process};

use crate::pointers::check;
use crate::status::{Failure, Result, invalid, warpfuse_status::WARPFUSE_ERROR_INTERNAL};

/// A value that only the process which made it drops.
pub(crate) struct Owned<T> {
    owner: u32,
    value: ManuallyDrop<T>,
}

impl<T> Owned<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { owner: process::id(), value: ManuallyDrop::new(value) }
    }

    /// The value, in any process.
    pub(crate) fn get(&self) -> &T {
        &self.value
    }

    fn is_inherited(&self) -> bool {
        self.owner != process::id()
    }
}

impl<T> Owned<Mutex<T>> {
    /// Waits for this thread's turn with the value. `name` is the argument's name in the header.
    pub(crate) fn lock(&self, name: &str) -> Result<MutexGuard<'_, T>> {
        if self.is_inherited() {
            return Err(invalid(format!("the {name} belongs to the process that forked this one")));
        }
        self.value.lock().map_err(|_| {
            Failure::new(WARPFUSE_ERROR_INTERNAL, format!("an earlier bug has spoilt the {name}"))
        })
    }

    /// Gives up the value, if [`lock`](Self::lock) would lend it.
    pub(crate) fn into_inner(self, name: &str) -> Result<T> {
        drop(self.lock(name)?);
        // SAFETY: `self` is never dropped, so the value is not used again.
        let mutex = unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).value) };
        Ok(mutex.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.is_inherited() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

/// Gives an object to the caller, who may share it among threads.
pub(crate) fn give<T: Send + Sync>(object: T) -> *mut T {
    Box::into_raw(Box::new(object))
}

/// # Safety
/// If `handle` passes [`check`], it must come from [`give`], and stay open for `'a`.
pub(crate) unsafe fn borrow<'a, T>(handle: *const T, name: &str) -> Result<&'a T> {
    check(handle, 1, name)?;
    // SAFETY: the caller vouches for the handle.
    Ok(unsafe { &*handle })
}

/// Takes an object back from the caller. As with `free`, null stands for none.
///
/// # Safety
/// If `handle` passes [`check`], it must come from [`give`], and never be used again.
pub(crate) unsafe fn take<T>(handle: *mut T, name: &str) -> Result<Option<Box<T>>> {
    if handle.is_null() {
        return Ok(None);
    }
    check(handle, 1, name)?;
    // SAFETY: `give` made it from a box, and the caller gives it up.
    Ok(Some(unsafe { Box::from_raw(handle) }))
}
