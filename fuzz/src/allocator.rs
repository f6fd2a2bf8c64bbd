//! Makes a finding of any allocation far past the output limit, even one that is never touched.

use std::alloc::{GlobalAlloc, Layout, System};

const MAX_ALLOCATION: usize = 64 * crate::MAX_LEN as usize;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

struct Capped;

fn check(len: usize) {
    if len > MAX_ALLOCATION {
        eprintln!("{len} bytes were asked for at\n{}", std::backtrace::Backtrace::force_capture());
        std::process::abort();
    }
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        check(layout.size());
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}
