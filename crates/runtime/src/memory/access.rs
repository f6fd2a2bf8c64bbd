//! Telling a buffer's owner that a stream uses it.
//!
//! Borrows end when a call returns, but the work that it queued runs later. An owner that recycles
//! memory in stream order has to know about that work, so each use is bracketed by two notices.

use bytemuck::Pod;

use crate::driver::log_failure;
use crate::{Arg, DeviceSlice, DeviceSliceMut, Result, StreamRef};

/// The owner of some device memory, told before and after a stream is given work on it.
pub trait Tracker: Send + Sync {
    /// `stream` is about to be given, or has just been given, work that reads the memory.
    fn on_read(&self, stream: &StreamRef<'_>, phase: Phase) -> Result<()>;

    /// The same for work that writes the memory.
    fn on_write(&mut self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
        self.on_read(stream, phase)
    }

    /// Whether it orders streams or records events, and so must be told of every use. If it only
    /// refuses the streams of other contexts, work that is queued many times tells it just once.
    fn orders_work(&self) -> bool {
        true
    }
}

/// Which of the two notices a [`Tracker`] is getting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The time to refuse the stream, or to make it wait for earlier uses.
    Before,
    /// The time to record an event that later uses, and the freeing of the memory, wait for.
    After,
}

/// A use of a slice by a stream, between the two notices to its owner. Keep it until the work has
/// been queued, since dropping it gives the second notice.
#[must_use = "keep it until the work has been queued"]
#[derive(derive_more::Debug)]
#[debug("Access({device_ptr:#x})")]
pub struct Access<'a> {
    device_ptr: u64,
    stream: &'a StreamRef<'a>,
    owner: Option<Owner<'a>>,
}

enum Owner<'a> {
    OfRead(&'a dyn Tracker),
    OfWrite(&'a mut dyn Tracker),
}

impl StreamRef<'_> {
    /// Prepares for work on this stream that reads `slice`. Does not wait.
    ///
    /// For a buffer from the driver, or a pool guard on its own stream, this makes no driver call.
    pub fn read<'a, T: Pod>(
        &'a self,
        slice: &'a (impl DeviceSlice<T> + ?Sized),
    ) -> Result<Access<'a>> {
        Access::begin(slice.device_ptr(), self, slice.tracker().map(Owner::OfRead))
    }

    /// Prepares for work on this stream that writes `slice`, as [`read`](Self::read) does.
    pub fn write<'a, T: Pod>(
        &'a self,
        slice: &'a mut (impl DeviceSliceMut<T> + ?Sized),
    ) -> Result<Access<'a>> {
        Access::begin(slice.device_ptr(), self, slice.tracker_mut().map(Owner::OfWrite))
    }

    /// Tracks memory that is allocated and freed in the order of `home`, by making this stream's
    /// use of it look as if it had been queued there.
    ///
    /// Captured work does not run until a replay, whose caller answers for the memory.
    pub(crate) fn borrow_from(&self, home: &StreamRef<'_>, phase: Phase) -> Result<()> {
        home.context().check_same("buffer", self.context())?;
        if self.handle() == home.handle() || self.is_capturing()? {
            return Ok(());
        }
        match phase {
            Phase::Before => self.wait_for(home),
            Phase::After => home.wait_for(self),
        }
    }
}

impl<'a> Access<'a> {
    /// The device address of the slice.
    pub fn device_ptr(&self) -> u64 {
        self.device_ptr
    }

    /// That address as a kernel argument.
    pub fn arg(&self) -> Arg<'_> {
        Arg::of(&self.device_ptr)
    }

    #[inline]
    fn begin(device_ptr: u64, stream: &'a StreamRef, mut owner: Option<Owner<'a>>) -> Result<Self> {
        notify(&mut owner, stream, Phase::Before)?;
        Ok(Self { device_ptr, stream, owner })
    }
}

#[inline]
fn notify(owner: &mut Option<Owner>, stream: &StreamRef, phase: Phase) -> Result<()> {
    match owner {
        Some(Owner::OfRead(tracker)) => tracker.on_read(stream, phase),
        Some(Owner::OfWrite(tracker)) => tracker.on_write(stream, phase),
        None => Ok(()),
    }
}

impl Drop for Access<'_> {
    fn drop(&mut self) {
        // If the owner could not note the work, it must have finished before the borrow ends.
        if let failure @ Err(_) = notify(&mut self.owner, self.stream, Phase::After) {
            log_failure(failure);
            log_failure(self.stream.synchronize());
        }
    }
}
