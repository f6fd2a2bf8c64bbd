//! What a table offers, whichever kind of file holds it.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::query::TableQuery;
use super::{Batches, Bytes, ColumnInfo, Coverage, Selection, Stored};
use crate::column::Column;
use crate::file::{Attributes, Statistics};
use crate::query::{self, Answer, Portion, Query};
use crate::{Device, Result};

/// A table whose columns can be read any number of times. [`Table`](crate::file::Table) is the one
/// of a `.wf` file. Columns are counted from 0, and only those that a call names are read.
///
/// A call fails if there is no such column, or if the file is damaged.
pub trait Source {
    /// Its names, types and metadata.
    fn schema(&self) -> &SchemaRef;

    /// The number of rows.
    fn n_rows(&self) -> u64;

    /// The attributes that are stored with it. `None` if its format keeps no metadata at all.
    fn attributes(&self) -> Option<&Attributes>;

    /// The row groups in which `columns` can be read, in order.
    fn row_groups(&self, columns: &[usize]) -> Result<Box<dyn Iterator<Item = RowGroup> + Send>>;

    /// Reads `columns` of one of [their row groups](Self::row_groups), and decodes nothing but
    /// their dictionaries, which may take up to `max_len` bytes.
    fn fetch(&self, group: &RowGroup, columns: &[usize], max_len: u64) -> Result<Vec<Stored>>;

    /// What is known of a column in a row group without reading it.
    fn statistics(&self, _group: &RowGroup, _column_idx: usize) -> Option<&Statistics> {
        None
    }

    /// Says how a column is stored.
    fn inspect(&self, column_idx: usize) -> Result<ColumnInfo>;

    /// How much of what has been read so far was held by trees, if its format has other encodings.
    fn coverage(&self) -> Option<Coverage> {
        None
    }

    /// Decodes `columns` of each row group, as [`select`](Self::select) does.
    fn batches(&self, columns: &[usize], reading: Reading<'_>) -> RowGroups<'_, RecordBatch> {
        self.select(&Selection::new().columns(columns.to_vec()), reading)
    }

    /// Decodes the chosen columns of the chosen rows. [`Batches`] says how.
    fn select(&self, selection: &Selection, reading: Reading<'_>) -> RowGroups<'_, RecordBatch> {
        Ok(Box::new(Batches::new(self, selection, reading)?))
    }

    /// Gives the trees of `columns` of each row group in turn, and decodes none of them.
    fn encoded<'a>(&'a self, columns: &'a [usize]) -> RowGroups<'a, Encoded> {
        Ok(Box::new(self.row_groups(columns)?.map(move |group| {
            let stored = self.fetch(&group, columns, u64::MAX)?;
            let columns = stored.iter().map(|stored| stored.column().cloned()).collect();
            Ok(Encoded { n_rows: group.n_rows(), columns })
        })))
    }

    /// Answers a query, whose names and literals are [resolved](super::resolve) by the schema. It
    /// skips each row group whose statistics rule out every row. In the answer, a decimal, a date
    /// or a time is the integer that Arrow holds for it, which [`show`](super::show) turns into
    /// text.
    ///
    /// # Errors
    /// If a row group would take more than `max_len` bytes to decode. Also if a condition or an
    /// aggregate does not suit its column, or if an exact sum [overflows](crate::Error::Overflow).
    fn query(&self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        let query = TableQuery::new(query, self.schema())?;
        let columns = query.program.columns();
        let portions = self.row_groups(columns)?.map(|group| {
            if !query.may_match(self, &group) {
                return Ok(Portion::Skipped(group.n_rows()));
            }
            let stored = self.fetch(&group, columns, max_len)?;
            query.row_group(group.n_rows(), &stored, max_len).map(Portion::Rows)
        });
        query::run(device, &query.program, portions, max_len)
    }
}

/// Some rows of a table that are stored together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowGroup {
    /// Its position among the row groups.
    pub idx: usize,
    /// Its rows of the table.
    pub rows: Range<u64>,
}

impl RowGroup {
    /// The number of its rows.
    pub fn n_rows(&self) -> u64 {
        self.rows.end - self.rows.start
    }
}

/// Something for each row group of a table, in order.
pub type RowGroups<'a, T> = Result<Box<dyn Iterator<Item = Result<T>> + 'a>>;

/// How row groups are decoded.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    /// The device that decodes them.
    pub device: &'a Device,
    /// The most bytes that those in memory may take. One that is larger alone is an error.
    pub max_len: u64,
}

/// Some columns of a row group, as they are stored.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// The number of rows.
    pub n_rows: u64,
    /// Each column, or `None` if no trees hold it. A dictionary column has its keys.
    pub columns: Vec<Option<Column<Bytes>>>,
}
