//! Checks the sizes that a file claims, before Arrow's library allocates for them.

use std::hint::black_box;

use anyhow::{Result, ensure};
use warpfuse::{CodecError, Error};

/// The most memory that a schema or some metadata may take, once it is parsed.
const MAX_METADATA_LEN: u64 = 512 << 20;
/// A schema or some metadata may take this much, however low the caller's limit is.
const SURE_METADATA_LEN: u64 = 16 << 20;

/// Refuses `len` bytes with the library's own error, if they are over the limit.
pub(super) fn check_limit(len: u64, max_len: u64) -> Result<()> {
    Ok(CodecError::check_limit(len, max_len).map_err(Error::from)?)
}

/// Refuses `len` bytes if they are over the limit, or if a trial allocation fails. In the second
/// case, Arrow's library would end the process.
pub(super) fn check_room(len: u64, max_len: u64) -> Result<()> {
    check_limit(len, max_len)?;
    let (mut trial, len) = (Vec::<u8>::new(), len as usize);
    trial.try_reserve_exact(len).map_err(|_| Error::OutOfHostMemory(len))?;
    // An allocation that nothing uses could be optimised away.
    black_box(trial);
    Ok(())
}

/// The same for a schema or some metadata that would take `len` bytes of memory.
pub(super) fn check_metadata(len: u64, max_len: u64) -> Result<()> {
    ensure!(len <= MAX_METADATA_LEN, "its schema or metadata takes over 512 MiB of memory");
    check_room(len, max_len.max(SURE_METADATA_LEN))
}
