//! Borrowed ranges of device memory.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;

use crate::{DeviceSlice, DeviceSliceMut, Error, Result, Tracker};

/// Values in device memory, borrowed for reading: a `&[T]` on the GPU.
#[derive(Clone, Copy, derive_more::Debug)]
#[debug("DeviceView({} values at {:#x})", span.len, span.address)]
pub struct DeviceView<'a, T> {
    span: Span<T>,
    tracker: Option<&'a dyn Tracker>,
}

/// Values in device memory, borrowed for writing: a `&mut [T]` on the GPU.
#[derive(derive_more::Debug)]
#[debug("DeviceViewMut({} values at {:#x})", span.len, span.address)]
pub struct DeviceViewMut<'a, T> {
    span: Span<T>,
    tracker: Option<&'a mut dyn Tracker>,
}

impl<'a, T: Pod> DeviceView<'a, T> {
    /// Wraps the caller's own memory.
    ///
    /// # Safety
    ///
    /// `device_ptr` must be aligned for `T` and point to `len` values in device memory. They must
    /// stay allocated for `'a`, and after that until the work queued on them has finished.
    pub unsafe fn from_raw(device_ptr: u64, len: usize) -> Self {
        Self { span: Span::new(device_ptr, len), tracker: None }
    }

    pub(super) fn of(slice: &'a (impl DeviceSlice<T> + ?Sized)) -> Self {
        Self { span: Span::new(slice.device_ptr(), slice.len()), tracker: slice.tracker() }
    }

    /// Narrows the view, keeping its lifetime. Fails if `range` is out of bounds.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self { span: self.span.slice(range)?, tracker: self.tracker })
    }

    /// The same bytes as values of `U`. Fails if the address or the size does not suit `U`.
    pub fn cast<U: Pod>(self) -> Result<DeviceView<'a, U>> {
        Ok(DeviceView { span: self.span.cast()?, tracker: self.tracker })
    }
}

impl<'a, T: Pod> DeviceViewMut<'a, T> {
    /// Wraps the caller's own memory.
    ///
    /// # Safety
    ///
    /// As for [`DeviceView::from_raw`], and the memory must be the caller's to overwrite.
    pub unsafe fn from_raw(device_ptr: u64, len: usize) -> Self {
        Self { span: Span::new(device_ptr, len), tracker: None }
    }

    pub(super) fn of(slice: &'a mut (impl DeviceSliceMut<T> + ?Sized)) -> Self {
        Self { span: Span::new(slice.device_ptr(), slice.len()), tracker: slice.tracker_mut() }
    }

    /// Narrows the view, keeping its lifetime. Fails if `range` is out of bounds.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self { span: self.span.slice(range)?, tracker: self.tracker })
    }

    /// The same bytes as values of `U`. Fails if the address or the size does not suit `U`.
    pub fn cast<U: Pod>(self) -> Result<DeviceViewMut<'a, U>> {
        Ok(DeviceViewMut { span: self.span.cast()?, tracker: self.tracker })
    }
}

// SAFETY: a view lies within the slice that it borrows, and passes on that slice's tracker.
unsafe impl<T: Pod> DeviceSlice<T> for DeviceView<'_, T> {
    fn device_ptr(&self) -> u64 {
        self.span.address
    }

    fn len(&self) -> usize {
        self.span.len
    }

    fn tracker(&self) -> Option<&dyn Tracker> {
        self.tracker
    }
}

// SAFETY: as for `DeviceView`.
unsafe impl<T: Pod> DeviceSlice<T> for DeviceViewMut<'_, T> {
    fn device_ptr(&self) -> u64 {
        self.span.address
    }

    fn len(&self) -> usize {
        self.span.len
    }

    fn tracker(&self) -> Option<&dyn Tracker> {
        self.tracker.as_deref()
    }
}

// SAFETY: the view holds the only borrow of its slice.
unsafe impl<T: Pod> DeviceSliceMut<T> for DeviceViewMut<'_, T> {
    fn tracker_mut(&mut self) -> Option<&mut dyn Tracker> {
        self.tracker.as_mut().map(|tracker| &mut **tracker as _)
    }
}

/// An address and a count, with the arithmetic that both views share.
#[derive(Clone, Copy)]
struct Span<T> {
    address: u64,
    len: usize,
    values: PhantomData<T>,
}

impl<T> Span<T> {
    fn new(address: u64, len: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "device memory cannot hold zero-sized values") };
        Self { address, len, values: PhantomData }
    }

    fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        // No allocation has `usize::MAX` values, so a saturated bound is out of range.
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::invalid(format!(
                "the range {start}..{end} is outside a device slice of {} values",
                self.len
            )));
        }
        Ok(Self::new(self.address + (start * size_of::<T>()) as u64, end - start))
    }

    fn cast<U>(self) -> Result<Span<U>> {
        let (n_bytes, size, align) = (self.len * size_of::<T>(), size_of::<U>(), align_of::<U>());
        if !n_bytes.is_multiple_of(size) || !self.address.is_multiple_of(align as u64) {
            return Err(Error::invalid(format!(
                "{n_bytes} bytes at {:#x} are not whole values of size {size} \
                 and alignment {align}",
                self.address
            )));
        }
        Ok(Span::new(self.address, n_bytes / size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extent<T: Pod>(view: Result<DeviceView<'_, T>>) -> Option<(u64, usize)> {
        view.ok().map(|view| (view.device_ptr(), view.len()))
    }

    #[test]
    fn slices_and_casts_stay_in_bounds_and_aligned() {
        // SAFETY: no work is queued on the view.
        let words = unsafe { DeviceView::<u32>::from_raw(0x100, 10) };
        assert_eq!(extent(words.slice(2..=4)), Some((0x108, 3)));
        assert_eq!(extent(words.slice(10..)), Some((0x128, 0)));
        assert_eq!(extent(words.slice(11..)), None);
        assert_eq!(extent(words.slice(..11)), None);
        assert_eq!(extent(words.slice(..=usize::MAX)), None);

        assert_eq!(extent(words.cast::<u8>()), Some((0x100, 40)));
        assert_eq!(extent(words.cast::<u64>()), Some((0x100, 5)));
        assert_eq!(extent(words.slice(..9).unwrap().cast::<u64>()), None);
        assert_eq!(extent(words.slice(1..9).unwrap().cast::<u64>()), None);
    }
}
