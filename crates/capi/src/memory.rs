//! Stretches of the caller's memory, on the host or on a GPU.

use std::ffi::c_void;
use std::ops::Range;
use std::slice;

use warpfuse::cuda::{DeviceView, DeviceViewMut};

use self::warpfuse_memory::*;
use crate::pointers;
use crate::status::{Result, invalid};

/// Where some memory is.
#[repr(C)]
pub enum warpfuse_memory {
    /// On the host, pinned or not.
    WARPFUSE_HOST = 0,
    /// On the GPU of the call's device, as from cudaMalloc or cudaMallocManaged.
    WARPFUSE_GPU = 1,
}

/// Bytes that the caller has lent.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: *mut u8,
    len: usize,
    pub(crate) is_on_gpu: bool,
}

impl Span {
    /// The `len` bytes that start `n_before` bytes before `data`.
    ///
    /// # Safety
    /// If they pass the checks, they must be where `memory` says. They must stay allocated while
    /// the span is used, and until the work that is queued on them has finished.
    pub(crate) unsafe fn new(
        (data, memory): (*mut c_void, i32),
        (n_before, len): (usize, usize),
        name: &str,
    ) -> Result<Self> {
        let is_on_gpu = memory == WARPFUSE_GPU as i32;
        if !is_on_gpu && memory != WARPFUSE_HOST as i32 {
            return Err(invalid(format!(
                "the memory of {name} is {memory}, and not a warpfuse_memory"
            )));
        }
        let start = data.cast::<u8>().wrapping_sub(n_before);
        if len > 0 {
            pointers::check(data.cast::<u8>(), 1, name)?;
            pointers::check(start, len, name)?;
        }
        Ok(Self { start, len, is_on_gpu })
    }

    pub(crate) fn addresses(self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.len
    }

    /// # Safety
    /// They must be on the host, and nothing may write them while the result lives.
    pub(crate) unsafe fn on_host(&self) -> &[u8] {
        // SAFETY: `new` checked the range, and the caller vouches for the rest.
        if self.len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.start, self.len) } }
    }

    /// # Safety
    /// They must be on the host and writable, and nothing else may use them for `'a`.
    pub(crate) unsafe fn on_host_mut<'a>(&self) -> &'a mut [u8] {
        let &Self { start, len, .. } = self;
        // SAFETY: `new` checked the range, and the caller vouches for the rest.
        if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(start, len) } }
    }

    /// # Safety
    /// They must be on a GPU.
    pub(crate) unsafe fn on_gpu(&self) -> DeviceView<'_, u8> {
        // SAFETY: whoever made the span vouched for how long it stays allocated.
        unsafe { DeviceView::from_raw(self.start.addr() as u64, self.len) }
    }

    /// # Safety
    /// They must be on a GPU, and ours to overwrite.
    pub(crate) unsafe fn on_gpu_mut(&self) -> DeviceViewMut<'_, u8> {
        // SAFETY: as above.
        unsafe { DeviceViewMut::from_raw(self.start.addr() as u64, self.len) }
    }
}
