//! cudarc's slices, views and streams.
//!
//! cudarc frees a slice in the order of the stream that allocated it, its home, and keeps events
//! for its last read and write. Our use of a slice is reported to cudarc as a use on its home
//! stream. If we really use another stream, `borrow_from` orders that one with the home stream
//! before and after, which has the same effect. This holds with event tracking on or off, and for
//! streams that cudarc has never heard of.

use std::mem;

use bytemuck::Pod;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, SyncOnDrop,
};

use crate::driver::{Driver, Handle};
use crate::{AsStream, Context, DeviceSlice, DeviceSliceMut, Phase, Result, StreamRef, Tracker};

impl AsStream for CudaStream {
    fn as_stream(&self) -> Result<StreamRef<'_>> {
        // SAFETY: the stream belongs to that context and keeps it alive, and the result borrows it.
        unsafe {
            let context = Context::of_foreign(Handle(self.context().cu_ctx().cast()))?;
            Ok(StreamRef::from_raw(&context, self.cu_stream().cast()))
        }
    }
}

macro_rules! readable {
    ($slice:ty $(, $($writing:tt)+)?) => {
        // SAFETY: the slice owns or borrows its values, and the tracker orders all our work before
        // the point in the home stream where cudarc frees them.
        unsafe impl<T: Pod + Send + Sync> DeviceSlice<T> for $slice {
            fn device_ptr(&self) -> u64 {
                address(self)
            }

            fn len(&self) -> usize {
                <$slice>::len(self)
            }

            fn tracker(&self) -> Option<&dyn Tracker> {
                Some(self)
            }
        }

        impl<T: Send + Sync> Tracker for $slice {
            fn on_read(&self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
                track_read(self, stream, phase)
            }

            $($($writing)+)?
        }
    };
}

macro_rules! writable {
    ($slice:ty) => {
        readable! {
            $slice,
            fn on_write(&mut self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
                track_write(self, stream, phase)
            }
        }

        // SAFETY: cudarc gives a mutable borrow the sole right to the values, as we do.
        unsafe impl<T: Pod + Send + Sync> DeviceSliceMut<T> for $slice {
            fn tracker_mut(&mut self) -> Option<&mut dyn Tracker> {
                Some(self)
            }
        }
    };
}

readable!(CudaView<'_, T>);
writable!(CudaViewMut<'_, T>);
writable!(CudaSlice<T>);

/// cudarc gives an address only to a stream, which it may make wait for the slice's last write.
fn address<T>(slice: &impl DevicePtr<T>) -> u64 {
    let ask = |stream| {
        let (address, record_read) = slice.device_ptr(stream);
        mem::forget(record_read);
        address
    };
    let home = slice.stream();
    // A capture would be spoilt by a wait for an event from outside it.
    if home.context().is_managing_stream_synchronization()
        && matches!(home.as_stream().and_then(|home| home.is_capturing()), Ok(true))
    {
        return ask(&home.context().default_stream());
    }
    ask(home)
}

fn track_read<T>(slice: &impl DevicePtr<T>, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
    let home = slice.stream();
    track(home, stream, phase, || slice.device_ptr(home).1)
}

fn track_write<T>(
    slice: &mut impl DevicePtrMut<T>,
    stream: &StreamRef<'_>,
    phase: Phase,
) -> Result<()> {
    let home = slice.stream().clone();
    track(&home, stream, phase, || slice.device_ptr_mut(&home).1)
}

/// `use_at_home` makes `home` wait for the slice's events. Dropping its result records a new one.
fn track<'a>(
    home: &CudaStream,
    stream: &StreamRef<'_>,
    phase: Phase,
    use_at_home: impl FnOnce() -> SyncOnDrop<'a>,
) -> Result<()> {
    let lender = home.as_stream()?;
    // Events that were recorded in a capture would be of no use to cudarc outside it.
    if !home.context().is_managing_stream_synchronization() || stream.is_capturing()? {
        return stream.borrow_from(&lender, phase);
    }
    match phase {
        Phase::Before => {
            mem::forget(use_at_home());
            stream.borrow_from(&lender, phase)?;
        }
        Phase::After => {
            stream.borrow_from(&lender, phase)?;
            drop(use_at_home());
        }
    }
    // cudarc keeps the failures of those steps in its context.
    home.context().check_err().or_else(|error| Err(Driver::get()?.error("cudarc", error.0 as u32)))
}
