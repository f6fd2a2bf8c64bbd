//! The device that does a call's work.

use std::ffi::{c_char, c_void};
use std::ptr;

use warpfuse::cuda::{Context, Gpu, StreamRef};
use warpfuse::{Device, DeviceChoice};

use crate::handle::{self, Owned};
use crate::pointers;
use crate::status::{Failure, Result, guard, invalid, warpfuse_status};

/// The CPU or a GPU, with its kernels and its pool of memory. Every device writes the same bytes.
/// Wherever a call takes a device, NULL is the CPU.
pub struct warpfuse_device(Owned<Worker>);

/// Opens the device called "cpu", "cuda:N", "auto" or "prefer-cuda". The last two choose between
/// the CPU and the first GPU in each call. Only "cuda:N" takes GPU memory, and "cuda" is "cuda:0".
///
/// If `name` is NULL, the environment variable WARPFUSE_DEVICE gives it, or else it is "auto".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_device_open(
    name: *const c_char,
    device: *mut *mut warpfuse_device,
) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for both pointers.
        let (opened, name) = unsafe {
            let opened = pointers::result(device, ptr::null_mut(), "device")?;
            (opened, pointers::optional_text(name, "name")?)
        };
        let choice = match name {
            Some(name) => {
                name.parse().map_err(|it| Failure::from(it).about(format!("{name:?}")))?
            }
            None => DeviceChoice::from_env()?,
        };
        let worker = Worker { device: choice.open()?, choice };
        *opened = handle::give(warpfuse_device(Owned::new(worker)));
        Ok(())
    })
}

/// Fails if "auto" or "prefer-cuda" has had to give the CPU some work because the GPU is broken, is
/// full or lacks NVRTC. The message is that of the first such failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_device_check(device: *const warpfuse_device) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for the handle.
        let worker = unsafe { Worker::of(device) }?;
        worker.device.gpu_failure().map_or(Ok(()), |failure| Err(failure.into()))
    })
}

/// Frees the GPU memory that a device called "cuda:N" keeps for its next calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_device_trim(device: *const warpfuse_device) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for the handle.
        unsafe { Worker::of(device) }?.gpu()?.pool().trim(0);
        Ok(())
    })
}

/// Closes a device, unless it is NULL. Batches, writers and readers that were made with it go on
/// working.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_device_close(device: *mut warpfuse_device) {
    // SAFETY: the caller gives up the handle.
    guard(|| unsafe { handle::take(device, "device") }.map(drop));
}

/// A device, with the name that it was opened by.
#[derive(Clone)]
pub(crate) struct Worker {
    pub(crate) device: Device,
    choice: DeviceChoice,
}

impl Worker {
    /// # Safety
    /// `device` must be null, or open.
    pub(crate) unsafe fn of(device: *const warpfuse_device) -> Result<Self> {
        if device.is_null() {
            return Ok(Self { device: Device::cpu(), choice: DeviceChoice::Cpu });
        }
        // SAFETY: the caller vouches for the handle.
        Ok(unsafe { handle::borrow(device, "device") }?.0.get().clone())
    }

    /// The GPU of a device that was opened as `cuda:N`. Any other device is an error, since the GPU
    /// that `auto` picks need not be the one that has the caller's memory.
    pub(crate) fn gpu(&self) -> Result<&Gpu> {
        let (choice, is_named) = (self.choice, matches!(self.choice, DeviceChoice::Cuda(_)));
        let gpu = is_named.then(|| self.device.gpu()).flatten().ok_or_else(|| {
            invalid(format!("GPU memory needs a device that was opened as cuda:N, not {choice}"))
        })?;
        // This fails in a child that was forked since the GPU was opened.
        Context::device_count()?;
        Ok(gpu)
    }

    /// # Safety
    /// `stream` must be null or a stream of this GPU, and stay alive while the result is used.
    pub(crate) unsafe fn stream<'a>(&self, stream: *mut c_void) -> Result<StreamRef<'a>> {
        let context = self.gpu()?.context();
        // SAFETY: the caller vouches for the stream.
        Ok(unsafe { StreamRef::from_raw(context, stream) })
    }
}
