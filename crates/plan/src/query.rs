//! Queries that are answered in one pass over some columns: a filter, then aggregates.
//!
//! A [`Query`] is what a caller asks. With the types of its columns it becomes a [`Program`], which
//! every back end runs to the same [`Totals`].

#![deny(clippy::wildcard_enum_match_arm)]

mod expression;
mod form;
mod keys;
mod literal;
mod lower;
mod program;
mod scalar;
mod schedule;
mod set;
mod skipping;
pub mod totals;
mod verdicts;

use std::{cmp::Ordering, convert::Infallible, ops::Not};

pub use expression::{Expr, Term, map_terms};
pub use form::{Form, Input, Test};
pub use keys::{KeyRange, key, value};
pub use literal::{ColumnId, Literal};
pub use program::{Feed, Program, RowGroup};
pub use scalar::{Scalar, to_f64};
pub use schedule::{Part, QuerySchedule};
pub use set::Set;
pub use skipping::may_match;
pub use totals::{Accumulator, Fold, Totals};

/// A filter and some aggregates, over columns that are given by position or, in a table, by name.
///
/// A row is selected if it meets every [condition](Expr). As in SQL, aggregates leave nulls out.
/// The selected rows are always counted.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Query {
    condition: Expr,
    aggregates: Vec<Aggregate<ColumnId>>,
    has_selection: bool,
}

/// How a row's value must compare with a constant or another column.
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

/// A number that is made from the selected rows. A boolean counts as 0 or 1. `C` is how it gives
/// its columns: by position, or by name.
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

    /// Keeps only the rows in which `column how constant` holds.
    pub fn filter(
        self,
        column: impl Into<ColumnId>,
        how: Comparison,
        constant: impl Into<Literal>,
    ) -> Self {
        self.matching(Expr::compare(column, how, constant))
    }

    /// Keeps only the rows that meet `condition`.
    pub fn matching(self, condition: impl Into<Expr>) -> Self {
        Self { condition: self.condition.and(condition.into()), ..self }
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

    /// The positions of the columns that it reads, in order of first use.
    fn columns(&self) -> crate::Result<Vec<usize>> {
        let mut named = Vec::new();
        let Ok(_) = map_terms(&self.condition, &mut |term| {
            named.extend_from_slice(term.columns());
            Ok::<_, Infallible>(Expr::default())
        });
        named.extend(self.aggregates.iter().cloned().flat_map(Aggregate::columns));
        let mut columns = Vec::new();
        for column in named {
            let position = column.position()?;
            columns.extend((!columns.contains(&position)).then_some(position));
        }
        Ok(columns)
    }
}

impl Comparison {
    /// The comparison that says the same with its sides exchanged.
    #[must_use]
    pub fn mirrored(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }

    /// Whether the comparison holds between two values that have this ordering.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
        }
    }
}

impl Not for Comparison {
    type Output = Self;

    /// The comparison that holds wherever this one does not, nulls apart.
    fn not(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }
}

/// The same query, with each term replaced by what `replace` makes of it, and each column of an
/// aggregate by the position that `find` gives.
pub fn resolve<E>(
    query: &Query,
    mut replace: impl FnMut(&Term) -> Result<Expr, E>,
    find: impl Fn(&ColumnId) -> Result<usize, E>,
) -> Result<Query, E> {
    let condition = map_terms(&query.condition, &mut replace)?;
    let mut resolved = Query { condition, has_selection: query.has_selection, ..Query::new() };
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
