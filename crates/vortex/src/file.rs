//! An open file: its schema, its row groups, and its arrays as they are stored.

use std::{ops::Range, path::Path};

use arrow_schema::{Schema, SchemaRef};
use vortex_array::dtype::{FieldMask, FieldPath};
use vortex_array::expr::{BoundExpression, col, root};
use vortex_array::{ArrayRef, MaskFuture};
use vortex_fastlanes::BitPacked;
use vortex_file::{OpenOptionsSessionExt, VortexFile};
use vortex_io::runtime::{BlockingRuntime, current::CurrentThreadRuntime};
use vortex_io::session::{RuntimeSession, RuntimeSessionExt};
use vortex_layout::{scan::split_by::SplitBy, session::LayoutSession};
use vortex_session::VortexSession;

use crate::error::{guarded, invalid};
use crate::{Error, Mapped, Result, arrow, map};

/// The most rows in a row group. A longer stored array is cut into several.
const MAX_GROUP_ROWS: u64 = 1 << 20;

/// The column of a file that holds one array and not a table.
const ONLY_COLUMN: &str = "values";

/// A Vortex file. Its columns are counted from 0, and are read only when they are asked for.
#[derive(derive_more::Debug)]
#[debug("File {{ schema: {schema:?}, n_rows: {}, .. }}", self.n_rows())]
pub struct File {
    pub(crate) inner: VortexFile,
    pub(crate) runtime: CurrentThreadRuntime,
    schema: SchemaRef,
    /// What picks each column out of the file's rows.
    selectors: Vec<(BoundExpression, FieldPath)>,
}

