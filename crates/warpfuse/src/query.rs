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
//! device memory. With the `arrow` feature, `table::Source::query` takes a table in a file,
//! whose columns have names and whose types say what a [`Literal`] means.
//!
//! All three give the same answer for the same row groups, bit for bit and in every run.

mod run;

use warpfuse_plan::column::Kind;
pub use warpfuse_plan::query::{Aggregate, ColumnId, Comparison, Expr, Literal, Query, Scalar};
use warpfuse_plan::query::{Program, RowGroup, Totals};

#[cfg(feature = "arrow")]
pub(crate) use self::run::run_batch;
pub(crate) use self::run::{Portion, run};
use crate::column::{Buffer, Column};
use crate::error::out_of_range;
use crate::{Device, Error, Result, in_default_float_mode};

/// The result of a query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The number of selected rows.
    pub count: u64,
    /// The value of each aggregate, in order. `None` is SQL's null: it had no rows.
    pub values: Vec<Option<Scalar>>,
    /// If the query asks for it, a bit for each row of all the row groups, lowest first as in
    /// Arrow. A [`Scan`](crate::cuda::Scan) leaves its bitmaps on the device instead.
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
        run(self, &program, groups.into_iter().map(Portion::Rows).map(Ok), u64::MAX)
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
        let mut groups = row_groups.into_iter();
        let first = groups.next().transpose()?;
        let program = program_for(query, first.as_slice())?;
        let groups = first.map(Ok).into_iter().chain(groups).map(|group| {
            let group = group?;
            let n_rows = group.first().map_or(0, Column::len);
            let mut group: Vec<_> = group.into_iter().map(Some).collect();
            let take = |&idx: &usize| group.get_mut(idx).and_then(Option::take).ok_or(idx);
            let inputs: std::result::Result<_, _> = program.columns().iter().map(take).collect();
            let inputs = inputs.map_err(|idx| missing(idx, group.len()))?;
            Ok(Portion::Rows(program.row_group(n_rows, inputs).map_err(Error::from)?))
        });
        run(self, &program, groups, u64::MAX)
    }
}

/// The program for these row groups, and the columns that it reads with their buffers `borrow`ed.
pub(crate) fn check<'a, B: 'a, C: Buffer>(
    query: &Query,
    row_groups: &'a [impl AsRef<[Column<B>]>],
    borrow: impl Fn(&'a B) -> C,
) -> Result<(Program, Vec<RowGroup<C>>)> {
    let program = program_for(query, row_groups)?;
    let groups = row_groups.iter().map(AsRef::as_ref).map(|group| {
        let input = |&idx| column(group, idx)?.try_map(&mut |buffer| Ok(borrow(buffer)));
        let inputs = program.columns().iter().map(input).collect::<Result<_>>()?;
        Ok(program.row_group(group.first().map_or(0, Column::len), inputs)?)
    });
    let groups = groups.collect::<Result<_>>()?;
    Ok((program, groups))
}

/// A column is wide if it is so in any of the row groups.
fn program_for<B>(query: &Query, groups: &[impl AsRef<[Column<B>]>]) -> Result<Program> {
    if groups.is_empty() {
        // With no rows, neither the condition nor the kinds can change the answer.
        let any_rows =
            warpfuse_plan::query::resolve(query, |_| Ok(Expr::default()), ColumnId::position)?;
        return Program::new(&any_rows, |_| Ok(Kind::Booleans));
    }
    let kind_of = |idx| {
        let kinds = groups.iter().map(|group| column(group.as_ref(), idx).map(Kind::of));
        let kinds = kinds.collect::<Result<Vec<_>>>()?;
        Ok(if kinds.contains(&Kind::Wide) { Kind::Wide } else { kinds[0] })
    };
    in_default_float_mode(|| Program::new(query, kind_of))
}

fn column<B>(group: &[Column<B>], idx: usize) -> Result<&Column<B>> {
    group.get(idx).ok_or_else(|| missing(idx, group.len()))
}

/// The error for a column that a row group or a table does not have.
pub(crate) fn missing(column_idx: usize, n_columns: usize) -> Error {
    out_of_range("column", column_idx, n_columns as u64)
}

impl Answer {
    pub(crate) fn of(totals: &Totals) -> Result<Self> {
        let values = in_default_float_mode(|| totals.values()).map_err(Error::Overflow)?;
        Ok(Self { count: totals.count(), values, selection: None })
    }
}
