//! What a table offers, whichever kind of file holds it.

use std::{ops::Range, sync::Arc};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, IntervalUnit, SchemaRef};
use warpfuse_plan::{column::Kind, query::Program};

use super::{ColumnInfo, Coverage, resolve};
use crate::column::{Buffer, Column, arrow::kind_for};
use crate::error::invalid;
use crate::file::Attributes;
use crate::query::{self, Answer, Query};
use crate::{Device, Error, Result};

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

    /// Decodes `columns` of each row group in turn.
    fn batches<'a>(
        &'a mut self,
        columns: &'a [usize],
        reading: Reading<'a>,
    ) -> RowGroups<'a, RecordBatch>;

    /// Gives the trees of `columns` of each row group in turn, and decodes nothing.
    fn encoded<'a>(&'a mut self, columns: &'a [usize]) -> RowGroups<'a, Encoded>;

    /// Says how a column is stored.
    fn inspect(&mut self, column_idx: usize) -> Result<ColumnInfo>;

    /// How much of what has been read so far was held by trees, if its format has other encodings.
    fn coverage(&self) -> Option<&Coverage> {
        None
    }

    /// Answers a query, whose names and literals are [resolved](resolve) by the schema. In the
    /// answer, a decimal, a date or a time is the integer that Arrow holds for it, which
    /// [`show`](super::show) turns into text.
    ///
    /// # Errors
    /// If a row group would take more than `max_len` bytes to decode. Also if
    /// [no tree holds](crate::column::from_arrow) a column, if a literal does not suit its column,
    /// or if an exact sum [overflows](crate::Error::Overflow).
    fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        let schema = self.schema().clone();
        let program = Program::new(&resolve(query, &schema)?, |idx| kind_of(schema.field(idx)))?;
        let groups = self.encoded(program.columns())?.map(|group| {
            let Encoded { n_rows, columns } = group?;
            let inputs = (columns.into_iter().zip(program.columns()))
                .map(|(column, &idx)| column.ok_or_else(|| no_tree(schema.field(idx))));
            Ok(program.row_group(n_rows, inputs.collect::<Result<_>>()?)?)
        });
        query::run(device, &program, groups, max_len)
    }
}

/// Something for each row group of a table, in order.
pub type RowGroups<'a, T> = Result<Box<dyn Iterator<Item = Result<T>> + 'a>>;

/// How row groups are decoded.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    /// The device that decodes them.
    pub device: &'a Device,
    /// The most bytes that one may take. A larger one is an error.
    pub max_len: u64,
}

/// Some columns of a row group, as they are stored.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// The number of rows.
    pub n_rows: u64,
    /// Each column, or `None` if no tree holds it. A dictionary column has its keys.
    pub columns: Vec<Option<Column<Bytes>>>,
}

/// A buffer in host memory, as it was read from a file. Clones share it.
#[derive(Clone, derive_more::Debug)]
#[debug("{} bytes", _1.len())]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>, Range<usize>);

impl Bytes {
    /// All the bytes of `owner`, which are not copied.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let len = owner.as_ref().len();
        Self(Arc::new(owner), 0..len)
    }

    /// Shares `part`, which must be a slice of these bytes.
    pub(crate) fn share(&self, part: &[u8]) -> Self {
        let start = part.as_ptr().addr() - (*self.0).as_ref().as_ptr().addr();
        Self(self.0.clone(), start..start + part.len())
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &(*self.0).as_ref()[self.1.clone()]
    }
}

impl Buffer for Bytes {
    fn byte_len(&self) -> u64 {
        self.1.len() as u64
    }
}

fn kind_of(field: &Field) -> Result<Kind> {
    let (name, data_type) = (field.name(), field.data_type());
    // The two halves of a day-time interval do not sort or add as one integer.
    let kind =
        kind_for(data_type).filter(|_| *data_type != DataType::Interval(IntervalUnit::DayTime));
    kind.ok_or_else(|| invalid(format!("column {name:?} holds {data_type}, which is not a number")))
}

fn no_tree(field: &Field) -> Error {
    let (name, data_type) = (field.name(), field.data_type());
    invalid(format!(
        "no tree holds the {data_type} of column {name:?}: it has values of over 64 bits"
    ))
}