impl File {
    /// Reads the footer of the file at `path`. A file that holds one array, and not a table, has
    /// one column called `values`.
    ///
    /// # Errors
    /// If it is not a Vortex file, or two of its columns have one name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let runtime = CurrentThreadRuntime::new();
        let session = session().with_handle(runtime.handle());
        guarded(|| {
            let inner = runtime.block_on(session.open_options().open_path(path))?.with_caching();
            let columns = match inner.dtype().as_struct_fields_opt() {
                Some(fields) => (fields.names().iter().cloned())
                    .map(|name| (name.to_string(), col(name.clone()), FieldPath::from_name(name)))
                    .collect(),
                None => vec![(ONLY_COLUMN.to_owned(), root(), FieldPath::root())],
            };
            let (mut fields, mut selectors) = (Vec::<arrow_schema::Field>::new(), Vec::new());
            for (name, expression, path) in columns {
                if fields.iter().any(|field| *field.name() == name) {
                    return Err(Error::Vortex(format!("two columns are called {name:?}")));
                }
                let expression = expression.bind(inner.dtype())?;
                fields.push(arrow::field(&session, &name, expression.dtype())?);
                selectors.push((expression, path));
            }
            Ok(Self { inner, runtime, schema: Schema::new(fields).into(), selectors })
        })
    }

    /// The names and types that Vortex gives its columns in Arrow.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The number of rows.
    pub fn n_rows(&self) -> u64 {
        self.inner.row_count()
    }

    /// Cuts the rows into ranges of up to 2²⁰, in which each of `columns` is one stored array.
    ///
    /// Vortex cuts each column in its own places, so fewer columns give longer ranges.
    ///
    /// # Errors
    /// If there is no such column, or the file is damaged.
    pub fn row_groups(
        &self,
        columns: &[usize],
    ) -> Result<impl Iterator<Item = Range<u64>> + use<>> {
        let masks = columns.iter().map(|&idx| Ok(FieldMask::Prefix(self.selector(idx)?.1.clone())));
        let (masks, n_rows) = (masks.collect::<Result<Vec<_>>>()?, self.n_rows());
        let mut ends = guarded(|| match n_rows {
            0 => Ok(Vec::new()),
            _ => Ok(SplitBy::Layout.splits(&*self.inner.layout_reader()?, &(0..n_rows), &masks)?),
        })?;
        ends.retain(|&end| end < n_rows);
        ends.push(n_rows);
        let spans = ends.into_iter().scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        Ok(spans.flat_map(|span| {
            let starts = span.clone().step_by(MAX_GROUP_ROWS as usize);
            starts.map(move |start| start..span.end.min(start.saturating_add(MAX_GROUP_ROWS)))
        }))
    }

    /// Reads some rows of a column, and maps them onto trees.
    ///
    /// Any rows can be asked for, but those that span [row groups](Self::row_groups) of this column
    /// have no mapping.
    ///
    /// # Errors
    /// If there are no such rows or column, or the file is damaged.
    pub fn map(&self, rows: Range<u64>, column_idx: usize) -> Result<Mapped> {
        Ok(self.fetch(rows, column_idx)?.mapped)
    }

    /// As [`map`](Self::map), but rows that have no trees can still be decoded.
    pub(crate) fn fetch(&self, rows: Range<u64>, column_idx: usize) -> Result<Fetched> {
        guarded(|| {
            let (session, array) = (self.inner.session().clone(), self.stored(rows, column_idx)?);
            Ok(Fetched { mapped: map::column(&session, &array)?, session, array })
        })
    }

    /// Some rows of a column, still encoded.
    fn stored(&self, rows: Range<u64>, column_idx: usize) -> Result<ArrayRef> {
        let (expression, n_rows) = (&self.selector(column_idx)?.0, self.count(&rows)?);
        let (reader, all) = (self.inner.layout_reader()?, MaskFuture::new_true(n_rows));
        let array = self.runtime.block_on(reader.projection_evaluation(&rows, expression, all)?)?;
        if array.len() != n_rows {
            return Err(Error::Vortex(format!("a column has {} rows, not {n_rows}", array.len())));
        }
        aligned(array)
    }

    pub(crate) fn selector(&self, column_idx: usize) -> Result<&(BoundExpression, FieldPath)> {
        let missing = || format!("there is no column {column_idx} among {}", self.selectors.len());
        self.selectors.get(column_idx).ok_or_else(|| invalid(missing()))
    }

    /// The number of `rows`, which must lie in the file.
    pub(crate) fn count(&self, rows: &Range<u64>) -> Result<usize> {
        let n_rows = rows.end.checked_sub(rows.start).filter(|_| rows.end <= self.n_rows());
        let missing = || invalid(format!("there are no rows {rows:?} among {}", self.n_rows()));
        n_rows.and_then(|n_rows| n_rows.try_into().ok()).ok_or_else(missing)
    }
}

/// Some rows of a column that have been read and mapped.
pub(crate) struct Fetched {
    pub mapped: Mapped,
    session: VortexSession,
    array: ArrayRef,
}

impl Fetched {
    /// Has Vortex decode the rows.
    pub fn decode(&self) -> Result<arrow_array::ArrayRef> {
        guarded(|| arrow::decode(&self.session, self.array.clone()))
    }
}

/// Refuses packed bits that are not aligned for their type. Vortex takes the file's word for a
/// buffer's alignment, and unpacking such bits would be undefined behaviour.
pub(crate) fn aligned(array: ArrayRef) -> Result<ArrayRef> {
    for node in array.depth_first_traversal() {
        if let Some(packed) = node.as_opt::<BitPacked>() {
            let bytes = packed.data().packed().as_host();
            if !bytes.as_ptr().addr().is_multiple_of(node.dtype().as_ptype().byte_width()) {
                return Err(Error::Vortex("a buffer of packed bits is not aligned".into()));
            }
        }
    }
    Ok(array)
}

/// A session that knows every encoding and layout.
pub(crate) fn session() -> VortexSession {
    let session = vortex_array::array_session().with::<LayoutSession>().with::<RuntimeSession>();
    vortex_arrow::initialize(&session);
    vortex_file::register_default_encodings(&session);
    session
}
