//! Copies and fills, in the order of a stream.

use bytemuck::Pod;

use crate::{DeviceSlice, DeviceSliceMut, Error, Result, StreamRef};

impl StreamRef<'_> {
    /// Copies host values to a device slice of the same length. Waits for the stream.
    pub fn upload<T: Pod>(
        &self,
        from: &[T],
        to: &mut (impl DeviceSliceMut<T> + ?Sized),
    ) -> Result<()> {
        // SAFETY: `from` stays borrowed until the stream has finished or failed.
        unsafe { self.upload_async(from, to) }?;
        self.synchronize()
    }

    /// Copies a device slice to host values of the same length. Waits for the stream.
    pub fn download<T: Pod>(
        &self,
        from: &(impl DeviceSlice<T> + ?Sized),
        to: &mut [T],
    ) -> Result<()> {
        // SAFETY: `to` stays borrowed until the stream has finished or failed.
        unsafe { self.download_async(from, to) }?;
        self.synchronize()
    }

    /// Copies a device slice into a new vector. Waits for the stream.
    pub fn download_vec<T: Pod>(&self, from: &(impl DeviceSlice<T> + ?Sized)) -> Result<Vec<T>> {
        let mut values = bytemuck::try_zeroed_vec(from.len()).map_err(|()| Error::OutOfMemory {
            requested_bytes: from.len() * size_of::<T>(),
            reason: "the host has no room for the download".into(),
        })?;
        self.download(from, &mut values)?;
        Ok(values)
    }

    /// Queues a copy of host values to a device slice of the same length.
    ///
    /// It overlaps with the host and with other streams only if `from` is pinned.
    ///
    /// # Safety
    ///
    /// `from` must stay allocated and unchanged until the copy has run.
    pub unsafe fn upload_async<T: Pod>(
        &self,
        from: &[T],
        to: &mut (impl DeviceSliceMut<T> + ?Sized),
    ) -> Result<()> {
        let Some(n_bytes) = bytes_to_copy::<T>(from.len(), to.len())? else { return Ok(()) };
        let to = self.write(to)?;
        // SAFETY: both sides have `n_bytes`, and the caller keeps the host side alive.
        self.call(|cuda, stream| unsafe {
            cuda.cuMemcpyHtoDAsync_v2(to.device_ptr(), from.as_ptr().cast(), n_bytes, stream)
        })
    }

    /// Queues a copy of a device slice to host values of the same length.
    ///
    /// It overlaps with the host and with other streams only if `to` is pinned.
    ///
    /// # Safety
    ///
    /// `to` must stay allocated, and be neither read nor written, until the copy has run.
    pub unsafe fn download_async<T: Pod>(
        &self,
        from: &(impl DeviceSlice<T> + ?Sized),
        to: &mut [T],
    ) -> Result<()> {
        let Some(n_bytes) = bytes_to_copy::<T>(from.len(), to.len())? else { return Ok(()) };
        let from = self.read(from)?;
        // SAFETY: both sides have `n_bytes`, any bytes are a valid `T`, and the caller keeps the
        // host side alive and untouched.
        self.call(|cuda, stream| unsafe {
            cuda.cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from.device_ptr(), n_bytes, stream)
        })
    }

    /// Queues a copy between two device slices of the same length. Does not wait.
    pub fn copy<T: Pod>(
        &self,
        from: &(impl DeviceSlice<T> + ?Sized),
        to: &mut (impl DeviceSliceMut<T> + ?Sized),
    ) -> Result<()> {
        let Some(n_bytes) = bytes_to_copy::<T>(from.len(), to.len())? else { return Ok(()) };
        let (from, to) = (self.read(from)?, self.write(to)?);
        // SAFETY: both slices have `n_bytes`, and outlast the work queued on them.
        self.call(|cuda, stream| unsafe {
            cuda.cuMemcpyDtoDAsync_v2(to.device_ptr(), from.device_ptr(), n_bytes, stream)
        })
    }

    /// Queues the setting of every byte of a device slice. Does not wait.
    pub fn fill_bytes<T: Pod>(
        &self,
        to: &mut (impl DeviceSliceMut<T> + ?Sized),
        byte: u8,
    ) -> Result<()> {
        let n_bytes = to.len() * size_of::<T>();
        if n_bytes == 0 {
            return Ok(());
        }
        let to = self.write(to)?;
        // SAFETY: the slice has `n_bytes`, and outlasts the work queued on it.
        self.call(|cuda, stream| unsafe {
            cuda.cuMemsetD8Async(to.device_ptr(), byte, n_bytes, stream)
        })
    }

    /// Queues the setting of every word of a device slice. Does not wait.
    pub fn fill_u32(&self, to: &mut (impl DeviceSliceMut<u32> + ?Sized), word: u32) -> Result<()> {
        let n_words = to.len();
        if n_words == 0 {
            return Ok(());
        }
        let to = self.write(to)?;
        // SAFETY: the slice has `n_words` aligned words, and outlasts the work queued on it.
        self.call(|cuda, stream| unsafe {
            cuda.cuMemsetD32Async(to.device_ptr(), word, n_words, stream)
        })
    }
}

/// The size of a copy whose two sides agree, or `None` if there is nothing to copy.
fn bytes_to_copy<T>(from_len: usize, to_len: usize) -> Result<Option<usize>> {
    if from_len != to_len {
        return Err(Error::invalid(format!(
            "cannot copy {from_len} values to a slice of {to_len}"
        )));
    }
    Ok(Some(from_len * size_of::<T>()).filter(|&n_bytes| n_bytes > 0))
}
