//! Merges the dictionaries of several batches into one, and replaces dictionaries by their values.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
};

use anyhow::{Result, bail, ensure};
use arrow_array::{
    AnyDictionaryArray, Array, ArrayRef, DictionaryArray, PrimitiveArray, UInt64Array,
    cast::AsArray, downcast_integer, downcast_run_array, new_empty_array,
    types::ArrowDictionaryKeyType,
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, FieldRef};
use arrow_select::{concat::concat, take::take};
use warpfuse::table::{map_fields, map_leaves};

/// The distinct values of some dictionaries. Their keys count them in the order of first appearance.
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
        for idx in keys.len()..values.len() {
            let (mut identity, next) = (Vec::new(), self.keys.len());
            identify(values, idx, &mut identity);
            let key = *self.keys.entry(identity).or_insert(next);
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

/// The rows of `array` over `values`, in which its key `k` is `new_keys[k]`.
pub(super) fn rekey(
    array: &dyn AnyDictionaryArray,
    new_keys: &[usize],
    values: ArrayRef,
    key_type: &DataType,
) -> Result<ArrayRef> {
    fn with_keys<K: ArrowDictionaryKeyType>(
        array: &dyn AnyDictionaryArray,
        new_keys: &[usize],
        values: ArrayRef,
    ) -> Result<ArrayRef> {
        let keys = match new_keys {
            [] => vec![K::Native::default(); array.len()],
            _ => array
                .normalized_keys()
                .iter()
                .map(|&key| K::Native::usize_as(new_keys[key]))
                .collect(),
        };
        let keys = PrimitiveArray::<K>::new(keys.into(), array.keys().nulls().cloned());
        Ok(Arc::new(DictionaryArray::try_new(keys, values)?))
    }
    macro_rules! with {
        ($key:ty) => {
            with_keys::<$key>(array, new_keys, values)
        };
    }
    let len = values.len();
    ensure!(len as u128 <= capacity(key_type), "{len} categories are too many for {key_type} keys");
    downcast_integer! {
        key_type => (with),
        _ => bail!("{key_type} is no type for keys"),
    }
}

/// The field that [`unpack`] gives.
pub(super) fn unpacked(field: &FieldRef) -> FieldRef {
    let Ok(field) = map_fields(field, |field, _| {
        Ok::<_, Infallible>(match field.data_type() {
            DataType::Dictionary(_, values) => unpacked(&with_type(&field, values)),
            _ => field,
        })
    });
    field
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

/// The bytes of a value of text or binary data whose length can vary. `None` for any other type.
pub(super) fn bytes_of(values: &dyn Array, idx: usize) -> Option<&[u8]> {
    Some(match values.data_type() {
        DataType::Utf8 => values.as_string::<i32>().value(idx).as_bytes(),
        DataType::LargeUtf8 => values.as_string::<i64>().value(idx).as_bytes(),
        DataType::Utf8View => values.as_string_view().value(idx).as_bytes(),
        DataType::Binary => values.as_binary::<i32>().value(idx),
        DataType::LargeBinary => values.as_binary::<i64>().value(idx),
        DataType::BinaryView => values.as_binary_view().value(idx),
        _ => return None,
    })
}

/// Appends bytes that tell a value from every other of its type.
fn identify(values: &dyn Array, idx: usize, out: &mut Vec<u8>) {
    use DataType::*;
    let all = |items: &dyn Array, out: &mut Vec<u8>| {
        out.extend(items.len().to_le_bytes());
        (0..items.len()).for_each(|idx| identify(items, idx, out));
    };
    out.push(values.is_valid(idx).into());
    match values.data_type() {
        _ if values.is_null(idx) => {}
        _ if let Some(bytes) = bytes_of(values, idx) => {
            out.extend(bytes.len().to_le_bytes());
            out.extend(bytes);
        }
        Boolean => out.push(values.as_boolean().value(idx).into()),
        FixedSizeBinary(_) => out.extend(values.as_fixed_size_binary().value(idx)),
        List(_) => all(&values.as_list::<i32>().value(idx), out),
        LargeList(_) => all(&values.as_list::<i64>().value(idx), out),
        ListView(_) => all(&values.as_list_view::<i32>().value(idx), out),
        LargeListView(_) => all(&values.as_list_view::<i64>().value(idx), out),
        FixedSizeList(..) => all(&values.as_fixed_size_list().value(idx), out),
        Map(..) => all(&values.as_map().value(idx), out),
        Struct(_) => values.as_struct().columns().iter().for_each(|it| identify(it, idx, out)),
        Union(..) => {
            out.extend(values.as_union().type_id(idx).to_le_bytes());
            all(&values.as_union().value(idx), out);
        }
        Dictionary(..) => {
            let row = values.slice(idx, 1);
            let row = row.as_any_dictionary();
            identify(row.values(), row.normalized_keys()[0], out);
        }
        RunEndEncoded(..) => downcast_run_array!(
            values => identify(values.values(), values.get_physical_index(idx), out),
            _ => {}
        ),
        other => {
            if let Some(width) = other.primitive_width() {
                let data = values.to_data();
                out.extend(&data.buffers()[0][(data.offset() + idx) * width..][..width]);
            }
        }
    }
}
