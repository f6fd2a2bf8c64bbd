//! Reads a selection of a table, a few row groups at a time.

use std::{collections::VecDeque, ops::Deref, sync::Arc};

use arrow_array::RecordBatch;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::SchemaRef;
use rayon::prelude::*;

use super::{Reading, RowGroup, Selection, Source, Stored, decode::decode, query::TableQuery};
use super::{reorder::reorder, selection::Rows};
use crate::query::{Query, missing, run_batch};
use crate::{CodecError, Device, Result, error::out_of_range, threads};

/// The most bytes that are decoded before they are asked for, unless one row group has more.
const MAX_AHEAD_LEN: u64 = 1 << 30;

/// The Arrow batches of a [`Selection`]. `T` is a reference to the table, or owns it as an `Arc`
/// does.
///
/// There is a batch for each row group that has any of the rows. Rows by index that are not in
/// rising order are all read first, and come as one batch unless their types cannot hold so many
/// values.
///
/// A row group is not read if its statistics rule out the condition, and only its tested columns
/// are if no row meets it. Of the others, only the chunks with wanted rows are decoded. Row groups
/// are read by the calling thread, and are decoded side by side.
///
/// After an error there are no more batches.
#[derive(derive_more::Debug)]
#[debug("Batches {{ schema: {schema:?}, .. }}")]
pub struct Batches<T> {
    table: T,
    schema: SchemaRef,
    columns: Vec<usize>,
    /// The rows that are wanted by number. Indices are sorted here.
    rows: Option<Rows>,
    /// The indices as they were given, if they were not strictly rising.
    order: Option<Vec<u64>>,
    /// The batches that were put in that order, and have not been given yet.
    ordered: std::vec::IntoIter<RecordBatch>,
    filter: Option<TableQuery>,
    device: Device,
    max_len: u64,
    groups: Box<dyn Iterator<Item = RowGroup> + Send>,
    fetched: VecDeque<Result<Job>>,
    decoded: VecDeque<Result<(Job, RecordBatch)>>,
}

/// A row group of which some rows are wanted.
struct Job {
    group: RowGroup,
    /// A bit for each row that is wanted. `None` stands for all.
    wanted: Option<BooleanBuffer>,
    /// At first the columns that the filter tests. Once it has been applied, or if there is none,
    /// the columns of the selection.
    stored: Vec<Stored>,
}

impl<T: Deref<Target: Source>> Batches<T> {
    /// Checks the selection against the table, and reads nothing yet.
    ///
    /// # Errors
    /// If there is no such column or row, or the condition does not suit the table.
    pub fn new(table: T, selection: &Selection, reading: Reading<'_>) -> Result<Self> {
        let (whole, n_rows) = (table.schema(), table.n_rows());
        let columns = selection.positions(whole.fields().len());
        if let Some(&idx) = columns.iter().find(|&&idx| idx >= whole.fields().len()) {
            return Err(missing(idx, whole.fields().len()));
        }
        let query =
            selection.condition.clone().map(|it| Query::new().matching(it).with_selection());
        let filter = query.map(|query| TableQuery::new(&query, whole)).transpose()?;
        let (mut rows, mut order) = (selection.rows.clone(), None);
        if let Some(Rows::Indices(indices)) = &mut rows {
            if let Some(row) = indices.iter().find(|&&row| row >= n_rows) {
                return Err(out_of_range("row", row, n_rows));
            }
            order = (!indices.is_sorted_by(|a, b| a < b)).then(|| indices.clone());
            indices.sort_unstable();
        }
        let tested = filter.iter().flat_map(|filter| filter.program.columns());
        let groups = table.row_groups(&Vec::from_iter(columns.iter().chain(tested).copied()))?;
        let (schema, Reading { device, max_len }) = (Arc::new(whole.project(&columns)?), reading);
        let (device, (ordered, fetched, decoded)) = (device.clone(), Default::default());
        Ok(Self {
            table,
            schema,
            columns,
            rows,
            order,
            ordered,
            filter,
            device,
            max_len,
            groups,
            fetched,
            decoded,
        })
    }

    /// The names and types of the batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The next row group that has wanted rows, and its batch.
    fn next_group(&mut self) -> Result<Option<(Job, RecordBatch)>> {
        while self.decoded.is_empty() {
            if self.fetched.is_empty() && !self.fetch_more()? {
                return Ok(None);
            }
            let (mut jobs, mut len) = (Vec::new(), 0u64);
            while let Some(job) = self.fetched.pop_front_if(|job| {
                len = len.saturating_add(job.as_ref().map_or(0, Job::decoding_len));
                jobs.is_empty() || len <= self.max_len.min(MAX_AHEAD_LEN)
            }) {
                jobs.push(job);
            }
            let (device, schema, max_len) = (&self.device, &self.schema, self.max_len);
            let one = |job: Result<Job>| {
                let mut job = job?;
                CodecError::check_limit(job.decoding_len(), max_len)?;
                let (stored, n_rows) =
                    (std::mem::take(&mut job.stored), job.group.n_rows() as usize);
                decode(device, schema, &stored, n_rows, job.wanted.as_ref())
                    .map(|batch| (job, batch))
            };
            self.decoded = threads::install(|| Ok(jobs.into_par_iter().map(one).collect()))?;
        }
        self.decoded.pop_front().transpose()
    }

