//! A file as a [`Source`], which is how the library queries and inspects any table.

use std::{borrow::Borrow, io};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use warpfuse::query::{Answer, Query};
use warpfuse::table::{ColumnInfo, Encoded, Reading, RowGroups, Source};
use warpfuse::{Device, file::Attributes};

use crate::{Coverage, Error, File, Result};

/// A [`File`] or a reference to one, and the coverage of all that has been read from it.
#[derive(Debug)]
pub struct Table<F = File> {
    file: F,
    coverage: Coverage,
}

impl<F: Borrow<File>> Table<F> {
    /// A table of which nothing has been read.
    pub fn new(file: F) -> Self {
        Self { file, coverage: Coverage::default() }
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
        let mut table = Table::new(self);
        Ok((table.query(device, query, max_len)?, table.coverage))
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

    fn batches<'a>(
        &'a mut self,
        columns: &'a [usize],
        reading: Reading<'a>,
    ) -> RowGroups<'a, RecordBatch> {
        let (file, total): (&File, _) = (self.file.borrow(), &mut self.coverage);
        Ok(Box::new(file.row_groups(columns)?.map(move |rows| {
            let (batch, coverage) = file.read(reading.device, rows, columns, reading.max_len)?;
            *total += &coverage;
            Ok(batch)
        })))
    }

    fn encoded<'a>(&'a mut self, columns: &'a [usize]) -> RowGroups<'a, Encoded> {
        let (file, total): (&File, _) = (self.file.borrow(), &mut self.coverage);
        Ok(Box::new(file.row_groups(columns)?.map(move |rows| {
            let mut group = Encoded { n_rows: rows.end - rows.start, columns: Vec::new() };
            for &column_idx in columns {
                let mapped = file.map(rows.clone(), column_idx)?;
                *total += &mapped.coverage;
                group.columns.push(mapped.column);
            }
            Ok(group)
        })))
    }

    /// Reads every array, since only the arrays name their encodings.
    fn inspect(&mut self, column_idx: usize) -> warpfuse::Result<ColumnInfo> {
        let (mut info, mut alone) =
            (ColumnInfo::default(), Table::<&File>::new(self.file.borrow()));
        for group in alone.encoded(&[column_idx])? {
            info.count(group?.columns[0].as_ref());
        }
        self.coverage += &alone.coverage;
        info.stored_len = alone.coverage.mapped_bytes + alone.coverage.unmapped_bytes;
        info.coverage = Some(alone.coverage);
        Ok(info)
    }

    fn coverage(&self) -> Option<&Coverage> {
        Some(&self.coverage)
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
