//! Reads a table a row group at a time.

use std::{
    collections::HashMap,
    io::{Read, Seek},
    ops::Range,
    sync::{Arc, Mutex, OnceLock},
};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use arrow_select::concat::concat;
use warpfuse_plan::file::{DictionaryUser, Directory, TableSegments};
use warpfuse_runtime::lock;

use super::{
    dictionaries::{Places, can_grow, keyed_schema, users},
    ipc, segment,
};
use crate::{
    CodecError, Device,
    column::Column,
    error::{damaged, out_of_range},
    file::{Attributes, Entry, Reader, Result, Statistics, TableInfo, invalid, pages::PageReader},
    query::{Answer, Query, missing},
    table::{Bytes, ColumnInfo, RowGroup, Source, Stored, decode::decode, stored::Dictionary},
};

/// A table in an open file. Its columns and row groups are counted from 0.
///
/// Any number of threads can use it at once. They take turns to read the file, and decode side by
/// side. [`Source`] has its calls for conditions, ranges of rows and rows by index.
#[derive(Debug)]
pub struct Table<'a, R> {
    pages: Mutex<Pages<'a, R>>,
    directory: Arc<Directory>,
    entry_idx: usize,
    schema: SchemaRef,
    /// The schema of its segments, which have keys for any dictionary that is stored apart.
    stored_schema: SchemaRef,
    places: Places,
    /// For each field, the last dictionary that was read, with the number of the first row group
    /// that it serves. It is kept because the next row group may share it.
    dictionaries: Mutex<HashMap<DictionaryUser, (usize, Arc<Dictionary>)>>,
}

#[derive(Debug)]
enum Pages<'a, R> {
    Borrowed(&'a mut PageReader<R>),
    Owned(PageReader<R>),
}

impl<R> Pages<'_, R> {
    fn reader(&mut self) -> &mut PageReader<R> {
        match self {
            Self::Borrowed(reader) => reader,
            Self::Owned(reader) => reader,
        }
    }
}

impl<R: Read + Seek> Reader<R> {
    /// The table called `name`.
    ///
    /// # Errors
    /// If there is no such table, or its schema is damaged.
    pub fn table(&mut self, name: &str) -> Result<Table<'_, R>> {
        let entry_idx = self.entry_idx(name)?;
        Table::new(Pages::Borrowed(&mut self.pages), self.directory.clone(), entry_idx)
    }

    /// Like [`table`](Self::table), but the table keeps the file, so it can be shared in an `Arc`.
    pub fn into_table<'a>(self, name: &str) -> Result<Table<'a, R>> {
        let entry_idx = self.entry_idx(name)?;
        Table::new(Pages::Owned(self.pages), self.directory, entry_idx)
    }
}

impl<'a, R: Read + Seek> Table<'a, R> {
    fn new(pages: Pages<'a, R>, directory: Arc<Directory>, entry_idx: usize) -> Result<Self> {
        let entry = &directory.entries[entry_idx];
        let not_one = || invalid(format!("{:?} is not a table", entry.name));
        let info = entry.as_table().ok_or_else(not_one)?;
        let schema = ipc::read_schema(info.schema_bytes())?;
        let (n_fields, n_columns) = (schema.fields().len(), info.n_columns());
        if n_fields != n_columns {
            return Err(damaged(format!("a table has {n_columns} columns, but {n_fields} fields")));
        }
        let has_parts = info.dictionary_parts().len() > 0;
        Ok(Self {
            pages: Mutex::new(pages),
            stored_schema: if has_parts { keyed_schema(&schema) } else { schema.clone() },
            schema,
            places: Places::new(info, &entry.segments)?,
            dictionaries: Mutex::default(),
            directory,
            entry_idx,
        })
    }

