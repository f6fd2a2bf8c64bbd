//! What queued work leaves on the device.

use bytemuck::{Pod, Zeroable};

use crate::cuda::{AsStream, DeviceSlice};
use crate::{Result, error::invalid};

/// The outcome of an `enqueue`, in device memory. It needs no initialising, and can be reused.
///
/// It is four `u64`s, so your own kernels can read it: the frame's length in bytes, then 0 if the
/// call succeeded, then two that are private.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Status(pub(crate) warpfuse_codegen::array::Status);

impl Status {
    /// Waits for the stream, and gives the [`result`](Self::result) of a status on the device.
    ///
    /// # Errors
    /// If the call or the device failed, or if `status` does not hold exactly one.
    pub fn wait(
        status: &(impl DeviceSlice<Self> + ?Sized),
        stream: &(impl AsStream + ?Sized),
    ) -> Result<usize> {
        let mut copy = [Self::zeroed()];
        stream.as_stream()?.download(status, &mut copy)?;
        copy[0].result()
    }

    /// The length in bytes of the frame that was written or decoded.
    ///
    /// # Errors
    /// If the frame did not fit its buffer, or was damaged.
    pub fn result(&self) -> Result<usize> {
        Ok(self.0.result()?)
    }

    pub(super) fn check_count(count: usize) -> Result<()> {
        match count {
            1 => Ok(()),
            _ => Err(invalid(format!("a call takes 1 status, not {count}"))),
        }
    }
}
