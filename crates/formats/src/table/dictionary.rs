//! Merges the dictionaries of several batches into one, and replaces dictionaries by their values.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet},
    sync::Arc,
};

use anyhow::{Result, ensure};
use arrow_array::{cast::AsArray, *};
use arrow_data::ArrayData;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::{concat::concat, take::take};
use warpfuse::table::map_leaves;

/// The distinct values of some dictionaries. Each gets the next key when it first appears.
pub(super) struct Categories {
    /// The values, in parts that have not been joined yet.
    parts: Vec<ArrayRef>,
    keys: HashMap<Vec<u8>, usize>,
    /// The pairs of keys that were neighbours in a dictionary, if order matters.
    neighbours: Option<HashSet<(usize, usize)>>,
    /// The last dictionary and its keys, since the next batch often has the same, or adds to it.
    last: Option<(ArrayRef, Arc<[usize]>)>,
}

impl Categories {
    pub(super) fn new(value_type: &DataType, is_ordered: bool) -> Self {
        let (parts, neighbours) =
            (vec![new_empty_array(value_type)], is_ordered.then(HashSet::new));
        Self { parts, keys: HashMap::new(), neighbours, last: None }
    }

    /// Adds the values that are new, and gives the key of each of `values`.
    pub(super) fn add(&mut self, values: &ArrayRef) -> Result<Arc<[usize]>> {
        let starts = |last: &ArrayRef| {
            last.len() <= values.len() && is_same(last, &values.slice(0, last.len()))
        };
        let (mut keys, mut added) = (Vec::new(), Vec::new());
        match self.last.as_ref().filter(|(last, _)| starts(last)) {
            Some((_, known)) if known.len() == values.len() => return Ok(known.clone()),
            Some((_, known)) => keys.extend(known.iter()),
            None => {}
        }
        // Arrow's row format gives equal values equal bytes, whatever their type.
        let field = Field::new("", values.data_type().clone(), true).into();
        let rest = unpack(&field, &values.slice(keys.len(), values.len() - keys.len()))?;
        let converter = RowConverter::new(vec![SortField::new(rest.data_type().clone())])?;
        for (idx, row) in (keys.len()..).zip(&converter.convert_columns(&[rest])?) {
            let next = self.keys.len();
            let key = *self.keys.entry(row.data().into()).or_insert(next);
            added.extend((key == next).then_some(idx as u64));
            keys.push(key);
        }
        if !added.is_empty() {
            self.parts.push(take(values, &UInt64Array::from(added), None)?);
        }
        if let Some(neighbours) = &mut self.neighbours {
            let mut seen = HashSet::new();
            let firsts: Vec<_> = keys.iter().copied().filter(|&key| seen.insert(key)).collect();
            neighbours.extend(firsts.array_windows().map(|&[low, high]| (low, high)));
        }
        Ok(self.last.insert((values.clone(), keys.into())).1.clone())
    }

    /// The value of each key.
    pub(super) fn values(&mut self) -> Result<ArrayRef> {
        if self.parts.len() > 1 {
            self.parts = vec![concat(&self.parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?];
        }
        Ok(self.parts[0].clone())
    }

    /// The keys in an order that every dictionary agrees with, unless they contradict each other.
    /// Where that leaves a choice, the value that appeared first comes first.
    pub(super) fn order(&self) -> Option<Vec<usize>> {
        let len = self.keys.len();
        let (mut n_before, mut after) = (vec![0; len], vec![Vec::new(); len]);
        for &(low, high) in self.neighbours.iter().flatten() {
            n_before[high] += 1;
            after[low].push(high);
        }
        let mut ready: BinaryHeap<_> =
            (0..len).filter(|&key| n_before[key] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        while let Some(Reverse(key)) = ready.pop() {
            order.push(key);
            for &high in &after[key] {
                n_before[high] -= 1;
                ready.extend((n_before[high] == 0).then_some(Reverse(high)));
            }
        }
        (order.len() == len).then_some(order)
    }
}

/// Whether two dictionaries have the same values. It is quick if they share their memory.
pub(super) fn is_same(a: &ArrayRef, b: &ArrayRef) -> bool {
    let (a, b) = (a.to_data(), b.to_data());
    a.ptr_eq(&b) || a == b
}

/// The most values that keys of this type can tell apart.
pub(super) fn capacity(key_type: &DataType) -> u128 {
    let n_bits = 8 * key_type.primitive_width().unwrap_or(0);
    1 << n_bits >> u32::from(key_type.is_signed_integer())
}

/// The same rows as a dictionary array over `values`. Each key `k` becomes `new_keys[k]`.
pub(super) fn rekey(
    array: &dyn AnyDictionaryArray,
    new_keys: &[usize],
    values: ArrayRef,
    key_type: &DataType,
) -> Result<ArrayRef> {
    let (len, width) = (values.len(), key_type.primitive_width().unwrap_or(0));
    ensure!(len as u128 <= capacity(key_type), "{len} categories are too many for {key_type} keys");
    let bytes = new_keys.iter().flat_map(|&key| (key as u64).to_le_bytes().into_iter().take(width));
    let table =
        ArrayData::builder(key_type.clone()).len(new_keys.len()).add_buffer(bytes.collect());
    let keys = take(&make_array(table.align_buffers(true).build()?), array.keys(), None)?;
    let data_type =
        DataType::Dictionary(key_type.clone().into(), values.data_type().clone().into());
    let array =
        keys.into_data().into_builder().data_type(data_type).add_child_data(values.to_data());
    Ok(make_array(array.build()?))
}

/// Replaces the dictionaries at any depth of a column by their values.
pub(super) fn unpack(field: &FieldRef, array: &ArrayRef) -> Result<ArrayRef> {
    map_leaves(field, array, |leaf, array| match array.as_any_dictionary_opt() {
        Some(dictionary) => {
            let rows = take(dictionary.values(), dictionary.keys(), None)?;
            unpack(&with_type(leaf, rows.data_type()), &rows)
        }
        None => Ok(array),
    })
}

pub(super) fn with_type(field: &FieldRef, data_type: &DataType) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(data_type.clone()))
}
