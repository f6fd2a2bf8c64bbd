//! A query that has met the types of its columns.

use std::ops::Range;

use super::keys::{KeyRange, matching};
use super::{Accumulator, ColumnId, Comparison, Query};
use crate::column::{Buffer, CHUNK_ROWS, Column, Kind};
use crate::{Error, error::invalid};

/// The most conditions, and the most aggregates. It bounds a kernel's arguments and its size.
const MAX_TERMS: usize = 64;
/// The most chunks in one query. Each adds less than 2³² to a word of the totals.
const MAX_CHUNKS: u64 = 1 << 30;

/// A checked query. Its *inputs* are the columns that it reads, numbered in order of first use.
#[derive(Clone, Debug)]
pub struct Program {
    columns: Vec<usize>,
    form: Form,
    ranges: Option<Vec<KeyRange>>,
}

/// A program without its constants: all that its kernel's source depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// The kind of each input.
    pub inputs: Vec<Kind>,
    /// The input of each *filter*, which is a range of keys that a selected row must lie in.
    pub filters: Vec<usize>,
    /// One for each aggregate.
    pub accumulators: Vec<Accumulator>,
    /// Whether a bitmap of the selected rows is written.
    pub has_selection: bool,
}

/// Some rows of a program's inputs, checked against it.
#[derive(Clone, Debug)]
pub struct RowGroup<B> {
    n_rows: u64,
    inputs: Vec<Column<B>>,
}

impl Program {
    /// Asks `kind_of` about each column that the query names.
    ///
    /// # Errors
    /// If `kind_of` fails, or the query has a name, a literal that is text, or over 64 conditions
    /// or aggregates.
    pub fn new<E: From<Error>>(
        query: &Query,
        kind_of: impl FnMut(usize) -> Result<Kind, E>,
    ) -> Result<Self, E> {
        let counts = [query.conditions.len(), query.aggregates.len()];
        for (what, count) in ["conditions", "aggregates"].into_iter().zip(counts) {
            if count > MAX_TERMS {
                return Err(invalid!("a query has at most {MAX_TERMS} {what}, not {count}").into());
            }
        }
        let mut columns = Vec::new();
        let mut number = |column: ColumnId| {
            let column = column.position()?;
            Ok(columns.iter().position(|&known| known == column).unwrap_or_else(|| {
                columns.push(column);
                columns.len() - 1
            }))
        };
        let filtered = query.conditions.iter().map(|(column, ..)| number(column.clone()));
        let filtered = filtered.collect::<Result<Vec<_>, Error>>()?;
        let aggregates = query.aggregates.iter().map(|it| it.clone().try_map(&mut number));
        let aggregates = aggregates.collect::<Result<Vec<_>, Error>>()?;
        let inputs: Vec<_> = columns.iter().copied().map(kind_of).collect::<Result<_, E>>()?;

        // The conditions on one input become one filter. The keys of `Ne` wrap round, so it has its own.
        let (mut plain, mut wrapping) = (Vec::<(usize, Range<u128>)>::new(), Vec::new());
        for (input, &(_, how, ref constant)) in filtered.into_iter().zip(&query.conditions) {
            let keys = matching(inputs[input].ty(), how, constant.number()?);
            match plain.iter_mut().find(|(known, _)| *known == input) {
                _ if how == Comparison::Ne => wrapping.push((input, keys)),
                Some((_, both)) => *both = both.start.max(keys.start)..both.end.min(keys.end),
                None => plain.push((input, keys)),
            }
        }
        let (filters, keys): (_, Vec<_>) = plain.into_iter().chain(wrapping).unzip();
        let accumulators = Accumulator::all(&aggregates, &inputs);
        let form = Form { inputs, filters, accumulators, has_selection: query.has_selection };
        Ok(Self { columns, form, ranges: keys.into_iter().map(KeyRange::new).collect() })
    }

    /// The column that each input is.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// What it does.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// The keys that pass each filter, or `None` if no value can pass one of them.
    pub fn ranges(&self) -> Option<&[KeyRange]> {
        self.ranges.as_deref()
    }

    /// A row group of `n_rows`, given one column for each input.
    ///
    /// # Errors
    /// If a column has another kind or another length.
    pub fn row_group<B>(&self, n_rows: u64, inputs: Vec<Column<B>>) -> Result<RowGroup<B>, Error> {
        assert_eq!(inputs.len(), self.columns.len(), "each input needs a column");
        for ((column, idx), &kind) in inputs.iter().zip(&self.columns).zip(&self.form.inputs) {
            let (found, len) = (Kind::of(column), column.len());
            if found != kind {
                return Err(invalid!("column {idx} holds both {kind} and {found}"));
            }
            if len != n_rows {
                return Err(invalid!("column {idx} has {len} rows in a row group of {n_rows}"));
            }
        }
        let group = RowGroup { n_rows, inputs };
        RowGroup::check_total([&group])?;
        Ok(group)
    }
}

impl<B> RowGroup<B> {
    /// The number of rows.
    pub fn n_rows(&self) -> u64 {
        self.n_rows
    }

    /// One column for each input.
    pub fn inputs(&self) -> &[Column<B>] {
        &self.inputs
    }

    /// The same rows over other buffers, as [`Column::try_map`] gives them.
    pub fn try_map<'a, C: Buffer, E: From<Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> Result<C, E>,
    ) -> Result<RowGroup<C>, E> {
        let inputs = self.inputs.iter().map(|column| column.try_map(convert));
        Ok(RowGroup { n_rows: self.n_rows, inputs: inputs.collect::<Result<_, E>>()? })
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