    /// Its row groups, their statistics, and its sizes.
    pub fn info(&self) -> &TableInfo {
        self.entry().as_table().expect("it was opened as a table")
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
        &self,
        device: &Device,
        group_idx: usize,
        columns: &[usize],
        max_len: u64,
    ) -> Result<RecordBatch> {
        let stored = self.stored(group_idx, columns, max_len)?;
        let lens = stored.iter().map(Stored::decoding_len);
        CodecError::check_limit(lens.fold(0, u64::saturating_add), max_len)?;
        decode(
            device,
            &self.schema.project(columns)?.into(),
            &stored,
            self.group_rows(group_idx)?,
            None,
        )
    }

    /// The [frame](Column::from_frame) of one column of a row group, or `None` if it is stored as
    /// Arrow data. That of a dictionary column has its keys.
    ///
    /// # Errors
    /// If there is no such column or row group, or if the segment fails its checksum.
    pub fn frame(&mut self, group_idx: usize, column_idx: usize) -> Result<Option<&[u8]>> {
        let place = self.segment(group_idx, column_idx)?;
        let pages = self.pages.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner());
        let segment = pages.reader().read(place)?;
        Ok((!ipc::is_column(segment)).then_some(segment))
    }

    /// Answers a query, as [`Source::query`] does.
    pub fn query(&self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        Source::query(self, device, query, max_len)
    }

    fn entry(&self) -> &Entry {
        &self.directory.entries[self.entry_idx]
    }

    fn stored(&self, group_idx: usize, columns: &[usize], max_len: u64) -> Result<Vec<Stored>> {
        let n_rows = self.group_rows(group_idx)? as u64;
        let places = columns.iter().map(|&column_idx| self.segment(group_idx, column_idx));
        let (segments, mut len) = (self.segments(&places.collect::<Result<Vec<_>>>()?)?, 0);
        let column = |(segment, &idx): (Bytes, &usize)| {
            let rows =
                segment::read(segment, self.stored_schema.field(idx).data_type(), Some(n_rows))?;
            let dictionaries = self.users(idx).into_iter().map(|(user, data_type)| {
                self.dictionary(user, &data_type, group_idx, &mut len, max_len)
            });
            Ok(rows.with_dictionaries(dictionaries.collect::<Result<_>>()?))
        };
        segments.into_iter().zip(columns).map(column).collect()
    }

    /// Where one column of a row group lies in the file.
    fn segment(&self, group_idx: usize, column_idx: usize) -> Result<Range<u64>> {
        self.group_rows(group_idx)?;
        if column_idx >= self.info().n_columns() {
            return Err(missing(column_idx, self.info().n_columns()));
        }
        Ok(self.entry().segments[self.info().segment_idx(group_idx, column_idx)].clone())
    }

    /// Reads segments. Those that follow one another in the file take a single read.
    fn segments(&self, places: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let mut segments = Vec::new();
        for run in places.chunk_by(|a, b| a.end == b.start) {
            let (start, end, mut pages) = (run[0].start, run[run.len() - 1].end, Vec::new());
            let start_at = lock(&self.pages).reader().append(start..end, &mut pages)?;
            let (pages, at) = (Bytes::new(pages), |place| start_at + (place - start) as usize);
            segments.extend(
                run.iter().map(|it| pages.share(&pages.as_ref()[at(it.start)..at(it.end)])),
            );
        }
        Ok(segments)
    }

    /// The fields of a column whose dictionaries are stored apart, and the types of their values.
    fn users(&self, column_idx: usize) -> Vec<(DictionaryUser, DataType)> {
        let has_parts = self.info().dictionary_parts().len() > 0;
        if has_parts { users(&self.schema, column_idx) } else { Vec::new() }
    }

    /// The dictionary of a field in a row group. Its bytes are added to `len`, up to `max_len`.
    fn dictionary(
        &self,
        user: DictionaryUser,
        data_type: &DataType,
        group_idx: usize,
        len: &mut u64,
        max_len: u64,
    ) -> Result<Arc<Dictionary>> {
        let place = self.places.find(user, group_idx)?;
        let last = lock(&self.dictionaries).get(&user).cloned();
        if let Some((_, last)) = last.filter(|&(first_group, _)| first_group == place.first_group) {
            *len = len.saturating_add(last.decoding_len);
            return Ok(last);
        }
        let (mut parts, len_before) = (Vec::new(), *len);
        for segment in self.segments(&place.parts)? {
            let part = segment::read(segment, data_type, None)?;
            *len = len.saturating_add(part.decoding_len());
            CodecError::check_limit(*len, max_len)?;
            parts.push(part.decode()?);
        }
        let values = match &parts[..] {
            [only] => only.clone(),
            [first, ..] if !can_grow(first.data_type()) => {
                return Err(damaged(format!("a dictionary of {} has parts", first.data_type())));
            }
            several => concat(&several.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
        };
        let dictionary =
            Dictionary { values, decoding_len: *len - len_before, trees: OnceLock::new() };
        let dictionary = Arc::new(dictionary);
        lock(&self.dictionaries).insert(user, (place.first_group, dictionary.clone()));
        Ok(dictionary)
    }

    fn group_rows(&self, group_idx: usize) -> Result<usize> {
        let groups = self.info().row_groups();
        let missing = || out_of_range("row group", group_idx, groups.len() as u64);
        groups.get(group_idx).copied().ok_or_else(missing)
    }

    /// The trees of the frame at `place`, from its head alone. `None` for Arrow data.
    fn head(&self, place: Range<u64>) -> Result<Option<Column<Range<u64>>>> {
        let (mut pages, mut len) = (lock(&self.pages), Column::MAX_HEAD_LEN as u64);
        loop {
            let head = pages.reader().read(place.start..place.end.min(place.start + len))?;
            match (!ipc::is_column(head)).then(|| Column::from_head(head)).transpose() {
                Err(CodecError::Truncated { needed, .. }) if needed > len => len = needed,
                parsed => return Ok(parsed?.map(|(column, _)| column)),
            }
        }
    }
}