    /// Reads a row group for each thread, and says whether there were any left.
    fn fetch_more(&mut self) -> Result<bool> {
        let (mut jobs, mut len) = (Vec::new(), 0u64);
        while jobs.len() < threads::count()?
            && len <= self.max_len.min(MAX_AHEAD_LEN)
            && let Some(group) = self.groups.next()
        {
            let wanted = self.rows.as_ref().map(|rows| numbered(rows, &group));
            let is_ruled_out =
                self.filter.as_ref().is_some_and(|it| !it.may_match(&*self.table, &group));
            if is_ruled_out || matches!(wanted, Some(None)) {
                continue;
            }
            let first = self.filter.as_ref().map_or(&self.columns[..], |it| it.program.columns());
            let stored = self.table.fetch(&group, first, self.max_len);
            let job = stored.map(|stored| Job { group, wanted: wanted.flatten(), stored });
            len = len.saturating_add(job.as_ref().map_or(u64::MAX, Job::decoding_len));
            jobs.push(job);
        }
        let has_more = !jobs.is_empty();
        self.fetched = match &self.filter {
            Some(filter) => self.narrow(filter, jobs.into_iter().collect::<Result<_>>()?)?,
            None => jobs.into(),
        };
        Ok(has_more)
    }

    /// Applies the filter, and reads the selection's columns wherever any row is left.
    fn narrow(&self, filter: &TableQuery, jobs: Vec<Job>) -> Result<VecDeque<Result<Job>>> {
        let max_len = self.max_len;
        let tested = jobs.par_iter().map(|job| {
            CodecError::check_limit(job.decoding_len(), max_len)?;
            filter.row_group(job.group.n_rows(), &job.stored, max_len)
        });
        let tested: Vec<_> = threads::install(|| tested.collect())?;
        let partials = run_batch(&self.device, &filter.program, &tested)?;
        let left = jobs.into_iter().zip(partials).filter_map(|(job, partial)| {
            let met = BooleanBuffer::new(partial.selection.into(), 0, job.group.n_rows() as usize);
            let wanted =
                job.wanted.as_ref().map_or_else(|| met.clone(), |numbered| numbered & &met);
            (wanted.count_set_bits() > 0).then(|| Job { wanted: Some(wanted), ..job })
        });
        Ok(left.map(|job| self.with_own_columns(job, filter.program.columns())).collect())
    }

    /// Replaces the job's `tested` columns by the selection's. One that is in both is not read
    /// again.
    fn with_own_columns(&self, job: Job, tested: &[usize]) -> Result<Job> {
        let known = |column: &usize| tested.iter().position(|it| it == column);
        let others = Vec::from_iter(self.columns.iter().copied().filter(|it| known(it).is_none()));
        let mut others = self.table.fetch(&job.group, &others, self.max_len)?.into_iter();
        let stored = self.columns.iter().map(known).filter_map(|known| match known {
            Some(at) => Some(job.stored[at].clone()),
            None => others.next(),
        });
        Ok(Job { stored: stored.collect(), ..job })
    }

    /// All the rows, in the order of their indices.
    fn reordered(&mut self, order: &[u64]) -> Result<Vec<RecordBatch>> {
        let (mut found, mut batches) = (Vec::new(), Vec::new());
        while let Some((job, batch)) = self.next_group()? {
            let rows = job.wanted.iter().flat_map(BooleanBuffer::set_indices);
            found.extend(rows.map(|row| job.group.rows.start + row as u64));
            batches.push(batch);
        }
        let places = Vec::from_iter(order.iter().filter_map(|row| found.binary_search(row).ok()));
        Ok(reorder(&self.schema, &batches, &places)?)
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if let Some(order) = self.order.take() {
            self.ordered = self.reordered(&order)?.into_iter();
        }
        match self.ordered.next() {
            Some(batch) => Ok(Some(batch)),
            None => Ok(self.next_group()?.map(|(_, batch)| batch)),
        }
    }
}

impl<T: Deref<Target: Source>> Iterator for Batches<T> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.next_batch();
        if next.is_err() {
            self.groups = Box::new(std::iter::empty());
            (self.fetched, self.decoded) = Default::default();
        }
        next.transpose()
    }
}

impl Job {
    fn decoding_len(&self) -> u64 {
        self.stored.iter().map(Stored::decoding_len).fold(0, u64::saturating_add)
    }
}

/// The rows of a group that are wanted by number, unless there are none.
fn numbered(rows: &Rows, group: &RowGroup) -> Option<BooleanBuffer> {
    let (first, end) = (group.rows.start, group.rows.end);
    let mut bits = BooleanBufferBuilder::new(0);
    let mut want = |start: u64, end: u64| {
        bits.resize((start - first) as usize);
        bits.append_n((end - start) as usize, true);
    };
    match rows {
        Rows::Range(rows) if rows.start.max(first) < rows.end.min(end) => {
            want(rows.start.max(first), rows.end.min(end));
        }
        Rows::Range(_) => {}
        Rows::Indices(rows) => {
            let rest = &rows[rows.partition_point(|&row| row < first)..];
            rest.iter().take_while(|&&row| row < end).for_each(|&row| want(row, row + 1));
        }
    }
    (!bits.is_empty()).then(|| {
        bits.resize(group.n_rows() as usize);
        bits.finish()
    })
}
