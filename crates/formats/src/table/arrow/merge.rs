//! An Arrow IPC file has one dictionary for each field, but each row group of a table may have its
//! own. So the table is first read for its dictionaries alone, which are merged.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, RecordBatch, UInt64Array, cast::AsArray};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use arrow_select::take::take;
use warpfuse::table::{leaves, map_batch, map_leaf_types};

use crate::table::Export;
use crate::table::dictionary::{Categories, capacity, is_same, rekey};

/// The one dictionary of each field of some columns.
pub(super) struct Merged {
    /// The schema of the columns, with wider keys where a merged dictionary needs them.
    pub(super) schema: SchemaRef,
    /// One for each leaf of the columns. It is `None` unless some row group has a dictionary there.
    dictionaries: Vec<Option<Dictionary>>,
}

struct Dictionary {
    values: ArrayRef,
    /// Set if the row groups have different dictionaries, so that their keys must change. It holds
    /// all their categories, and the position of each in the merged `values`.
    renaming: Option<(Categories, Vec<usize>)>,
}

impl Merged {
    pub(super) fn of(
        Export { table, selection, columns, reading, .. }: Export<'_>,
    ) -> Result<Self> {
        let schema = table.schema().project(columns)?;
        let (mut dictionaries, mut needed, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        // Only columns that have dictionaries are read. For each leaf of those columns, `wanted`
        // has its index in `dictionaries` and the name of its column.
        for (&column_idx, field) in columns.iter().zip(schema.fields()) {
            let (first, leaves) = (dictionaries.len(), leaves(field));
            dictionaries.extend(leaves.iter().map(|_| None::<Dictionary>));
            if leaves.iter().any(|leaf| matches!(leaf.data_type(), DataType::Dictionary(..))) {
                needed.push(column_idx);
                wanted.extend((first..dictionaries.len()).map(|at| (at, field.name())));
            }
        }
        let batches =
            (!needed.is_empty()).then(|| table.select(&selection.clone().columns(needed), reading));
        for batch in batches.transpose()?.into_iter().flatten() {
            let (batch, mut places) = (batch?, wanted.iter());
            map_batch(batch.schema_ref(), &batch, |leaf, array| {
                if let (Some(&(at, _)), Some(found)) =
                    (places.next(), array.as_any_dictionary_opt())
                {
                    let first = || Dictionary { values: found.values().clone(), renaming: None };
                    dictionaries[at].get_or_insert_with(first).add(leaf, found.values())?;
                }
                anyhow::Ok(array)
            })?;
        }
        for (at, name) in wanted {
            let finished = dictionaries[at].iter_mut().try_for_each(Dictionary::finish);
            finished.with_context(|| format!("cannot merge the categories of {name:?}"))?;
        }
        Ok(Self { schema: widened(&schema, &dictionaries), dictionaries })
    }

    /// The same rows over the merged dictionaries.
    pub(super) fn apply(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut known = self.dictionaries.iter_mut();
        map_batch(&self.schema, batch, |leaf, array| {
            let (Some(Some(known)), DataType::Dictionary(key_type, _)) =
                (known.next(), leaf.data_type())
            else {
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

fn widened(schema: &Schema, dictionaries: &[Option<Dictionary>]) -> SchemaRef {
    use DataType::{Int16, Int32, Int64};
    let mut dictionaries = dictionaries.iter();
    let mut widen = |leaf: &DataType| {
        let (Some(Some(merged)), DataType::Dictionary(keys, values)) = (dictionaries.next(), leaf)
        else {
            return leaf.clone();
        };
        let len = merged.renaming.as_ref().map_or(0, |_| merged.values.len()) as u128;
        let candidates = [keys.as_ref().clone(), Int16, Int32];
        let keys = candidates.into_iter().find(|keys| len <= capacity(keys)).unwrap_or(Int64);
        DataType::Dictionary(keys.into(), values.clone())
    };
    let fields: Vec<_> = schema.fields().iter().map(|it| map_leaf_types(it, &mut widen)).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}
