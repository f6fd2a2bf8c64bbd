//! Filters and aggregates over compressed [columns](crate::column), in one pass.
//!
//! ```
//! use warpfuse::query::{Aggregate, Comparison, Query, Scalar};
//! use warpfuse::{Device, column};
//!
//! let days: Vec<i32> = (0..10_000).map(|i| i % 365).collect();
//! let cents: Vec<i64> = (0..10_000).map(|i| i * 7919 % 5000).collect();
//! let row_group = [column::encode(&days, None)?, column::encode(&cents, None)?];
//!
//! let query = Query::new().between(0, 31, 58).filter(1, Comparison::Lt, 100);
//! let answer = Device::cpu().query(&query.aggregate(Aggregate::Max(1)), &[row_group])?;
//! assert_eq!((answer.count, answer.values[0]), (13, Some(Scalar::Int(89))));
//! # Ok::<(), warpfuse::Error>(())
//! ```
//!
//! [`Device::query`] takes columns in host memory, and a [`Scan`](crate::cuda::Scan) takes them in
//! device memory. With the `arrow` feature, `file::Table::query` takes a table in a file,
//! whose columns have names and whose types say what a [`Literal`] means.
//!
//! All three give the same answer for the same row groups, bit for bit and in every run.

use rayon::prelude::*;
use warpfuse_plan::Layout;
pub use warpfuse_plan::query::{Aggregate, ColumnId, Comparison, Literal, Query, Scalar};
use warpfuse_plan::query::{Kind, Program, RowGroup, Totals};

use crate::column::{Buffer, Column};
use crate::{CodecError, Device, Error, Result, cuda, threads};

/// Row groups are gathered until they would decode to this much, to keep a device busy.
pub(crate) const BATCH_LEN: u64 = 256 << 20;
/// Or until they are this many.
pub(crate) const BATCH_GROUPS: usize = 256;

/// The result of a query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The number of selected rows.
    pub count: u64,
    /// The value of each aggregate, in order. `None` is SQL's null: it had no rows.
    pub values: Vec<Option<Scalar>>,
    /// If the query asks for it, a bit for each row of all the row groups, lowest first as in
    /// Arrow. A [`Scan`](cuda::Scan) leaves its bitmaps on the device instead.
    pub selection: Option<Vec<u8>>,
}

impl Device {
    /// Answers a query over row groups in host memory. Each is a list of columns of one length,
    /// which the query names by position. A column has one type, but any tree in each row group.
    ///
    /// # Errors
    /// If a column is missing or does not match the others, if an exact sum
    /// [overflows](Error::Overflow), or if the device fails.
    pub fn query<B: AsRef<[u8]>>(
        &self,
        query: &Query,
        row_groups: &[impl AsRef<[Column<B>]>],
    ) -> Result<Answer> {
        let (program, groups) = check(query, row_groups, B::as_ref)?;
        let mut running = Running::new(&program);
        running.add(self, &groups)?;
        running.answer()
    }

    /// Like [`query`](Self::query), but takes the row groups a few at a time, so that they need not
    /// all fit in memory.
    ///
    /// ```
    /// use warpfuse::query::{Aggregate, Query, Scalar};
    /// use warpfuse::{Device, column};
    ///
    /// let row_groups = (0..600).map(|i| column::encode(&[i; 10], None).map(|only| vec![only]));
    /// let query = Query::new().aggregate(Aggregate::Sum(0));
    /// let answer = Device::cpu().query_each(&query, row_groups)?;
    /// assert_eq!((answer.count, answer.values[0]), (6000, Some(Scalar::Int(1_797_000))));
    /// # Ok::<(), warpfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`query`](Self::query), or the first that `row_groups` gives.
    pub fn query_each<B: AsRef<[u8]>, E: From<Error>>(
        &self,
        query: &Query,
        row_groups: impl IntoIterator<Item = std::result::Result<Vec<Column<B>>, E>>,
    ) -> std::result::Result<Answer, E> {
        let mut rest = row_groups.into_iter().fuse();
        let mut gather = || {
            let (mut batch, mut len) = (Vec::new(), 0);
            while len < BATCH_LEN
                && batch.len() < BATCH_GROUPS
                && let Some(group) = rest.next().transpose()?
            {
                len = group.iter().map(Column::decoding_bytes).fold(len, u64::saturating_add);
                batch.push(group);
            }
            Ok::<_, E>(batch)
        };
        let mut batch = gather()?;
        let program = program_for(query, &batch)?;
        let mut running = Running::new(&program);
        while !batch.is_empty() {
            running.add(self, &inputs_of(&program, &batch, B::as_ref)?)?;
            batch.clear();
            batch = gather()?;
        }
        Ok(running.answer()?)
    }
}

