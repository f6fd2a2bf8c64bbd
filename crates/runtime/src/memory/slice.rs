//! The traits through which every call takes device memory.

use std::ops::RangeBounds;

use bytemuck::Pod;

use crate::{DeviceView, DeviceViewMut, Result, Tracker};

/// Contiguous values in device memory that can be read.
///
/// # Safety
///
/// While `self` is borrowed, [`device_ptr`](Self::device_ptr) and [`len`](Self::len) must not
/// change, and must describe allocated device memory that is aligned for `T`. That memory must not
/// be freed or reused before the work queued on it has finished. An owner meets that rule if it
/// [waits for the device](crate::Context::wait_until_idle) before it frees the memory; memory from
/// a stream-ordered allocator needs a [`Tracker`].
pub unsafe trait DeviceSlice<T: Pod> {
    /// The device address of the first value.
    ///
    /// To queue work on it, go through [`StreamRef::read`](crate::StreamRef::read) or
    /// [`StreamRef::write`](crate::StreamRef::write), which tell the owner.
    fn device_ptr(&self) -> u64;

    /// The number of values.
    fn len(&self) -> usize;

    /// Who must be told when a stream reads the memory.
    fn tracker(&self) -> Option<&dyn Tracker> {
        None
    }

    /// Whether there are no values.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Borrows all the values.
    fn view(&self) -> DeviceView<'_, T> {
        DeviceView::of(self)
    }

    /// Borrows some of the values. Fails if `range` is out of bounds.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceView<'_, T>>
    where
        Self: Sized,
    {
        self.view().into_slice(range)
    }
}

/// Contiguous values in device memory that can be written.
///
/// # Safety
///
/// As for [`DeviceSlice`], and a mutable borrow of `self` must give the sole right to the memory.
pub unsafe trait DeviceSliceMut<T: Pod>: DeviceSlice<T> {
    /// Who must be told when a stream writes the memory.
    fn tracker_mut(&mut self) -> Option<&mut dyn Tracker> {
        None
    }

    /// Borrows all the values for writing.
    fn view_mut(&mut self) -> DeviceViewMut<'_, T> {
        DeviceViewMut::of(self)
    }

    /// Borrows some of the values for writing. Fails if `range` is out of bounds.
    fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceViewMut<'_, T>>
    where
        Self: Sized,
    {
        self.view_mut().into_slice(range)
    }
}
