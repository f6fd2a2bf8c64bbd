//! Pool memory that is tied to a stream.

use bytemuck::Pod;

use super::pool::Lease;
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Phase, Result, StreamRef, Tracker};

/// Values taken from a [`Pool`](crate::Pool) for work on one stream.
///
/// Dropping the guard does not wait: the memory is reused only behind what that stream has been
/// given by then. Using it on that stream costs nothing; using it on another orders the two.
#[derive(Debug)]
pub struct PoolGuard<'s, T: Pod> {
    /// Only `into_buffer` takes it.
    buffer: Option<DeviceBuffer<T>>,
    home: Home<'s>,
}

#[derive(Debug)]
struct Home<'s>(StreamRef<'s>);

impl<'s, T: Pod> PoolGuard<'s, T> {
    /// `lease` must have room for `len` values, and `home` must already wait for its last use.
    pub(super) fn new(lease: Lease, home: StreamRef<'s>, len: usize) -> Self {
        Self { buffer: Some(DeviceBuffer::from_lease(lease, len)), home: Home(home) }
    }

    pub(super) fn empty(home: StreamRef<'s>) -> Result<Self> {
        Ok(Self { buffer: Some(DeviceBuffer::uninit(home.context(), 0)?), home: Home(home) })
    }

    /// Unties the memory from its stream, to keep it or hand it on. Does not wait.
    ///
    /// Work on the buffer, on any stream, runs after what was queued before this call. The buffer
    /// goes back to the pool when it is dropped, and may outlive every other handle to the pool.
    pub fn into_buffer(mut self) -> DeviceBuffer<T> {
        self.untie().expect("a guard has its buffer until it is consumed")
    }

    fn untie(&mut self) -> Option<DeviceBuffer<T>> {
        let buffer = self.buffer.take()?;
        if let Some(lease) = buffer.lease() {
            lease.leave(&self.home.0);
        }
        Some(buffer)
    }
}

impl<T: Pod> Drop for PoolGuard<'_, T> {
    fn drop(&mut self) {
        self.untie();
    }
}

impl Tracker for Home<'_> {
    fn on_read(&self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
        stream.borrow_from(&self.0, phase)
    }
}

// SAFETY: the guard owns the buffer. Every use is ordered before the end of the home stream, which
// is where the block's next user waits.
unsafe impl<T: Pod> DeviceSlice<T> for PoolGuard<'_, T> {
    fn device_ptr(&self) -> u64 {
        self.buffer.as_ref().map_or(0, DeviceSlice::device_ptr)
    }

    fn len(&self) -> usize {
        self.buffer.as_ref().map_or(0, DeviceSlice::len)
    }

    fn tracker(&self) -> Option<&dyn Tracker> {
        Some(&self.home)
    }
}

// SAFETY: nothing else refers to the memory.
unsafe impl<T: Pod> DeviceSliceMut<T> for PoolGuard<'_, T> {
    fn tracker_mut(&mut self) -> Option<&mut dyn Tracker> {
        Some(&mut self.home)
    }
}
