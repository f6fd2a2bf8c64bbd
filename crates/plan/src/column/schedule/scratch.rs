//! What a query adds to a schedule before its own kernel runs: plain rows in scratch, constants to
//! upload, and rows that the host must decode.

use std::ops::Range;

use super::builder::{self, Jobs, size_of_row};
use super::{DeviceTree, Schedule, Turn, Work};
use crate::{Error, Result};

/// Rows that no GPU can decode. The host must put them in scratch before any job runs.
#[derive(Clone, Debug)]
pub struct HostJob {
    /// The tree.
    pub tree: DeviceTree,
    /// The rows of it that are needed.
    pub rows: Range<u64>,
    /// Where they go.
    pub output: Range<u64>,
}

impl Schedule {
    /// What the host must decode for [`fuse`](Self::fuse).
    pub fn host_jobs(&self) -> &[HostJob] {
        &self.host_jobs
    }

    /// Bytes that the host must put in scratch before any job runs, as pairs of an address and its
    /// bytes.
    pub fn uploads(&self) -> &[(u64, Vec<u8>)] {
        &self.uploads
    }

    /// Reserves scratch for `bytes`, lists them for upload, and returns their address.
    pub(crate) fn upload(&mut self, bytes: Vec<u8>) -> Result<u64> {
        let address = self.reserve(bytes.len() as u64)?.start;
        self.uploads.push((address, bytes));
        Ok(address)
    }

    /// Adds a job that belongs to no one column.
    pub(crate) fn push(&mut self, turn: Turn, work: Work) {
        Jobs::new(self, 0).push(turn, work);
    }

    /// The address at which some rows of `tree` lie as plain values before `turn`.
    pub(crate) fn plain(&mut self, tree: &DeviceTree, rows: Range<u64>, turn: Turn) -> Result<u64> {
        self.attempt(|it| Jobs::new(it, 0).plain(tree, rows.clone(), turn)).or_else(|_| {
            let output = self.reserve((rows.end - rows.start) * size_of_row(tree))?;
            self.host_jobs.push(HostJob { tree: tree.clone(), rows, output: output.clone() });
            Ok(output.start)
        })
    }

    /// Reserves `n_bytes` of scratch that nothing else uses.
    pub(crate) fn reserve(&mut self, n_bytes: u64) -> Result<Range<u64>> {
        let start = builder::allocate(self, n_bytes).map_err(Error::InvalidArgument)?;
        Ok(start..start + n_bytes)
    }
}
