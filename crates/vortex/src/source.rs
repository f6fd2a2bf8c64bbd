//! A file as a [`Source`], which is how the library reads, queries and inspects any table.

use std::{borrow::Borrow, io, sync::Mutex};

use arrow_schema::SchemaRef;
use warpfuse::query::{Answer, Query};
use warpfuse::table::{ColumnInfo, RowGroup, Source, Stored};
use warpfuse::{Device, file::Attributes};

use crate::{Coverage, Error, File, Result};

/// A [`File`] or a reference to one, and the coverage of all that has been read from it.
#[derive(Debug)]
pub struct Table<F = File> {
    file: F,
    coverage: Mutex<Coverage>,
}

impl<F: Borrow<File>> Table<F> {
    /// A table of which nothing has been read.
    pub fn new(file: F) -> Self {
        Self { file, coverage: Mutex::default() }
    }

    /// Adds to the coverage, and gives its new total.
    fn cover(&self, more: &Coverage) -> Coverage {
        let mut total = self.coverage.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *total += more;
        total.clone()
    }

    fn stored(&self, group: &RowGroup, column_idx: usize) -> Result<Stored> {
        let file: &File = self.file.borrow();
        let fetched = file.fetch(group.rows.clone(), column_idx)?;
        let data_type = file.schema().field(column_idx).data_type();
        self.cover(&fetched.mapped.coverage);
        Ok(match fetched.mapped.column {
            Some(column) => Stored::trees(column, data_type)?,
            None => Stored::other(data_type, 0, move || Ok(fetched.decode()?)),
        })
    }
}

impl File {
    /// Answers a query, as [`Source::query`] does.
    pub fn query(
        &self,
        device: &Device,
        query: &Query,
        max_len: u64,
    ) -> Result<(Answer, Coverage)> {
        let table = Table::new(self);
        Ok((table.query(device, query, max_len)?, table.coverage().unwrap_or_default()))
    }
}

impl<F: Borrow<File>> Source for Table<F> {
    fn schema(&self) -> &SchemaRef {
        self.file.borrow().schema()
    }

    fn n_rows(&self) -> u64 {
        self.file.borrow().n_rows()
    }

    fn attributes(&self) -> Option<&Attributes> {
        None
    }

    fn row_groups(
        &self,
        columns: &[usize],
    ) -> warpfuse::Result<Box<dyn Iterator<Item = RowGroup> + Send>> {
        let ranges = self.file.borrow().row_groups(columns)?.enumerate();
        Ok(Box::new(ranges.map(|(idx, rows)| RowGroup { idx, rows })))
    }

    fn fetch(&self, group: &RowGroup, columns: &[usize], _: u64) -> warpfuse::Result<Vec<Stored>> {
        columns.iter().map(|&column_idx| Ok(self.stored(group, column_idx)?)).collect()
    }

    /// Reads every array, since only the arrays name their encodings.
    fn inspect(&self, column_idx: usize) -> warpfuse::Result<ColumnInfo> {
        let (mut info, alone) = (ColumnInfo::default(), Table::<&File>::new(self.file.borrow()));
        for group in alone.encoded(&[column_idx])? {
            info.count(group?.columns[0].as_ref());
        }
        let coverage = alone.coverage().unwrap_or_default();
        self.cover(&coverage);
        info.stored_len = coverage.mapped_bytes + coverage.unmapped_bytes;
        info.coverage = Some(coverage);
        Ok(info)
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(self.cover(&Coverage::default()))
    }
}

impl From<Error> for warpfuse::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Vortex(cause) => io::Error::other(cause).into(),
            Error::Warpfuse(error) => error,
            Error::Arrow(error) => error.into(),
        }
    }
}
