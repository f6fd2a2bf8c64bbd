//! Compares a stored table with its original.

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, RecordBatch, UInt64Array, cast::AsArray};
use arrow_schema::{DataType, FieldRef, Schema};
use arrow_select::take::take;
use warpfuse::table::{Reading, Source, leaves, map_leaves};

use super::{
    Input,
    dictionary::{Categories, unpack, unpacked},
    guard::guard,
    notes::Notes,
    parquet,
};

/// The values that did not come back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Differences {
    /// How many there are.
    pub count: u64,
    /// The row and the column of the first.
    pub first: Option<(u64, usize)>,
}

/// Compares every value of two tables, whose batches need not line up.
///
/// # Errors
/// If either cannot be read, or they differ in anything but values: in the number of rows, a name,
/// a type, the categories of a dictionary or their order, or any metadata.
pub fn compare(
    original: Input,
    table: &mut dyn Source,
    reading: Reading<'_>,
) -> Result<Differences> {
    guard(|| compare_unguarded(original, table, reading))
}

fn compare_unguarded(
    mut original: Input,
    table: &mut dyn Source,
    reading: Reading<'_>,
) -> Result<Differences> {
    let (schema, n_rows) = (table.schema().clone(), table.n_rows());
    let notes = Notes::of(table)?;
    check_fields(original.schema(), &schema)?;
    if table.attributes().is_some() {
        check_metadata(&original, &schema, &notes)?;
    }

    let (mut theirs, mut ours) =
        (AllCategories::new(original.schema()), AllCategories::new(&schema));
    let columns: Vec<usize> = (0..schema.fields().len()).collect();
    let mut expected = RecordBatch::new_empty(original.schema().clone());
    let (mut differences, mut row) = (Differences::default(), 0);
    for found in table.batches(&columns, reading)? {
        let mut found = ours.add(found?)?;
        while found.num_rows() > 0 {
            if expected.num_rows() == 0 {
                let ended = || format!("it has {n_rows} rows, but the original has {row}");
                expected = theirs.add(original.next().with_context(ended)??)?;
            }
            let len = expected.num_rows().min(found.num_rows());
            differences.add(row, &split_off(&mut expected, len), &split_off(&mut found, len))?;
            row += len as u64;
        }
    }
    row += expected.num_rows() as u64;
    for batch in original.by_ref() {
        row += theirs.add(batch?)?.num_rows() as u64;
    }
    ensure!(row == n_rows, "it has {n_rows} rows, but the original has {row}");

    let arrow = &original.notes.arrow;
    let has_same_notes = !arrow.has_metadata() || *arrow == notes.arrow;
    ensure!(has_same_notes, "it lacks the metadata of the original's footer or batches");
    if differences.count == 0 {
        theirs.check_kept(&mut ours, &schema)?;
    }
    Ok(differences)
}

impl Differences {
    /// Arrow compares floats by their bits, and ignores what lies under a null.
    fn add(&mut self, first_row: u64, expected: &RecordBatch, found: &RecordBatch) -> Result<()> {
        for (column_idx, (a, b)) in expected.columns().iter().zip(found.columns()).enumerate() {
            if a == b {
                continue;
            }
            // A null may be a key or a value of a dictionary, and keys may differ in width.
            let plain = |batch: &RecordBatch, column| {
                unpack(&batch.schema_ref().fields()[column_idx], column)
            };
            let (a, b) = (plain(expected, a)?, plain(found, b)?);
            if *a == *b {
                continue;
            }
            for row in (0..a.len()).filter(|&row| *a.slice(row, 1) != *b.slice(row, 1)) {
                let place = (first_row + row as u64, column_idx);
                self.first = Some(self.first.map_or(place, |first| first.min(place)));
                self.count += 1;
            }
        }
        Ok(())
    }
}

fn split_off(batch: &mut RecordBatch, n_rows: usize) -> RecordBatch {
    let front = batch.slice(0, n_rows);
    *batch = batch.slice(n_rows, batch.num_rows() - n_rows);
    front
}

