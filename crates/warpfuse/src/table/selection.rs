//! Which columns and rows of a table to read.

use std::ops::{Bound, Range, RangeBounds};

use crate::{Result, error::out_of_range, query::Expr};

/// Some columns and rows of a table. A row must be among those that are given by number, if any
/// are, and must meet every condition.
///
/// ```
/// use warpfuse::query::{Comparison, Expr};
/// use warpfuse::table::Selection;
///
/// let late = Expr::compare("dep_delay", Comparison::Gt, 60);
/// let selection = Selection::new().columns([0, 3]).rows(..1_000_000).matching(late);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selection {
    pub(super) columns: Option<Vec<usize>>,
    pub(super) rows: Option<Rows>,
    pub(super) condition: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(super) enum Rows {
    Range(Range<u64>),
    Indices(Vec<u64>),
}

impl Selection {
    /// Every row of every column.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the columns at these positions, in this order. [`select`](super::select) finds them by
    /// name.
    pub fn columns(self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self { columns: Some(Vec::from_iter(positions)), ..self }
    }

    /// Only this range of the table's rows, which may reach past its end.
    pub fn rows(self, range: impl RangeBounds<u64>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => u64::MAX,
        };
        Self { rows: Some(Rows::Range(start..end)), ..self }
    }

    /// Only these rows of the table, in this order and as often as each is given. They must all
    /// exist.
    pub fn indices(self, rows: impl IntoIterator<Item = u64>) -> Self {
        Self { rows: Some(Rows::Indices(Vec::from_iter(rows))), ..self }
    }

    /// Only the rows that Python's `[start:end]` takes of `n_rows`. A negative number counts from
    /// the end.
    pub fn slice(self, start: Option<i64>, end: Option<i64>, n_rows: u64) -> Self {
        let place = |row: i64| u64::try_from(row).unwrap_or(n_rows.saturating_add_signed(row));
        self.rows(start.map_or(0, place)..end.map_or(n_rows, place))
    }

    /// Like [`indices`](Self::indices), where a negative number counts from the end of `n_rows`.
    ///
    /// # Errors
    /// If one counts back past the first row.
    pub fn signed_indices(self, rows: impl IntoIterator<Item = i64>, n_rows: u64) -> Result<Self> {
        let place = |row: i64| {
            let found = u64::try_from(row).ok().or(n_rows.checked_add_signed(row));
            found.ok_or_else(|| out_of_range("row", row, n_rows))
        };
        Ok(self.indices(rows.into_iter().map(place).collect::<Result<Vec<_>>>()?))
    }

    /// Only the rows that meet `condition`, which may name any column of the table.
    pub fn matching(self, condition: impl Into<Expr>) -> Self {
        Self { condition: Some(self.condition.unwrap_or_default().and(condition.into())), ..self }
    }

    /// The positions of its columns in a table that has `n_columns`.
    pub fn positions(&self, n_columns: usize) -> Vec<usize> {
        self.columns.clone().unwrap_or_else(|| Vec::from_iter(0..n_columns))
    }

    /// Whether it is sure to have every row, in order.
    pub fn has_all_rows(&self) -> bool {
        self.rows.is_none() && self.condition.is_none()
    }
}