/// The program for these row groups, and the columns that it reads with their buffers `borrow`ed.
pub(crate) fn check<'a, B: 'a, C: Buffer>(
    query: &Query,
    row_groups: &'a [impl AsRef<[Column<B>]>],
    borrow: impl Fn(&'a B) -> C,
) -> Result<(Program, Vec<RowGroup<C>>)> {
    let program = program_for(query, row_groups)?;
    let groups = inputs_of(&program, row_groups, borrow)?;
    Ok((program, groups))
}

fn program_for<B>(query: &Query, row_groups: &[impl AsRef<[Column<B>]>]) -> Result<Program> {
    // With no row groups, any kind gives the same answer.
    Program::new(query, |idx| match row_groups.first() {
        Some(group) => column(group.as_ref(), idx).map(Kind::of),
        None => Ok(Kind::Booleans),
    })
}

fn inputs_of<'a, B: 'a, C: Buffer>(
    program: &Program,
    row_groups: &'a [impl AsRef<[Column<B>]>],
    borrow: impl Fn(&'a B) -> C,
) -> Result<Vec<RowGroup<C>>> {
    let groups = row_groups.iter().map(AsRef::as_ref).map(|group| {
        let input = |&idx| column(group, idx)?.try_map(&mut |buffer| Ok(borrow(buffer)));
        let inputs = program.columns().iter().map(input).collect::<Result<_>>()?;
        Ok(program.row_group(group.first().map_or(0, Column::len), inputs)?)
    });
    groups.collect()
}

fn column<B>(group: &[Column<B>], idx: usize) -> Result<&Column<B>> {
    let missing = || format!("there is no column {idx} among {}", group.len());
    group.get(idx).ok_or_else(|| CodecError::InvalidArgument(missing()).into())
}

/// What a device makes of some row groups.
#[derive(Default)]
pub(crate) struct Partial {
    /// Copies of the totals.
    pub words: Vec<u64>,
    /// A bitmap for each row group, if the program has a selection.
    pub selections: Vec<Vec<u8>>,
}

/// The answer so far, while row groups arrive in order.
pub(crate) struct Running<'a> {
    program: &'a Program,
    totals: Totals,
    n_rows: u64,
    selection: Option<Vec<u8>>,
}

impl<'a> Running<'a> {
    pub fn new(program: &'a Program) -> Self {
        let form = program.form();
        let selection = form.has_selection.then(Vec::new);
        Self { program, totals: Totals::new(form), n_rows: 0, selection }
    }

    pub fn add(&mut self, device: &Device, groups: &[RowGroup<&[u8]>]) -> Result<()> {
        let columns = groups.iter().flat_map(RowGroup::inputs);
        let n_bytes =
            columns.map(|column| column.values().decoded_bytes()).fold(0, u64::saturating_add);
        let on_gpu = device.try_gpu(n_bytes, &Layout::Dense, |gpu| {
            cuda::staging::run_query(gpu, self.program, groups)
        });
        let partial =
            on_gpu?.map_or_else(|| threads::install(|| run_on_cpu(self.program, groups)), Ok)?;
        self.totals.merge(&partial.words);
        if let Some(selection) = &mut self.selection {
            for (group, bitmap) in groups.iter().zip(partial.selections) {
                append_bits(selection, self.n_rows, &bitmap)?;
                self.n_rows += group.n_rows();
                selection.truncate(self.n_rows.div_ceil(8) as usize);
            }
        }
        Ok(())
    }

    pub fn answer(self) -> Result<Answer> {
        Ok(Answer { selection: self.selection, ..Answer::of(&self.totals)? })
    }
}

impl Answer {
    pub(crate) fn of(totals: &Totals) -> Result<Self> {
        let values = totals.values().map_err(Error::Overflow)?;
        Ok(Self { count: totals.count(), values, selection: None })
    }
}

fn run_on_cpu(program: &Program, groups: &[RowGroup<&[u8]>]) -> Result<Partial> {
    let each = groups.par_iter().map(|group| Ok(warpfuse_cpu::query::run(program, group)?));
    let mut partial = Partial::default();
    for group in each.collect::<Result<Vec<_>>>()? {
        partial.words.extend(group.words);
        partial.selections.push(group.selection);
    }
    Ok(partial)
}

/// Appends `bitmap` after the first `n_bits` of `bytes`, which has only zeros after those.
fn append_bits(bytes: &mut Vec<u8>, n_bits: u64, bitmap: &[u8]) -> Result<()> {
    let (at, len) = ((n_bits / 8) as usize, bitmap.len() + 1);
    bytes.try_reserve(len).map_err(|_| Error::OutOfHostMemory(at + len))?;
    bytes.resize(at + len, 0);
    for (at, &byte) in (at..).zip(bitmap) {
        let [low, high] = (u16::from(byte) << (n_bits % 8)).to_le_bytes();
        bytes[at] |= low;
        bytes[at + 1] = high;
    }
    Ok(())
}
