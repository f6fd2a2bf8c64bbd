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
//! device memory. With the `arrow` feature, `file::Table::query` takes a table in a file.
//!
//! All three give the same answer for the same row groups, bit for bit and in every run.

use rayon::prelude::*;
use warpfuse_plan::Layout;
pub use warpfuse_plan::query::{Aggregate, Comparison, Query, Scalar};
use warpfuse_plan::query::{Kind, Program, RowGroup, Totals};

use crate::column::{Buffer, Column};
use crate::{CodecError, Device, Error, Result, cuda};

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
        running.scan(self, &groups)?;
        running.answer()
    }
}

/// The program for these row groups, and the columns that it reads with their buffers `borrow`ed.
pub(crate) fn check<'a, B: 'a, C: Buffer>(
    query: &Query,
    row_groups: &'a [impl AsRef<[Column<B>]>],
    borrow: impl Fn(&'a B) -> C,
) -> Result<(Program, Vec<RowGroup<C>>)> {
    let column = |group: &'a [Column<B>], idx: usize| {
        let missing = || format!("there is no column {idx} among {}", group.len());
        group.get(idx).ok_or_else(|| Error::from(CodecError::InvalidArgument(missing())))
    };
    // With no row groups, any kind gives the same answer.
    let program = Program::new(query, |idx| match row_groups.first() {
        Some(group) => column(group.as_ref(), idx).map(Kind::of),
        None => Ok(Kind::Booleans),
    })?;
    let groups = row_groups.iter().map(AsRef::as_ref).map(|group| {
        let input = |&idx| column(group, idx)?.try_map(&mut |buffer| Ok(borrow(buffer)));
        let inputs = program.columns().iter().map(input).collect::<Result<_>>()?;
        Ok(program.row_group(group.first().map_or(0, Column::len), inputs)?)
    });
    let groups = groups.collect::<Result<_>>()?;
    Ok((program, groups))
}

/// What a device makes of some row groups.
#[derive(Default)]
pub(crate) struct Scanned {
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

    pub fn scan(&mut self, device: &Device, groups: &[RowGroup<&[u8]>]) -> Result<()> {
        let on_gpu =
            device.try_gpu(&Layout::Dense, |gpu| cuda::host::scan(gpu, self.program, groups));
        let scanned = on_gpu?.map_or_else(|| scan_on_cpu(self.program, groups), Ok)?;
        self.totals.merge(&scanned.words);
        if let Some(selection) = &mut self.selection {
            for (group, bitmap) in groups.iter().zip(scanned.selections) {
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

fn scan_on_cpu(program: &Program, groups: &[RowGroup<&[u8]>]) -> Result<Scanned> {
    let each = groups.par_iter().map(|group| Ok(warpfuse_cpu::column::scan(program, group)?));
    let mut scanned = Scanned::default();
    for group in each.collect::<Result<Vec<_>>>()? {
        scanned.words.extend(group.words);
        scanned.selections.push(group.selection);
    }
    Ok(scanned)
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
