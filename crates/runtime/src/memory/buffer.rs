//! Owned device memory.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::allocation::{Allocation, size_in_bytes};
use super::pool::Lease;
use crate::{AsStream, Context, DeviceSlice, DeviceSliceMut, Phase, Result, StreamRef, Tracker};

/// Owned values in device memory, aligned to 256 bytes.
///
/// It can be used on any stream of its context, and dropped while work on it is queued. A buffer
/// from the driver then waits for the device before it is freed. One from a
/// [`Pool`](crate::Pool) goes back there without waiting, and is reused only behind that work.
#[derive(Debug)]
pub struct DeviceBuffer<T> {
    backing: Backing,
    len: usize,
    values: PhantomData<T>,
}

#[derive(Debug)]
enum Backing {
    Driver(Allocation),
    Pool(Lease),
}

impl<T: Pod> DeviceBuffer<T> {
    /// Allocates `len` values without setting them. They hold whatever was in that memory.
    pub fn uninit(context: &Context, len: usize) -> Result<Self> {
        let allocation = Allocation::new(context, size_in_bytes::<T>(len)?)?;
        Ok(Self { backing: Backing::Driver(allocation), len, values: PhantomData })
    }

    /// Allocates `len` zeros in the stream's context. Waits for the stream.
    pub fn zeroed(stream: &(impl AsStream + ?Sized), len: usize) -> Result<Self> {
        let stream = stream.as_stream()?;
        let mut buffer = Self::uninit(stream.context(), len)?;
        stream.fill_bytes(&mut buffer, 0)?;
        stream.synchronize()?;
        Ok(buffer)
    }

    /// Allocates a copy of `values` in the stream's context. Waits for the stream.
    pub fn from_slice(stream: &(impl AsStream + ?Sized), values: &[T]) -> Result<Self> {
        let stream = stream.as_stream()?;
        let mut buffer = Self::uninit(stream.context(), values.len())?;
        stream.upload(values, &mut buffer)?;
        Ok(buffer)
    }

    /// `lease` must have room for `len` values.
    pub(super) fn from_lease(lease: Lease, len: usize) -> Self {
        Self { backing: Backing::Pool(lease), len, values: PhantomData }
    }

    /// The context that the memory belongs to.
    pub fn context(&self) -> &Context {
        &self.backing.allocation().context
    }

    /// Takes the memory out of its pool for good, if it came from one, so that dropping it waits
    /// for the device. That makes it safe to hand to code that tells no [`Tracker`] of its streams.
    ///
    /// `stream` is ordered behind the uses that the pool knows of. Does not wait.
    pub fn into_unpooled(self, stream: &(impl AsStream + ?Sized)) -> Result<Self> {
        self.backing.on_read(&stream.as_stream()?, Phase::Before)?;
        let allocation = match self.backing {
            Backing::Driver(allocation) => allocation,
            Backing::Pool(lease) => lease.into_allocation(),
        };
        Ok(Self { backing: Backing::Driver(allocation), len: self.len, values: PhantomData })
    }

    pub(super) fn lease(&self) -> Option<&Lease> {
        match &self.backing {
            Backing::Driver(_) => None,
            Backing::Pool(lease) => Some(lease),
        }
    }
}

impl Backing {
    fn allocation(&self) -> &Allocation {
        match self {
            Self::Driver(allocation) => allocation,
            Self::Pool(lease) => lease.allocation(),
        }
    }
}

impl Tracker for Backing {
    fn on_read(&self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
        self.allocation().context.check_same("buffer", stream.context())?;
        match self {
            Self::Driver(_) => Ok(()),
            Self::Pool(lease) => lease.track(stream, phase),
        }
    }

    fn orders_work(&self) -> bool {
        matches!(self, Self::Pool(_))
    }
}

// SAFETY: the buffer owns at least `len` values. Freeing driver memory waits for the device, and
// the tracker keeps pool memory from being reused early.
unsafe impl<T: Pod> DeviceSlice<T> for DeviceBuffer<T> {
    fn device_ptr(&self) -> u64 {
        self.backing.allocation().address
    }

    fn len(&self) -> usize {
        self.len
    }

    fn tracker(&self) -> Option<&dyn Tracker> {
        Some(&self.backing)
    }
}

// SAFETY: nothing else refers to the memory.
unsafe impl<T: Pod> DeviceSliceMut<T> for DeviceBuffer<T> {
    fn tracker_mut(&mut self) -> Option<&mut dyn Tracker> {
        Some(&mut self.backing)
    }
}
