//! Reads a table a row group at a time.

use std::{
    collections::HashMap,
    io::{Read, Seek},
    mem,
    ops::Range,
};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use arrow_select::concat::concat;
use warpfuse_plan::file::{DictionaryUser, TableSegments};

use super::{
    damaged,
    decode::{Part, decode},
    dictionaries::{Places, can_grow, join, keyed_schema, users},
    ipc,
};
use crate::{
    CodecError, Device,
    column::Column,
    file::{Attributes, Reader, Result, TableInfo, invalid, pages::PageReader},
    query::{Answer, Query, missing},
    table::{Bytes, ColumnInfo, Encoded, Reading, RowGroups, Source},
};

/// A table in an open file. Its columns and row groups are counted from 0.
#[derive(Debug)]
pub struct Table<'a, R> {
    pages: &'a mut PageReader<R>,
    segments: &'a [Range<u64>],
    info: &'a TableInfo,
    attributes: &'a Attributes,
    schema: SchemaRef,
    /// That of the segments of its columns, which have keys for any dictionary that is stored apart.
    stored_schema: SchemaRef,
    places: Places,
    /// The last dictionary that was read for each field, since the next row group may share it.
    dictionaries: HashMap<DictionaryUser, Dictionary>,
    /// The segments of the row group that is being read.
    fetched: Vec<u8>,
}

#[derive(Debug)]
struct Dictionary {
    first_group: usize,
    values: ArrayRef,
    decoding_len: u64,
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
        let has_parts = info.dictionary_parts().len() > 0;
        Ok(Table {
            pages,
            segments: &entry.segments,
            info,
            attributes: &entry.attributes,
            stored_schema: if has_parts { keyed_schema(&schema) } else { schema.clone() },
            schema,
            places: Places::new(info, &entry.segments)?,
            dictionaries: HashMap::new(),
            fetched: Vec::new(),
        })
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
        let n_rows = self.group_rows(group_idx)?;
        let places = self.fetch(group_idx, columns)?;
        let (schema, stored) =
            (self.schema.project(columns)?, self.stored_schema.project(columns)?);
        let (mut len, mut dictionaries) = (0, Vec::new());
        for &column_idx in columns {
            let users = self.users(column_idx).into_iter();
            let of_column = users.map(|user| self.dictionary(user, group_idx, &mut len, max_len));
            dictionaries.push(of_column.collect::<Result<Vec<_>>>()?);
        }
        let parts = (places.into_iter().zip(stored.fields()))
            .map(|(place, field)| Part::parse(&self.fetched[place], field.data_type(), n_rows));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let len = parts.iter().map(|part| part.decoding_len).fold(len, u64::saturating_add);
        CodecError::check_limit(len, max_len)?;

