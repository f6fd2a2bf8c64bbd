//! Reads a table a row group at a time.

use std::{
    io::{Read, Seek},
    ops::Range,
};

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;

use super::{
    damaged,
    decode::{Part, decode},
    ipc,
};
use crate::{
    CodecError, Device,
    column::Column,
    file::{Reader, Result, TableInfo, invalid, pages::PageReader},
};

/// A table in an open file. Its columns and row groups are counted from 0.
#[derive(Debug)]
pub struct Table<'a, R> {
    pages: &'a mut PageReader<R>,
    segments: &'a [Range<u64>],
    info: &'a TableInfo,
    schema: SchemaRef,
    /// The segments of the row group that is being read.
    pub(super) fetched: Vec<u8>,
}

impl<R: Read + Seek> Reader<R> {
    /// The table called `name`.
    ///
    /// # Errors
    /// If there is no such table, or its schema is damaged.
    pub fn table(&mut self, name: &str) -> Result<Table<'_, R>> {
        let (entry, pages) = (&self.directory.entries[self.entry_idx(name)?], &mut self.pages);
        let info = entry.as_table().ok_or_else(|| invalid(format!("{name:?} is not a table")))?;
        let schema = ipc::read_schema(info.schema_bytes())?;
        let (n_fields, n_columns) = (schema.fields().len(), info.n_columns());
        if n_fields != n_columns {
            return Err(damaged(format!("a table has {n_columns} columns, but {n_fields} fields")));
        }
        Ok(Table { pages, segments: &entry.segments, info, schema, fetched: Vec::new() })
    }
}

impl<R: Read + Seek> Table<'_, R> {
    /// Its row groups and sizes.
    pub fn info(&self) -> &TableInfo {
        self.info
    }

    /// Its names, types and metadata, as they were written.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Decodes `columns` of a row group, in that order. No other column is read. The arrays
    /// share one block of memory, which is freed with the last of them.
    ///
    /// # Errors
    /// If decoding would take more than `max_len` bytes, since a small file can hold a very large
    /// table. Also if there is no such column or row group, or if a segment is damaged.
    pub fn read(
        &mut self,
        device: &Device,
        group_idx: usize,
        columns: &[usize],
        max_len: u64,
    ) -> Result<RecordBatch> {
        let n_rows = self.n_rows(group_idx)?;
        let places = self.fetch(group_idx, columns)?;
        let schema = self.schema.project(columns)?;
        let parts = (places.into_iter().zip(schema.fields()))
            .map(|(place, field)| Part::parse(&self.fetched[place], field.data_type(), n_rows));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let len = parts.iter().map(|part| part.decoding_len).fold(0, u64::saturating_add);
        CodecError::check_limit(len, max_len)?;

        let arrays = decode(device, &parts)?;
        let options = RecordBatchOptions::new().with_row_count(Some(n_rows));
        RecordBatch::try_new_with_options(schema.into(), arrays, &options)
            .map_err(|error| damaged(format!("a row group does not fit its table: {error}")))
    }

    /// The [frame](Column::from_frame) of one column of a row group, or `None` if it is stored as
    /// Arrow data.
    ///
    /// # Errors
    /// If there is no such column or row group, or if the segment fails its checksum.
    pub fn frame(&mut self, group_idx: usize, column_idx: usize) -> Result<Option<&[u8]>> {
        let segment = self.pages.read(self.segment(group_idx, column_idx)?)?;
        Ok((!ipc::is_column(segment)).then_some(segment))
    }

    /// The trees of that frame, for which only [its head](Column::from_head) is read.
    ///
    /// # Errors
    /// As for [`frame`](Self::frame), or if the head is damaged.
    #[doc(hidden)]
    pub fn head(
        &mut self,
        group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<Column<Range<u64>>>> {
        let Range { start, end } = self.segment(group_idx, column_idx)?;
        let head = self.pages.read(start..end.min(start + Column::MAX_HEAD_LEN as u64))?;
        Ok(if ipc::is_column(head) { None } else { Some(Column::from_head(head)?.0) })
    }

    /// Where one column of a row group lies in the file.
    ///
    /// # Errors
    /// If there is no such column or row group.
    #[doc(hidden)]
    pub fn segment(&self, group_idx: usize, column_idx: usize) -> Result<Range<u64>> {
        self.n_rows(group_idx)?;
        let n_columns = self.info.n_columns();
        if column_idx >= n_columns {
            return Err(invalid(format!("there is no column {column_idx} among {n_columns}")));
        }
        Ok(self.segments[group_idx * n_columns + column_idx].clone())
    }

    fn n_rows(&self, group_idx: usize) -> Result<usize> {
        let groups = self.info.row_groups();
        let missing = || format!("there is no row group {group_idx} among {}", groups.len());
        groups.get(group_idx).copied().ok_or_else(|| invalid(missing()))
    }

    /// Reads segments, those that touch in one go, and gives their places in `fetched`.
    pub(super) fn fetch(
        &mut self,
        group_idx: usize,
        columns: &[usize],
    ) -> Result<Vec<Range<usize>>> {
        let segments = columns.iter().map(|&column_idx| self.segment(group_idx, column_idx));
        let segments = segments.collect::<Result<Vec<_>>>()?;
        let mut places = Vec::new();
        self.fetched.clear();
        for run in segments.chunk_by(|a, b| a.end == b.start) {
            let (start, end) = (run[0].start, run[run.len() - 1].end);
            let fetched_at = self.pages.append(start..end, &mut self.fetched)?;
            let place = |at| fetched_at + (at - start) as usize;
            places.extend(run.iter().map(|segment| place(segment.start)..place(segment.end)));
        }
        Ok(places)
    }
}