impl<R: Read + Seek> Source for Table<'_, R> {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn n_rows(&self) -> u64 {
        self.info().n_rows()
    }

    fn attributes(&self) -> Option<&Attributes> {
        Some(&self.entry().attributes)
    }

    fn row_groups(&self, _: &[usize]) -> Result<Box<dyn Iterator<Item = RowGroup> + Send>> {
        let lens = self.info().row_groups().to_vec().into_iter().enumerate();
        Ok(Box::new(lens.scan(0, |end, (idx, n_rows)| {
            *end += n_rows as u64;
            Some(RowGroup { idx, rows: *end - n_rows as u64..*end })
        })))
    }

    fn fetch(&self, group: &RowGroup, columns: &[usize], max_len: u64) -> Result<Vec<Stored>> {
        self.stored(group.idx, columns, max_len)
    }

    fn statistics(&self, group: &RowGroup, column_idx: usize) -> Option<&Statistics> {
        self.info().statistics(group.idx, column_idx)
    }

    /// Only [the head](Column::from_head) of each frame is read.
    fn inspect(&self, column_idx: usize) -> Result<ColumnInfo> {
        let raw_len = self.info().column_raw_lens().get(column_idx);
        let raw_len = *raw_len.ok_or_else(|| missing(column_idx, self.info().n_columns()))?;
        let places = self.users(column_idx).into_iter().flat_map(|(user, _)| self.places.all(user));
        let stored_len = places.flat_map(|place| &place.parts).map(|it| it.end - it.start).sum();
        let mut info = ColumnInfo { stored_len, raw_len: Some(raw_len), ..ColumnInfo::default() };
        for group_idx in 0..self.info().row_groups().len() {
            let place = self.segment(group_idx, column_idx)?;
            info.stored_len += place.end - place.start;
            info.count(self.head(place)?.as_ref());
        }
        Ok(info)
    }
}
