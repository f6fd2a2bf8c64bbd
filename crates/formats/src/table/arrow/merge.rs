//! An Arrow IPC file has one dictionary for each field, but each row group of a table may have its
//! own. So the table is first read for its dictionaries alone, which are merged.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array, cast::AsArray};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use arrow_select::take::take;
use warpfuse::table::{Reading, Source, leaves, map_fields, map_leaves};

use crate::table::dictionary::{Categories, capacity, is_same, rekey, with_type};

/// The one dictionary of each field of some columns.
pub(super) struct Merged {
    /// That of the columns, with wider keys where a merged dictionary needs them.
    pub(super) schema: SchemaRef,
    /// In the order of the fields. It is `None` where no row group has a dictionary.
    dictionaries: Vec<Option<Dictionary>>,
}

struct Dictionary {
    values: ArrayRef,
    /// Unless every row group has `values`, their categories and the place of each in `values`.
    renaming: Option<(Categories, Vec<usize>)>,
}

impl Merged {
    pub(super) fn of(
        table: &mut dyn Source,
        columns: &[usize],
        reading: Reading<'_>,
    ) -> Result<Self> {
        let whole = table.schema().clone();
        let dictionaries_of =
            |idx: usize| leaves(&whole.fields()[idx]).into_iter().filter(is_dictionary);
        let names: Vec<_> = (columns.iter())
            .flat_map(|&idx| dictionaries_of(idx).map(move |_| idx))
            .map(|idx| whole.field(idx).name())
            .collect();
        let mut dictionaries: Vec<Option<Dictionary>> = names.iter().map(|_| None).collect();
        let mut needed = columns.to_vec();
        needed.retain(|&idx| dictionaries_of(idx).next().is_some());
        if !needed.is_empty() {
            for batch in table.batches(&needed, reading)? {
                let batch = batch?;
                map_dictionaries(
                    &batch,
                    batch.schema_ref(),
                    &mut dictionaries,
                    |known, leaf, array| {
                        let values = array.as_any_dictionary().values();
                        let first = || Dictionary { values: values.clone(), renaming: None };
                        known.get_or_insert_with(first).add(leaf, values)?;
                        Ok(array)
                    },
                )?;
            }
        }
        for (dictionary, name) in dictionaries.iter_mut().zip(names) {
            let Some(dictionary) = dictionary else { continue };
            dictionary
                .finish()
                .with_context(|| format!("cannot merge the categories of {name:?}"))?;
        }
        let schema = widened(&whole.project(columns)?, &dictionaries);
        Ok(Self { schema, dictionaries })
    }

    /// The same rows over the merged dictionaries.
    pub(super) fn apply(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        map_dictionaries(batch, &self.schema, &mut self.dictionaries, |known, leaf, array| {
            let (Some(known), DataType::Dictionary(key_type, _)) = (known, leaf.data_type()) else {
                return Ok(array);
            };
            let (array, values) = (array.as_any_dictionary(), known.values.clone());
            let Some((categories, places)) = &mut known.renaming else {
                return Ok(array.with_values(values));
            };
            let new_keys: Vec<_> =
                categories.add(array.values())?.iter().map(|&key| places[key]).collect();
            rekey(array, &new_keys, values, key_type)
        })
    }
}

impl Dictionary {
    fn add(&mut self, leaf: &FieldRef, values: &ArrayRef) -> Result<()> {
        if self.renaming.is_none() && !is_same(&self.values, values) {
            let mut categories =
                Categories::new(values.data_type(), leaf.dict_is_ordered() == Some(true));
            categories.add(&self.values)?;
            self.renaming = Some((categories, Vec::new()));
        }
        self.renaming.iter_mut().try_for_each(|(categories, _)| categories.add(values).map(drop))
    }

    fn finish(&mut self) -> Result<()> {
        let Some((categories, places)) = &mut self.renaming else { return Ok(()) };
        let order = categories.order().context(
            "its row groups order them differently, and an Arrow file has one order; use .arrows",
        )?;
        places.resize(order.len(), 0);
        order.iter().enumerate().for_each(|(place, &key)| places[key] = place);
        let keys = UInt64Array::from_iter_values(order.into_iter().map(|key| key as u64));
        self.values = take(&categories.values()?, &keys, None)?;
        Ok(())
    }
}

fn is_dictionary(field: &FieldRef) -> bool {
    matches!(field.data_type(), DataType::Dictionary(..))
}

/// Replaces each dictionary array of a batch, given what is known of it, for a batch of `schema`.
fn map_dictionaries(
    batch: &RecordBatch,
    schema: &SchemaRef,
    known: &mut [Option<Dictionary>],
    mut change: impl FnMut(&mut Option<Dictionary>, &FieldRef, ArrayRef) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    let mut known = known.iter_mut();
    let mut change = |leaf: &FieldRef, array| match is_dictionary(leaf).then(|| known.next()) {
        Some(Some(known)) => change(known, leaf, array),
        _ => Ok(array),
    };
    let columns = schema.fields().iter().zip(batch.columns());
    let columns = columns.map(|(field, column)| map_leaves(field, column, &mut change));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns.collect::<Result<_>>()?,
        &options,
    )?)
}

fn widened(schema: &Schema, dictionaries: &[Option<Dictionary>]) -> SchemaRef {
    use DataType::{Int16, Int32, Int64};
    let mut dictionaries = dictionaries.iter();
    let mut widen = |field: FieldRef, _| {
        let DataType::Dictionary(keys, values) = field.data_type() else { return Ok(field) };
        let merged =
            dictionaries.next().and_then(Option::as_ref).filter(|it| it.renaming.is_some());
        let len = merged.map_or(0, |merged| merged.values.len()) as u128;
        let candidates = [keys.as_ref().clone(), Int16, Int32];
        let keys = candidates.into_iter().find(|keys| len <= capacity(keys)).unwrap_or(Int64);
        Ok::<_, Infallible>(with_type(&field, &DataType::Dictionary(keys.into(), values.clone())))
    };
    let fields: Vec<_> = schema.fields().iter().flat_map(|it| map_fields(it, &mut widen)).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}
