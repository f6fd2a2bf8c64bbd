//! Waiting for the whole device before memory is freed, without failing anyone's graph capture.
//!
//! `cuCtxSynchronize` invalidates every capture in its context, on any thread, and the driver
//! cannot be asked whether there is one. The wait inside `cuMemFree` leaves captures alone, but
//! cuda.h says only that it may happen. So each context is tested once, and `cuCtxSynchronize` is
//! used unless freeing was seen to wait.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{ptr, thread};

use crate::{Context, Result, Stream};

/// How long a trial keeps a stream busy: far longer than freeing one byte takes.
const BUSY_TIME: Duration = Duration::from_millis(5);
/// A thread that is held up for that long passes one trial by chance, so all of these must pass.
const N_TRIALS: usize = 4;

impl Context {
    /// Waits for the work on every stream of the context. Unlike
    /// [`synchronize`](Self::synchronize), it leaves a stream that is capturing undisturbed,
    /// provided that the driver allows that.
    pub fn wait_until_idle(&self) -> Result<()> {
        if self.is_freeing_known_to_wait() && self.free_a_byte(|| Ok(())).is_ok() {
            return Ok(());
        }
        self.synchronize()
    }

    /// Waits for the device, and frees memory.
    ///
    /// # Safety
    ///
    /// `address` must come from `cuMemAlloc` in this context, and must not be used again.
    pub(super) unsafe fn wait_and_free(&self, address: u64) -> Result<()> {
        if !self.is_freeing_known_to_wait() {
            self.synchronize()?;
        }
        // SAFETY: the caller gives the memory up, and queued work ends before it is freed.
        self.call(|cuda| unsafe { cuda.cuMemFree_v2(address) })
    }

    /// Whether `cuMemFree` was seen to wait for the device. The first call tests that. A test that
    /// cannot be made, as on a device that is full, is tried again the next time.
    fn is_freeing_known_to_wait(&self) -> bool {
        let known = self.freeing_waits();
        let test = || (0..N_TRIALS).try_fold(true, |waits, _| Some(waits && self.trial().ok()?));
        known.get().or_else(|| test().map(|waits| known.get_or_init(|| waits))) == Some(&true)
    }

    /// Whether freeing waits for work on a stream that has nothing to do with the memory.
    fn trial(&self) -> Result<bool> {
        extern "C" fn stay_busy(has_ended: *mut c_void) {
            thread::sleep(BUSY_TIME);
            // SAFETY: this is the flag below, which is never freed.
            unsafe { &*has_ended.cast::<AtomicBool>() }.store(true, SeqCst);
        }

        let stream = Stream::new(self)?;
        let has_ended: &AtomicBool = Box::leak(Box::default());
        let data = ptr::from_ref(has_ended).cast_mut().cast();
        self.free_a_byte(|| {
            // SAFETY: the stream is live, and the function makes no driver call.
            stream.call(|cuda, stream| unsafe { cuda.cuLaunchHostFunc(stream, stay_busy, data) })
        })?;
        Ok(has_ended.load(SeqCst))
    }

    /// Allocates a byte, calls `meanwhile`, and frees the byte.
    fn free_a_byte(&self, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut address = 0;
        // SAFETY: `address` is a valid place for the result, and nothing else knows of the byte.
        self.call(|cuda| unsafe {
            cuda.cuMemAlloc_v2(&mut address, 1)?;
            meanwhile().and(cuda.cuMemFree_v2(address))
        })
    }
}