        let arrays = decode(device, &parts)?.into_iter().zip(dictionaries).zip(schema.fields());
        let arrays = arrays.map(|((array, dictionaries), field)| {
            if dictionaries.is_empty() { Ok(array) } else { join(field, &array, dictionaries) }
        });
        let options = RecordBatchOptions::new().with_row_count(Some(n_rows));
        (arrays.collect::<std::result::Result<_, _>>())
            .and_then(|arrays| RecordBatch::try_new_with_options(schema.into(), arrays, &options))
            .map_err(|error| damaged(format!("a row group does not fit its table: {error}")))
    }

    /// The [frame](Column::from_frame) of one column of a row group, or `None` if it is stored as
    /// Arrow data. That of a dictionary column has its keys.
    ///
    /// # Errors
    /// If there is no such column or row group, or if the segment fails its checksum.
    pub fn frame(&mut self, group_idx: usize, column_idx: usize) -> Result<Option<&[u8]>> {
        let segment = self.pages.read(self.segment(group_idx, column_idx)?)?;
        Ok((!ipc::is_column(segment)).then_some(segment))
    }

    /// Answers a query, as [`Source::query`] does.
    pub fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        Source::query(self, device, query, max_len)
    }

    /// Where one column of a row group lies in the file.
    fn segment(&self, group_idx: usize, column_idx: usize) -> Result<Range<u64>> {
        self.group_rows(group_idx)?;
        if column_idx >= self.info.n_columns() {
            return Err(missing(column_idx, self.info.n_columns()));
        }
        Ok(self.segments[self.info.segment_idx(group_idx, column_idx)].clone())
    }

    /// The fields of a column whose dictionaries are stored apart.
    fn users(&self, column_idx: usize) -> Vec<DictionaryUser> {
        let has_parts = self.info.dictionary_parts().len() > 0;
        if has_parts { users(&self.schema, column_idx) } else { Vec::new() }
    }

    /// The dictionary of a field in a row group. Its bytes are added to `len`, up to `max_len`.
    fn dictionary(
        &mut self,
        user: DictionaryUser,
        group_idx: usize,
        len: &mut u64,
        max_len: u64,
    ) -> Result<ArrayRef> {
        let place = self.places.find(user, group_idx)?;
        let first_group = place.first_group;
        if let Some(last) = self.dictionaries.get(&user).filter(|it| it.first_group == first_group)
        {
            *len = len.saturating_add(last.decoding_len);
            return Ok(last.values.clone());
        }
        self.dictionaries.remove(&user);
        let (mut parts, len_before) = (Vec::new(), *len);
        for part in &place.parts {
            let segment = self.pages.read(part.clone())?;
            *len = len.saturating_add(ipc::column_len(segment)?);
            CodecError::check_limit(*len, max_len)?;
            parts.push(ipc::read_column(segment)?);
        }
        let values = match &parts[..] {
            [only] => only.clone(),
            [first, ..] if !can_grow(first.data_type()) => {
                return Err(damaged(format!("a dictionary of {} has parts", first.data_type())));
            }
            several => concat(&several.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
        };
        let decoding_len = *len - len_before;
        self.dictionaries
            .insert(user, Dictionary { first_group, values: values.clone(), decoding_len });
        Ok(values)
    }

    fn group_rows(&self, group_idx: usize) -> Result<usize> {
        let groups = self.info.row_groups();
        let missing = || format!("there is no row group {group_idx} among {}", groups.len());
        groups.get(group_idx).copied().ok_or_else(|| invalid(missing()))
    }

    /// Reads segments, those that touch in one go, and gives their places in `fetched`.
    fn fetch(&mut self, group_idx: usize, columns: &[usize]) -> Result<Vec<Range<usize>>> {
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

impl<R: Read + Seek> Source for Table<'_, R> {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn n_rows(&self) -> u64 {
        self.info.n_rows()
    }

    fn attributes(&self) -> Option<&Attributes> {
        Some(self.attributes)
    }

    fn batches<'a>(
        &'a mut self,
        columns: &'a [usize],
        reading: Reading<'a>,
    ) -> RowGroups<'a, RecordBatch> {
        let (Reading { device, max_len }, groups) = (reading, 0..self.info.row_groups().len());
        Ok(Box::new(groups.map(move |group_idx| self.read(device, group_idx, columns, max_len))))
    }

    fn encoded<'a>(&'a mut self, columns: &'a [usize]) -> RowGroups<'a, Encoded> {
        Ok(Box::new(self.info.row_groups().iter().enumerate().map(move |(group_idx, &n_rows)| {
            let places = self.fetch(group_idx, columns)?;
            let bytes = Bytes::new(mem::take(&mut self.fetched));
            let columns = places.into_iter().zip(columns).map(|(place, &idx)| {
                let data_type = self.stored_schema.field(idx).data_type();
                let column = Part::parse(&bytes.as_ref()[place], data_type, n_rows)?.column;
                column.map(|it| it.try_map(&mut |buffer| Ok(bytes.share(buffer)))).transpose()
            });
            Ok(Encoded { n_rows: n_rows as u64, columns: columns.collect::<Result<_>>()? })
        })))
    }

    /// Only [the head](Column::from_head) of each frame is read.
    fn inspect(&mut self, column_idx: usize) -> Result<ColumnInfo> {
        let raw_len = self.info.column_raw_lens().get(column_idx);
        let raw_len = *raw_len.ok_or_else(|| missing(column_idx, self.info.n_columns()))?;
        let places = self.users(column_idx).into_iter().flat_map(|user| self.places.all(user));
        let stored_len = places.flat_map(|place| &place.parts).map(|it| it.end - it.start).sum();
        let mut info = ColumnInfo { stored_len, raw_len: Some(raw_len), ..ColumnInfo::default() };
        for group_idx in 0..self.info.row_groups().len() {
            let Range { start, end } = self.segment(group_idx, column_idx)?;
            let head = self.pages.read(start..end.min(start + Column::MAX_HEAD_LEN as u64))?;
            let column = (!ipc::is_column(head)).then(|| Column::from_head(head)).transpose()?;
            info.count(column.as_ref().map(|(column, _)| column));
            info.stored_len += end - start;
        }
        Ok(info)
    }
}
