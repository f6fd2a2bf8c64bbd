//! cust's buffers, slices and streams.
//!
//! cust sets and copies memory on the legacy default stream, and relies on its own streams being
//! ordered with that one. A non-blocking stream is not, so it is ordered here at each use.

use bytemuck::Pod;
use cust::memory::{DeviceBuffer, DeviceCopy, DeviceSlice as CustSlice};
use cust::stream::Stream;

use crate::{AsStream, DeviceSlice, DeviceSliceMut, Error, Phase, Result, StreamRef, Tracker};

/// `CU_POINTER_ATTRIBUTE_CONTEXT`.
const OWNING_CONTEXT: u32 = 1;

impl AsStream for Stream {
    fn as_stream(&self) -> Result<StreamRef<'_>> {
        // SAFETY: the result borrows the stream, which lives until it is dropped.
        unsafe { StreamRef::from_raw_alone(self.as_inner().cast()) }
    }
}

impl<T: DeviceCopy + Send + Sync> Tracker for CustSlice<T> {
    fn on_read(&self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
        if phase == Phase::Before && !self.is_empty() {
            check_owner(self.as_device_ptr().as_raw(), stream)?;
        }
        if stream.is_capturing()? || stream.is_blocking()? {
            return Ok(());
        }
        stream.borrow_from(&StreamRef::legacy(stream.context()), phase)
    }
}

/// cust's buffers do not know their context, but the driver does, unless they are stream-ordered.
fn check_owner(address: u64, stream: &StreamRef<'_>) -> Result<()> {
    let context = stream.context();
    let owner: usize = context.pointer_attribute(OWNING_CONTEXT, address)?;
    if owner == 0 || owner == context.as_raw().addr() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the buffer belongs to context {owner:#x}, but the stream to {context:?}"
    )))
}

macro_rules! writable {
    ($slice:ty) => {
        // SAFETY: this is the memory that cust's own safe copies use. Dropping a buffer waits for
        // the device.
        unsafe impl<T: Pod + DeviceCopy + Send + Sync> DeviceSlice<T> for $slice {
            fn device_ptr(&self) -> u64 {
                self.as_device_ptr().as_raw()
            }

            fn len(&self) -> usize {
                CustSlice::len(self)
            }

            fn tracker(&self) -> Option<&dyn Tracker> {
                let slice: &CustSlice<T> = self;
                Some(slice)
            }
        }

        // SAFETY: a mutable borrow is what cust itself asks for before it overwrites the memory.
        unsafe impl<T: Pod + DeviceCopy + Send + Sync> DeviceSliceMut<T> for $slice {
            fn tracker_mut(&mut self) -> Option<&mut dyn Tracker> {
                let slice: &mut CustSlice<T> = self;
                Some(slice)
            }
        }
    };
}

writable!(CustSlice<T>);
writable!(DeviceBuffer<T>);
