//! Device memory straight from the driver.

use crate::driver::{log_failure, status};
use crate::{Context, Error, Result};

/// The alignment of everything that the driver allocates, on the device or pinned.
const ALIGNMENT: usize = 256;

/// One `cuMemAlloc`, or nothing if it is empty. Dropping it waits for the device.
#[derive(Debug)]
pub(super) struct Allocation {
    pub(super) context: Context,
    pub(super) address: u64,
    pub(super) n_bytes: usize,
}

impl Allocation {
    pub(super) fn new(context: &Context, n_bytes: usize) -> Result<Self> {
        let mut address = 0;
        if n_bytes > 0 {
            // SAFETY: `address` is a valid place for the result.
            let result = context.call(|cuda| unsafe { cuda.cuMemAlloc_v2(&mut address, n_bytes) });
            name_exhaustion(result, n_bytes, || match context.memory_info() {
                Ok(memory) => format!("{} has {} free", context.name(), memory.free_bytes),
                Err(_) => format!("{} is full", context.name()),
            })?;
        }
        Ok(Self { context: context.clone(), address, n_bytes })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.n_bytes > 0 {
            // SAFETY: the memory is ours, and this is its last use.
            log_failure(unsafe { self.context.wait_and_free(self.address) });
        }
    }
}

/// The size of `len` values, if an allocation could have it.
pub(super) fn size_in_bytes<T>(len: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0 && align_of::<T>() <= ALIGNMENT) };
    let requested_bytes = len.saturating_mul(size_of::<T>());
    // No device addresses more, and the driver calls much larger sizes invalid rather than too big.
    if requested_bytes as u64 >= 1 << 47 {
        let reason = format!("{len} values of {} bytes exceed the address space", size_of::<T>());
        return Err(Error::OutOfMemory { requested_bytes, reason });
    }
    Ok(requested_bytes)
}

/// Turns the driver's out-of-memory status into the error that callers can recover from.
pub(super) fn name_exhaustion(
    result: Result<()>,
    requested_bytes: usize,
    reason: impl FnOnce() -> String,
) -> Result<()> {
    result.map_err(|error| match error.driver_status() {
        Some(status::OUT_OF_MEMORY) => Error::OutOfMemory { requested_bytes, reason: reason() },
        _ => error,
    })
}
