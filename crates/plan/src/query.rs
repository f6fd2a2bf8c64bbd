//! Queries that are answered in one pass over some columns: a filter, then aggregates.
//!
//! A [`Query`] is what a caller asks. With the types of its columns it becomes a [`Program`], which
//! every back end runs to the same [`Totals`].

mod keys;
mod program;
mod scalar;
mod schedule;
pub mod totals;

pub use keys::{KeyRange, key};
pub use program::{Form, Kind, Program, RowGroup};
pub use scalar::Scalar;
pub use schedule::{Part, ScanSchedule};
pub use totals::Totals;

/// A filter and some aggregates, over columns that are named by their positions.
///
/// A row is selected if it meets every condition. As in SQL, a null meets none, and aggregates
/// leave nulls out. The selected rows are always counted.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Query {
    conditions: Vec<(usize, Comparison, Scalar)>,
    aggregates: Vec<Aggregate>,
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

/// A number that is made from the selected rows. A boolean counts as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Aggregate {
    /// The sum of a column: exact for integers, and an `f64` for floats.
    Sum(usize),
    /// The sum of the products of two columns: exact if both are integers, and otherwise an `f64`.
    SumOfProducts(usize, usize),
    /// A column's least value.
    Min(usize),
    /// A column's greatest value.
    Max(usize),
}

impl Query {
    /// The query that counts all rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the rows in which `column` compares so with `constant`.
    pub fn filter(mut self, column: usize, how: Comparison, constant: impl Into<Scalar>) -> Self {
        self.conditions.push((column, how, constant.into()));
        self
    }

    /// Keeps only the rows in which `column` is at least `low` and at most `high`.
    pub fn between(self, column: usize, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Self {
        self.filter(column, Comparison::Ge, low).filter(column, Comparison::Le, high)
    }

    /// Asks for one more aggregate.
    pub fn aggregate(mut self, aggregate: Aggregate) -> Self {
        self.aggregates.push(aggregate);
        self
    }

    /// Also asks for a bitmap of the selected rows.
    pub fn with_selection(self) -> Self {
        Self { has_selection: true, ..self }
    }

    /// The columns that it names, each once and in rising order.
    pub fn columns(&self) -> Vec<usize> {
        let tested = self.conditions.iter().map(|&(column, ..)| column);
        let all = tested.chain(self.aggregates.iter().flat_map(|aggregate| aggregate.columns()));
        std::collections::BTreeSet::from_iter(all).into_iter().collect()
    }
}

impl Aggregate {
    /// The columns that it reads.
    #[doc(hidden)]
    pub fn columns(self) -> Vec<usize> {
        match self {
            Self::Sum(column) | Self::Min(column) | Self::Max(column) => vec![column],
            Self::SumOfProducts(left, right) => vec![left, right],
        }
    }

    fn renumbered(self, mut number: impl FnMut(usize) -> usize) -> Self {
        match self {
            Self::Sum(column) => Self::Sum(number(column)),
            Self::SumOfProducts(left, right) => Self::SumOfProducts(number(left), number(right)),
            Self::Min(column) => Self::Min(number(column)),
            Self::Max(column) => Self::Max(number(column)),
        }
    }
}
