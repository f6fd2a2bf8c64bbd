//! Page-locked host memory, which copies can use without the host's help.

use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::slice;

use bytemuck::Pod;

use super::allocation::{name_exhaustion, size_in_bytes};
use crate::driver::log_failure;
use crate::{Context, Result};

/// `CU_MEMHOSTALLOC_PORTABLE`: pinned for every context.
const PORTABLE: u32 = 1;
/// `CU_POINTER_ATTRIBUTE_MEMORY_TYPE`.
const MEMORY_TYPE: u32 = 2;
/// `CU_MEMORYTYPE_HOST`.
const HOST_MEMORY: u32 = 1;

/// Owned values in pinned host memory. It dereferences to a slice.
///
/// The memory is cached like any other, so it suits downloads as well as uploads. Allocating it is
/// slow and dropping it waits for the device, so keep it between calls.
#[derive(Debug)]
pub struct PinnedBuffer<T> {
    context: Context,
    values: NonNull<T>,
    len: usize,
}

// SAFETY: the buffer owns its values, like a `Box<[T]>`, and any thread may free it.
unsafe impl<T: Send> Send for PinnedBuffer<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for PinnedBuffer<T> {}

impl<T: Pod> PinnedBuffer<T> {
    /// Allocates `len` zeros.
    pub fn zeroed(context: &Context, len: usize) -> Result<Self> {
        let n_bytes = size_in_bytes::<T>(len)?;
        let mut pointer = ptr::null_mut();
        if n_bytes > 0 {
            // SAFETY: `pointer` is a valid place for the result, and then points to `n_bytes`.
            let result = context.call(|cuda| unsafe {
                cuda.cuMemHostAlloc(&mut pointer, n_bytes, PORTABLE)?;
                pointer.write_bytes(0, n_bytes);
                Ok(())
            });
            name_exhaustion(result, n_bytes, || "the host cannot pin that much".into())?;
        }
        let values = NonNull::new(pointer.cast()).unwrap_or(NonNull::dangling());
        Ok(Self { context: context.clone(), values, len })
    }

    /// Allocates a copy of `values`.
    pub fn from_slice(context: &Context, values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(context, values.len())?;
        buffer.copy_from_slice(values);
        Ok(buffer)
    }
}

impl<T> Deref for PinnedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the buffer owns `len` aligned values, which `zeroed` initialised.
        unsafe { slice::from_raw_parts(self.values.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for PinnedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.values.as_ptr(), self.len) }
    }
}

impl<T> Drop for PinnedBuffer<T> {
    fn drop(&mut self) {
        if self.len > 0 {
            let pointer = self.values.as_ptr().cast();
            log_failure(self.context.wait_until_idle().and_then(|()| {
                // SAFETY: the memory is ours, and no work on it is queued any more.
                self.context.call(|cuda| unsafe { cuda.cuMemFreeHost(pointer) })
            }));
        }
    }
}

impl Context {
    /// Whether `values` starts and ends in pinned memory, whoever pinned it. An empty slice does
    /// not.
    pub fn is_pinned<T>(&self, values: &[T]) -> Result<bool> {
        let Some(last_offset) = size_of_val(values).checked_sub(1) else { return Ok(false) };
        let first = values.as_ptr().addr() as u64;
        Ok(self.pointer_attribute::<u32>(MEMORY_TYPE, first)? == HOST_MEMORY
            && self.pointer_attribute::<u32>(MEMORY_TYPE, first + last_offset as u64)?
                == HOST_MEMORY)
    }

    /// An attribute of at most 8 bytes, or zero for an address that the driver does not know.
    pub(crate) fn pointer_attribute<A: Pod>(&self, name: u32, address: u64) -> Result<A> {
        let mut value = 0u64;
        let place = (&raw mut value).cast();
        // SAFETY: there is one name and one place, which is large enough. Any address may be asked
        // about.
        self.call(|cuda| unsafe { cuda.cuPointerGetAttributes(1, &name, &place, address) })?;
        Ok(bytemuck::pod_read_unaligned(&value.to_ne_bytes()[..size_of::<A>()]))
    }
}
