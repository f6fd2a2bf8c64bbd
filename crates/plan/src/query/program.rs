//! A query that has been checked against the types of its columns.

use super::keys::KeyRange;
use super::{Comparison, Form, Query, Set, Test};
use crate::column::{Buffer, CHUNK_ROWS, Column, Content, Kind, Tree, Type};
use crate::{Error, error::invalid};

/// The most conditions, and the most aggregates. It bounds a kernel's arguments and its size.
const MAX_TERMS: usize = 64;
/// The most chunks in one query. Each adds less than 2³² to a word of the totals.
const MAX_CHUNKS: u64 = 1 << 30;

/// A checked query. It reads some *columns*, and makes its *inputs* from them.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) columns: Vec<usize>,
    pub(super) kinds: Vec<Kind>,
    pub(super) origins: Vec<Origin>,
    pub(super) form: Form,
    pub(super) ranges: Vec<Option<KeyRange>>,
    pub(super) sets: Vec<Set<u64>>,
    pub(super) factors: Vec<[u64; 2]>,
}

/// Where an input comes from: one of the program's columns, whose nulls it has.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    pub column: usize,
    pub view: View,
}

/// What an input takes from its column: its values, one half of its 128-bit integers, only its
/// nulls, or a verdict on its text. A verdict says whether a row is in a set, or how it compares
/// with the text of another column.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum View {
    Values,
    Low,
    High,
    Nulls,
    InSet(Set<Vec<u8>>),
    Against(Comparison, usize),
}

/// The values of an input in one row group.
#[derive(Debug)]
pub enum Feed<'a, B> {
    /// The rows of a tree.
    Numbers(&'a Tree<B>),
    /// Each row is an `i64` of 0.
    Zeros,
    /// The bits of a bitmap.
    Booleans(&'a Tree<B>),
    /// It has none.
    Nothing,
    /// Whether the set has each row of the text.
    InSet(&'a Column<B>, &'a Set<Vec<u8>>),
    /// Whether the comparison holds between each row of the first text and that row of the second.
    Against(&'a Column<B>, Comparison, &'a Column<B>),
}

/// Some rows of a program's columns, checked against it.
#[derive(Clone, Debug)]
pub struct RowGroup<B> {
    n_rows: u64,
    columns: Vec<Column<B>>,
}

impl Program {
    /// Asks `kind_of` about each column that the query names. A column that is [`Kind::Wide`] may
    /// be plain `i64` in any row group.
    ///
    /// # Errors
    /// If `kind_of` fails, or the query has a name, a term that does not suit its column, or over
    /// 64 conditions or aggregates.
    pub fn new<E: From<Error>>(
        query: &Query,
        kind_of: impl FnMut(usize) -> Result<Kind, E>,
    ) -> Result<Self, E> {
        let counts = [query.condition.0.n_terms(), query.aggregates.len()];
        for (what, count) in ["conditions", "aggregates"].into_iter().zip(counts) {
            if count > MAX_TERMS {
                return Err(invalid!("a query has at most {MAX_TERMS} {what}, not {count}").into());
            }
        }
        let columns = query.columns()?;
        let kinds = columns.iter().copied().map(kind_of).collect::<Result<_, E>>()?;
        let (inputs, accumulators, origins, ranges, sets, factors) = Default::default();
        let (test, has_selection) = (Test::All(Vec::new()), query.has_selection);
        let form = Form { inputs, test, accumulators, has_selection };
        let mut program = Self { columns, kinds, origins, form, ranges, sets, factors };
        program.lower(&query.condition.0)?;
        query.aggregates.iter().try_for_each(|it| program.add_aggregate(it.clone()))?;
        Ok(program)
    }

    /// The position of each column that it reads.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// What it does.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// The keys that pass each [`Test::Range`], or `None` if none does.
    pub fn ranges(&self) -> &[Option<KeyRange>] {
        &self.ranges
    }

    /// The keys that pass each [`Test::Set`].
    pub fn sets(&self) -> &[Set<u64>] {
        &self.sets
    }

    /// What each [`Test::Pair`] that has factors multiplies its integers by. If it has a float,
    /// each side is divided by the other's factor instead.
    pub fn factors(&self) -> &[[u64; 2]] {
        &self.factors
    }

    /// A row group of `n_rows`, given each of [its columns](Self::columns).
    ///
    /// # Errors
    /// If a column has another kind or another length.
    pub fn row_group<B>(&self, n_rows: u64, columns: Vec<Column<B>>) -> Result<RowGroup<B>, Error> {
        assert_eq!(columns.len(), self.columns.len(), "each column must be given");
        for ((column, idx), &kind) in columns.iter().zip(&self.columns).zip(&self.kinds) {
            let (found, len) = (Kind::of(column), column.len());
            if found != kind && (kind, found) != (Kind::Wide, Kind::Numbers(Type::I64)) {
                return Err(invalid!("column {idx} holds both {kind} and {found}"));
            }
            if len != n_rows {
                return Err(invalid!("column {idx} has {len} rows in a row group of {n_rows}"));
            }
        }
        for &Origin { column, ref view } in &self.origins {
            if *view == View::Values && Kind::of(&columns[column]) == Kind::Wide {
                return Err(invalid!(
                    "column {} has values of over 64 bits, which can only be summed, or compared \
                     with constants",
                    self.columns[column]
                ));
            }
        }
        let group = RowGroup { n_rows, columns };
        RowGroup::check_total([&group])?;
        Ok(group)
    }

    /// The values and the validity of each input in one of its row groups.
    pub fn feeds<'a, B>(
        &'a self,
        group: &'a RowGroup<B>,
    ) -> impl Iterator<Item = (Feed<'a, B>, Option<&'a Tree<B>>)> {
        self.origins.iter().map(|Origin { column, view }| {
            let column = &group.columns[*column];
            let feed = match (view, column.content()) {
                (View::Values, Content::Booleans(bitmap)) => Feed::Booleans(bitmap),
                (View::Values | View::Low, _) => Feed::Numbers(column.values()),
                (View::High, Content::Wide { high, .. }) => Feed::Numbers(high),
                (View::High, _) => Feed::Zeros,
                (View::Nulls, _) => Feed::Nothing,
                (View::InSet(set), _) => Feed::InSet(column, set),
                (&View::Against(how, other), _) => {
                    Feed::Against(column, how, &group.columns[other])
                }
            };
            (feed, column.validity())
        })
    }
}

impl<B> RowGroup<B> {
    /// The number of rows.
    pub fn n_rows(&self) -> u64 {
        self.n_rows
    }

    /// Each of the program's columns.
    pub fn columns(&self) -> &[Column<B>] {
        &self.columns
    }

    /// The same rows over other buffers, as [`Column::try_map`] gives them.
    pub fn try_map<'a, C: Buffer, E: From<Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> Result<C, E>,
    ) -> Result<RowGroup<C>, E> {
        let columns = self.columns.iter().map(|column| column.try_map(convert));
        Ok(RowGroup { n_rows: self.n_rows, columns: columns.collect::<Result<_, E>>()? })
    }

    pub(super) fn check_total<'a>(groups: impl IntoIterator<Item = &'a Self>) -> Result<(), Error>
    where
        B: 'a,
    {
        let chunks = groups.into_iter().map(|group| group.n_rows.div_ceil(CHUNK_ROWS));
        match chunks.fold(0, u64::saturating_add) {
            ..=MAX_CHUNKS => Ok(()),
            _ => Err(invalid!("one run of a query takes at most {} rows", MAX_CHUNKS * CHUNK_ROWS)),
        }
    }
}
