//! Conditions on rows, as a caller writes them.

use std::ops::Not;

use super::{ColumnId, Comparison, Literal};

/// A condition on a row. Join conditions with [`and`](Self::and) and [`or`](Self::or), and negate
/// one with `!`.
///
/// As in SQL, a comparison with a null is unknown, and so is its negation. A row is selected only
/// if the whole condition is true. Text is compared byte by byte.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Expr(pub(super) Node);

/// A condition whose negations have been moved onto its terms. An unknown term then acts as a false
/// one.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Term { term: Term, is_negated: bool },
    All(Vec<Node>),
    Any(Vec<Node>),
}

/// A condition that has no others inside it.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Term {
    /// A column against a constant.
    Compare(ColumnId, Comparison, Literal),
    /// The first column times the first factor, against the second times the second. Factors bring
    /// decimals or times to one unit. Each is from 1 to 2⁶³ − 1.
    Columns { columns: [ColumnId; 2], how: Comparison, factors: [u64; 2] },
    /// The column equals one of the constants.
    In(ColumnId, Vec<Literal>),
    /// The text starts with the constant.
    StartsWith(ColumnId, Literal),
    /// The column is null.
    IsNull(ColumnId),
    /// SQL's `NULL`, which is neither true nor false.
    Unknown,
    /// A condition as text, which only a table's schema gives a meaning.
    Written(String),
}

impl Expr {
    /// The comparison `column how constant` holds.
    pub fn compare(
        column: impl Into<ColumnId>,
        how: Comparison,
        constant: impl Into<Literal>,
    ) -> Self {
        Term::Compare(column.into(), how, constant.into()).into()
    }

    /// The comparison `left how right` holds. Two integers are compared exactly. If either is a
    /// float, both become `f64`.
    pub fn compare_columns(
        left: impl Into<ColumnId>,
        how: Comparison,
        right: impl Into<ColumnId>,
    ) -> Self {
        Term::Columns { columns: [left.into(), right.into()], how, factors: [1, 1] }.into()
    }

    /// `column` equals one of `constants`. There can be any number of them, but only about 60 may
    /// need more than 64 bits.
    pub fn is_in(
        column: impl Into<ColumnId>,
        constants: impl IntoIterator<Item: Into<Literal>>,
    ) -> Self {
        Term::In(column.into(), constants.into_iter().map(Into::into).collect()).into()
    }

    /// The text in `column` starts with `prefix`.
    pub fn starts_with(column: impl Into<ColumnId>, prefix: impl Into<Literal>) -> Self {
        Term::StartsWith(column.into(), prefix.into()).into()
    }

    /// `column` is null. It can have any type.
    pub fn is_null(column: impl Into<ColumnId>) -> Self {
        Term::IsNull(column.into()).into()
    }

    /// Every one of `conditions` holds. With none, this is true.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for Self(node) in conditions {
            match node {
                Node::All(inner) if parts.is_empty() => parts = inner,
                Node::All(inner) => parts.extend(inner),
                other @ (Node::Term { .. } | Node::Any(_)) => parts.push(other),
            }
        }
        Self(if parts.len() == 1 { parts.remove(0) } else { Node::All(parts) })
    }

    /// At least one of `conditions` holds. With none, this is false.
    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(conditions.into_iter().map(Not::not))
    }

    /// Both hold.
    pub fn and(self, other: Self) -> Self {
        Self::all([self, other])
    }

    /// Either holds.
    pub fn or(self, other: Self) -> Self {
        Self::any([self, other])
    }
}

/// The same condition, with each term replaced by what `replace` makes of it.
pub fn map_terms<E>(
    condition: &Expr,
    replace: &mut dyn FnMut(&Term) -> Result<Expr, E>,
) -> Result<Expr, E> {
    condition.0.map(replace)
}

impl Node {
    fn map<E>(&self, replace: &mut dyn FnMut(&Term) -> Result<Expr, E>) -> Result<Expr, E> {
        let mut each = |parts: &[Self]| -> Result<Vec<_>, E> {
            parts.iter().map(|part| part.map(replace)).collect()
        };
        match self {
            Self::All(parts) => each(parts).map(Expr::all),
            Self::Any(parts) => each(parts).map(Expr::any),
            Self::Term { term, is_negated: false } => replace(term),
            Self::Term { term, is_negated: true } => replace(term).map(Not::not),
        }
    }

    pub(super) fn n_terms(&self) -> usize {
        match self {
            Self::Term { .. } => 1,
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::n_terms).sum(),
        }
    }

    fn negated(self) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(Self::negated).collect();
        match self {
            Self::Term { term, is_negated } => Self::Term { term, is_negated: !is_negated },
            Self::All(parts) => Self::Any(each(parts)),
            Self::Any(parts) => Self::All(each(parts)),
        }
    }
}

impl Term {
    /// The columns that it names.
    pub(super) fn columns(&self) -> &[ColumnId] {
        match self {
            Self::Compare(column, ..)
            | Self::In(column, _)
            | Self::StartsWith(column, _)
            | Self::IsNull(column) => std::slice::from_ref(column),
            Self::Columns { columns, .. } => columns,
            Self::Unknown | Self::Written(_) => &[],
        }
    }
}

impl Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.negated())
    }
}

impl From<Term> for Expr {
    fn from(term: Term) -> Self {
        Self(Node::Term { term, is_negated: false })
    }
}

impl Default for Expr {
    /// The condition that every row meets.
    fn default() -> Self {
        Self::all([])
    }
}
