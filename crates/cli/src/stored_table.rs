//! A table that is stored as trees, which a device decodes: one in a `.wf` or a `.vortex` file.

use std::io::{Read, Seek};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use warpfuse::{
    Device,
    file::{self, Table},
    query::{Answer, Query},
};

use crate::report::Report;

pub type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

pub trait StoredTable {
    fn schema(&self) -> SchemaRef;

    fn n_rows(&self) -> u64;

    /// Decodes `columns` of each row group in turn, which may take up to `max_len` bytes.
    fn batches<'a>(
        &'a mut self,
        device: &'a Device,
        columns: &'a [usize],
        max_len: u64,
    ) -> Result<Batches<'a>>;

    /// A sum that overflows, or a row group over the limit, gives a bare [`warpfuse::Error`].
    fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer>;

    /// Whether the format keeps the metadata of a schema.
    fn keeps_metadata(&self) -> bool {
        true
    }

    /// Adds what a user should know of how the rows so far were decoded.
    fn account(&self, _report: &mut Report) {}
}

impl<R: Read + Seek> StoredTable for Table<'_, R> {
    fn schema(&self) -> SchemaRef {
        Table::schema(self).clone()
    }

    fn n_rows(&self) -> u64 {
        self.info().n_rows()
    }

    fn batches<'a>(
        &'a mut self,
        device: &'a Device,
        columns: &'a [usize],
        max_len: u64,
    ) -> Result<Batches<'a>> {
        let groups = 0..self.info().row_groups().len();
        Ok(Box::new(groups.map(move |group| Ok(self.read(device, group, columns, max_len)?))))
    }

    fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        match Table::query(self, device, query, max_len) {
            Err(file::Error::Codec(error)) => Err(error.into()),
            answer => Ok(answer?),
        }
    }
}
