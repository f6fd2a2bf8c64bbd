//! A table that is ready to be written in another format, or compared with its original.

use std::io::{Read, Seek};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use warpfuse::{
    Device,
    file::{Attributes, Table},
};

/// The row groups of a table, in order.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// How row groups are decoded.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    /// The device that decodes them.
    pub device: &'a Device,
    /// The most bytes that one may take.
    pub max_len: u64,
}

/// A table whose columns can be read any number of times, such as one in a `.wf` file.
pub trait Stored {
    /// Its names, types and metadata.
    fn schema(&self) -> SchemaRef;

    /// The number of rows.
    fn n_rows(&self) -> u64;

    /// Decodes `columns` of each row group in turn.
    fn batches<'a>(&'a mut self, columns: &'a [usize], reading: Reading<'a>)
    -> Result<Batches<'a>>;

    /// The attributes that [`Input::store`](super::Input::store) gave it.
    fn attributes(&self) -> Attributes {
        Attributes::new()
    }

    /// Whether its format keeps the metadata of a schema.
    fn keeps_metadata(&self) -> bool {
        true
    }
}

impl<R: Read + Seek> Stored for Table<'_, R> {
    fn schema(&self) -> SchemaRef {
        Table::schema(self).clone()
    }

    fn n_rows(&self) -> u64 {
        self.info().n_rows()
    }

    fn batches<'a>(
        &'a mut self,
        columns: &'a [usize],
        reading: Reading<'a>,
    ) -> Result<Batches<'a>> {
        let Reading { device, max_len } = reading;
        let groups = 0..self.info().row_groups().len();
        Ok(Box::new(groups.map(move |group| Ok(self.read(device, group, columns, max_len)?))))
    }

    fn attributes(&self) -> Attributes {
        Table::attributes(self).clone()
    }
}
