//! A table that is stored as trees, which a device decodes: one in a `.wf` or a `.vortex` file.

use std::io::{Read, Seek};

use anyhow::Result;
use warpfuse::{
    Device,
    file::{self, Table},
    query::{Answer, Query},
};
use warpfuse_formats::table::Stored;

use crate::report::Report;

pub trait StoredTable: Stored {
    /// A sum that overflows, or a row group over the limit, gives a bare [`warpfuse::Error`].
    fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer>;

    /// Adds what a user should know of how the rows so far were decoded.
    fn account(&self, _report: &mut Report) {}
}

impl<R: Read + Seek> StoredTable for Table<'_, R> {
    fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        match Table::query(self, device, query, max_len) {
            Err(file::Error::Codec(error)) => Err(error.into()),
            answer => Ok(answer?),
        }
    }
}
