//! Queries that are answered in one pass over some columns: a filter, then aggregates.
//!
//! A [`Query`] is what a caller asks. With the types of its columns it becomes a [`Program`], which
//! every back end runs to the same [`Totals`].

#![deny(clippy::wildcard_enum_match_arm)]

mod keys;
mod literal;
mod program;
mod scalar;
mod schedule;
pub mod totals;

use std::convert::Infallible;

pub use keys::{KeyRange, key};
pub use literal::{ColumnId, Literal};
pub use program::{Form, Program, RowGroup};
pub use scalar::{Scalar, to_f64};
pub use schedule::{Part, QuerySchedule};
pub use totals::{Accumulator, Fold, Totals};

/// A filter and some aggregates, over columns that are given by position or, in a table, by name.
///
/// A row is selected if it meets every condition. As in SQL, a null meets none, and aggregates
/// leave nulls out. The selected rows are always counted.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Query {
    conditions: Vec<(ColumnId, Comparison, Literal)>,
    aggregates: Vec<Aggregate<ColumnId>>,
    has_selection: bool,
}

/// How a row's value must compare with a constant.
///
/// Numbers are compared exactly, whatever their types. The two zeros are equal. NaN equals NaN, and
/// is greater than every number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Comparison {
    /// `=`
    Eq,
    /// `<>`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

/// A number that is made from the selected rows. A boolean counts as 0 or 1. `C` is how it gives its
/// columns: by position, or by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Aggregate<C = usize> {
    /// The sum of a column: exact for integers, and an `f64` for floats.
    Sum(C),
    /// The sum of the products of two columns: exact if both are integers, and otherwise an `f64`.
    SumOfProducts(C, C),
    /// A column's least value.
    Min(C),
    /// A column's greatest value.
    Max(C),
}

impl Query {
    /// The query that counts all rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the rows in which `column` compares so with `constant`.
    pub fn filter(
        mut self,
        column: impl Into<ColumnId>,
        how: Comparison,
        constant: impl Into<Literal>,
    ) -> Self {
        self.conditions.push((column.into(), how, constant.into()));
        self
    }

    /// Keeps only the rows in which `column` is at least `low` and at most `high`.
    pub fn between(
        self,
        column: impl Into<ColumnId>,
        low: impl Into<Literal>,
        high: impl Into<Literal>,
    ) -> Self {
        let column = column.into();
        self.filter(column.clone(), Comparison::Ge, low).filter(column, Comparison::Le, high)
    }

    /// Asks for one more aggregate.
    pub fn aggregate(mut self, aggregate: Aggregate<impl Into<ColumnId>>) -> Self {
        let Ok(aggregate) = aggregate.try_map(|column| Ok::<_, Infallible>(column.into()));
        self.aggregates.push(aggregate);
        self
    }

    /// Also asks for a bitmap of the selected rows.
    pub fn with_selection(self) -> Self {
        Self { has_selection: true, ..self }
    }
}

/// The same query over the positions that `find` gives for its columns, and the comparisons with
/// stored numbers that `compare` gives for its conditions.
pub fn resolve<E>(
    query: &Query,
    find: impl Fn(&ColumnId) -> Result<usize, E>,
    compare: impl Fn(usize, Comparison, &Literal) -> Result<(Comparison, Scalar), E>,
) -> Result<Query, E> {
    let mut resolved = Query { has_selection: query.has_selection, ..Query::new() };
    for (column, how, literal) in &query.conditions {
        let idx = find(column)?;
        let (how, number) = compare(idx, *how, literal)?;
        resolved = resolved.filter(idx, how, Literal::Stored(number));
    }
    for aggregate in &query.aggregates {
        resolved = resolved.aggregate(aggregate.clone().try_map(|column| find(&column))?);
    }
    Ok(resolved)
}

impl<C> Aggregate<C> {
    /// The columns that it reads.
    fn columns(self) -> Vec<C> {
        match self {
            Self::Sum(column) | Self::Min(column) | Self::Max(column) => vec![column],
            Self::SumOfProducts(left, right) => vec![left, right],
        }
    }

    fn try_map<D, E>(self, mut convert: impl FnMut(C) -> Result<D, E>) -> Result<Aggregate<D>, E> {
        Ok(match self {
            Self::Sum(column) => Aggregate::Sum(convert(column)?),
            Self::SumOfProducts(left, right) => {
                Aggregate::SumOfProducts(convert(left)?, convert(right)?)
            }
            Self::Min(column) => Aggregate::Min(convert(column)?),
            Self::Max(column) => Aggregate::Max(convert(column)?),
        })
    }
}
