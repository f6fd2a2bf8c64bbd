//! Compares a stored table with its original.

use anyhow::{Context, Result, ensure};
use arrow_array::{ArrayRef, RecordBatch, UInt64Array, cast::AsArray};
use arrow_schema::{DataType, FieldRef, Schema};
use arrow_select::take::take;
use warpfuse::table::{Reading, Source, leaves, map_batch, map_leaf_types};

use super::{
    Input,
    dictionary::{Categories, unpack},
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
pub fn compare(original: Input, table: &dyn Source, reading: Reading<'_>) -> Result<Differences> {
    guard(|| compare_unguarded(original, table, reading))
}

fn compare_unguarded(
    mut original: Input,
    table: &dyn Source,
    reading: Reading<'_>,
) -> Result<Differences> {
    let (schema, n_rows) = (table.schema().clone(), table.n_rows());
    let notes = Notes::of(table, reading.max_len)?;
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
        theirs.check_kept(ours, &schema)?;
    }
    Ok(differences)
}

impl Differences {
    /// Counts the values that differ. Arrow compares floats by their bits, and ignores what lies
    /// under a null.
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

/// Fails unless both have the same columns. The width of a dictionary's keys is ignored, since
/// writing a table to an Arrow file may widen them, and that file may be given as the original.
fn check_fields(expected: &Schema, found: &Schema) -> Result<()> {
    let widest = |leaf: &DataType| match leaf {
        DataType::Dictionary(_, values) => {
            DataType::Dictionary(DataType::Int64.into(), values.clone())
        }
        other => other.clone(),
    };
    let orders = |field| Vec::from_iter(leaves(field).iter().map(|leaf| leaf.dict_is_ordered()));
    for (a, b) in expected.fields().iter().zip(found.fields()) {
        let is_same = map_leaf_types(a, widest) == map_leaf_types(b, widest);
        ensure!(is_same, "it has {b} where the original has {a}");
        ensure!(
            orders(a) == orders(b),
            "only one of the two orders the categories of {:?}",
            a.name()
        );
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

/// For each leaf of the table, its categories so far if it is a dictionary.
struct AllCategories(Vec<Option<Categories>>);

impl AllCategories {
    fn new(schema: &Schema) -> Self {
        let of_leaf = |leaf: FieldRef| match leaf.data_type() {
            DataType::Dictionary(_, values) => {
                Some(Categories::new(values, leaf.dict_is_ordered()?))
            }
            _ => None,
        };
        Self(schema.fields().iter().flat_map(leaves).map(of_leaf).collect())
    }

    fn add(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        let mut of_leaves = self.0.iter_mut();
        map_batch(batch.schema_ref(), &batch, |_, leaf| {
            if let Some(Some(categories)) = of_leaves.next() {
                categories.add(leaf.as_any_dictionary().values())?;
            }
            Ok(leaf)
        })
    }

    fn check_kept(self, found: Self, schema: &Schema) -> Result<()> {
        let names = schema.fields().iter().flat_map(|it| vec![it.name(); leaves(it).len()]);
        for (pair, name) in self.0.into_iter().zip(found.0).zip(names) {
            let (Some(a), Some(b)) = pair else { continue };
            let is_kept = *listed(a)? == *listed(b)?;
            ensure!(is_kept, "the categories of {name:?}, or their order, are not the original's");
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
