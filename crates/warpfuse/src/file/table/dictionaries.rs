//! Dictionaries are stored apart from the rows that use them, so that row groups can share one.
//!
//! A row group holds only keys, at any depth of a column. A dictionary is stored in *parts*: its
//! first values, and then whatever later batches added to its end.

use std::{collections::HashMap, ops::Range, sync::Arc};

use arrow_array::{Array, ArrayRef, RecordBatch, cast::AsArray, make_array};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema, SchemaRef};
use warpfuse_plan::file::{DictionaryPart, DictionaryUser, TableInfo, TableSegments};

use crate::{
    column::arrow::key_type,
    error::damaged,
    file::Result,
    table::{leaves, map_batch, map_leaf_types, map_leaves},
};

/// The schema of a table's row groups as they are stored, with keys in place of dictionaries.
pub(super) fn keyed_schema(schema: &Schema) -> SchemaRef {
    let keyed = |leaf: &DataType| key_type(leaf).clone();
    let fields = schema.fields().iter().map(|field| map_leaf_types(field, keyed));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// The leaves of a column that are dictionaries, in order, and the types of their values.
pub(super) fn users(schema: &Schema, column_idx: usize) -> Vec<(DictionaryUser, DataType)> {
    let leaves = leaves(&schema.fields()[column_idx]).into_iter().enumerate();
    let users = leaves.filter_map(|(leaf_idx, leaf)| match leaf.data_type() {
        DataType::Dictionary(_, values) => {
            Some((DictionaryUser { column_idx, leaf_idx }, *values.clone()))
        }
        _ => None,
    });
    users.collect()
}

/// Splits a batch into its keys, which have the schema `keyed`, and its dictionaries in order.
pub(super) fn split(
    batch: &RecordBatch,
    keyed: &SchemaRef,
) -> Result<(RecordBatch, Vec<ArrayRef>)> {
    let mut dictionaries = Vec::new();
    let keys =
        map_batch(keyed, batch, |_, leaf| Ok::<_, ArrowError>(keys_of(leaf, &mut dictionaries)))?;
    Ok((keys, dictionaries))
}

/// The same for one column.
pub(super) fn split_column(
    field: &FieldRef,
    column: &ArrayRef,
) -> Result<(ArrayRef, Vec<ArrayRef>)> {
    let mut dictionaries = Vec::new();
    let keys =
        map_leaves(field, column, |_, leaf| Ok::<_, ArrowError>(keys_of(leaf, &mut dictionaries)))?;
    Ok((keys, dictionaries))
}

/// The keys of a leaf that is a dictionary, whose values are then set aside. Any other leaf stays
/// as it is.
fn keys_of(leaf: ArrayRef, dictionaries: &mut Vec<ArrayRef>) -> ArrayRef {
    let Some(dictionary) = leaf.as_any_dictionary_opt() else { return leaf };
    dictionaries.push(dictionary.values().clone());
    make_array(dictionary.keys().to_data())
}

/// Whether a dictionary of such values may come in parts. Nested values may not, because joining
/// the parts could change the dictionaries inside them. Nor may values that take no bytes, because
/// a small part could claim any number of them.
pub(super) fn can_grow(values: &DataType) -> bool {
    use DataType::*;
    let is_binary = matches!(values, Binary | LargeBinary | BinaryView | FixedSizeBinary(1..));
    values.is_primitive() || values.is_string() || is_binary || *values == Boolean
}

/// The dictionary that one leaf has now, while a table is written.
pub(super) struct Current {
    user: DictionaryUser,
    values: Option<ArrayRef>,
    /// How many of the values are in the file, once any part is.
    n_stored: Option<usize>,
}

/// Values to store, as the start of a dictionary or as more of one.
pub(super) struct NewPart {
    pub(super) user: DictionaryUser,
    pub(super) is_addition: bool,
    pub(super) values: ArrayRef,
}

impl Current {
    /// One for each dictionary leaf of the table, in order, with no values yet.
    pub(super) fn all(schema: &Schema) -> Vec<Self> {
        let users = (0..schema.fields().len()).flat_map(|column_idx| users(schema, column_idx));
        users.map(|(user, _)| Self { user, values: None, n_stored: None }).collect()
    }

    /// Whether keys into `values` and keys into this dictionary can share the longer of the two.
    pub(super) fn agrees_with(&self, values: &ArrayRef) -> bool {
        let Some(known) = &self.values else { return true };
        if known.len() != values.len() && !can_grow(values.data_type()) {
            return false;
        }
        let common = |array: &ArrayRef| array.slice(0, known.len().min(values.len())).to_data();
        let (known, values) = (common(known), common(values));
        known.ptr_eq(&values) || known == values
    }

    /// Makes `values` current. If they [agree](Self::agrees_with) with this dictionary, it keeps
    /// the longer of the two. Otherwise they start a new one, of which nothing is stored yet.
    pub(super) fn adopt(&mut self, values: ArrayRef, agrees: bool) {
        if !agrees {
            (self.values, self.n_stored) = (None, None);
        }
        if self.values.as_ref().is_none_or(|known| known.len() <= values.len()) {
            self.values = Some(values);
        }
    }

    /// The values that are not in the file yet.
    fn unstored(&self) -> Option<NewPart> {
        let values = self.values.as_ref().filter(|values| Some(values.len()) != self.n_stored)?;
        let start = self.n_stored.unwrap_or(0);
        let values = values.slice(start, values.len() - start);
        Some(NewPart { user: self.user, is_addition: self.n_stored.is_some(), values })
    }

    fn mark_stored(&mut self) {
        self.n_stored = self.values.as_ref().map(|values| values.len());
    }

    pub(super) fn values(&self) -> Option<(DictionaryUser, ArrayRef)> {
        Some((self.user, self.values.clone()?))
    }
}

/// The parts to write before the next `n_rows` rows. They count as stored from now on. Gives `None`
/// if there are neither rows nor new values, and so nothing to write.
pub(super) fn take_new_parts(dictionaries: &mut [Current], n_rows: usize) -> Option<Vec<NewPart>> {
    let parts = Vec::from_iter(dictionaries.iter().filter_map(Current::unstored));
    if n_rows == 0 && parts.iter().all(|part| part.values.is_empty()) {
        return None;
    }
    dictionaries.iter_mut().for_each(Current::mark_stored);
    Some(parts)
}

/// Where the dictionaries of a table in a file lie.
#[derive(Debug)]
pub(super) struct Places(HashMap<DictionaryUser, Vec<Place>>);

/// One dictionary, which serves from its first row group until the next dictionary's.
#[derive(Debug)]
pub(super) struct Place {
    pub(super) first_group: usize,
    pub(super) parts: Vec<Range<u64>>,
}

impl Places {
    pub(super) fn new(info: &TableInfo, segments: &[Range<u64>]) -> Result<Self> {
        let mut places = HashMap::<_, Vec<Place>>::new();
        for (segment_idx, part) in info.dictionary_parts() {
            let &DictionaryPart { group_idx, user, is_addition } = part;
            let earlier = places.entry(user).or_default();
            if !is_addition {
                earlier.push(Place { first_group: group_idx, parts: Vec::new() });
            }
            let place =
                earlier.last_mut().ok_or_else(|| damaged("a dictionary has no start".into()));
            place?.parts.push(segments[segment_idx].clone());
        }
        Ok(Self(places))
    }

    /// The dictionary that `user` has in a row group.
    pub(super) fn find(&self, user: DictionaryUser, group_idx: usize) -> Result<&Place> {
        let places = self.all(user);
        let started = &places[..places.partition_point(|place| place.first_group <= group_idx)];
        started.last().ok_or_else(|| damaged(format!("row group {group_idx} lacks a dictionary")))
    }

    pub(super) fn all(&self, user: DictionaryUser) -> &[Place] {
        self.0.get(&user).map_or(&[], Vec::as_slice)
    }
}