/// The original may itself have been written from the table with wider keys, which is no loss.
fn check_fields(expected: &Schema, found: &Schema) -> Result<()> {
    for (a, b) in expected.fields().iter().zip(found.fields()) {
        if unpacked(a) != unpacked(b) {
            bail!("it has {b} where the original has {a}");
        }
        for (a_leaf, b_leaf) in paired(leaves(a), leaves(b)) {
            let is_kept =
                a_leaf.dict_is_ordered().is_none_or(|it| b_leaf.dict_is_ordered() == Some(it));
            let kind = if a_leaf.dict_is_ordered() == Some(true) { "ordered" } else { "unordered" };
            ensure!(is_kept, "column {:?} lacks the original's {kind} categories", a.name());
        }
    }
    let [a, b] = [expected, found].map(|schema| schema.fields().len());
    ensure!(a == b, "it has {b} columns, but the original has {a}");
    Ok(())
}

fn check_metadata(original: &Input, schema: &Schema, notes: &Notes) -> Result<()> {
    // Parquet has one place for the metadata of both an Arrow schema and an Arrow footer.
    let mut expected = original.schema().metadata().clone();
    let is_of_footer =
        |key: &str, value: &str| notes.arrow.footer.get(key).is_some_and(|it| it == value);
    expected.retain(|key, value| schema.metadata().contains_key(key) || !is_of_footer(key, value));
    ensure!(expected == *schema.metadata(), "its metadata is not the original's");
    match &original.notes.parquet {
        Some(footer) => parquet::check_types_kept(footer, schema, notes),
        None => Ok(()),
    }
}

/// The leaves of two columns side by side. They do not line up if only one of the columns has a
/// dictionary of nested values, and none are then given.
fn paired<T>(a: Vec<T>, b: Vec<T>) -> impl Iterator<Item = (T, T)> {
    let len = if a.len() == b.len() { a.len() } else { 0 };
    a.into_iter().zip(b).take(len)
}

/// For each leaf of each column, its categories so far if it is a dictionary.
struct AllCategories(Vec<Vec<Option<Categories>>>);

impl AllCategories {
    fn new(schema: &Schema) -> Self {
        let of_leaf = |leaf: &FieldRef| match leaf.data_type() {
            DataType::Dictionary(_, values) => {
                Some(Categories::new(values, leaf.dict_is_ordered()?))
            }
            _ => None,
        };
        Self(
            schema
                .fields()
                .iter()
                .map(|field| leaves(field).iter().map(of_leaf).collect())
                .collect(),
        )
    }

    fn add(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        for ((field, column), of_column) in columns.zip(&mut self.0) {
            let mut of_leaves = of_column.iter_mut();
            map_leaves(field, column, |_, leaf| {
                if let Some(Some(categories)) = of_leaves.next() {
                    categories.add(leaf.as_any_dictionary().values())?;
                }
                anyhow::Ok(leaf)
            })?;
        }
        Ok(batch)
    }

    fn check_kept(&mut self, found: &mut Self, schema: &Schema) -> Result<()> {
        for ((a, b), field) in self.0.drain(..).zip(found.0.drain(..)).zip(schema.fields()) {
            for pair in paired(a, b) {
                let (Some(a), Some(b)) = pair else { continue };
                let (name, is_kept) = (field.name(), *listed(a)? == *listed(b)?);
                ensure!(
                    is_kept,
                    "the categories of {name:?}, or their order, are not the original's"
                );
            }
        }
        Ok(())
    }
}

/// The categories in their order, without a null.
fn listed(mut categories: Categories) -> Result<ArrayRef> {
    let values = categories.values()?;
    let order = categories.order().unwrap_or_else(|| (0..values.len()).collect());
    let keys = order.into_iter().filter(|&key| values.is_valid(key)).map(|key| key as u64);
    Ok(take(&values, &UInt64Array::from_iter_values(keys), None)?)
}
