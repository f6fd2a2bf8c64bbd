//! An Arrow IPC file lets a column's dictionary grow from batch to batch, but not change. Each row
//! group of a table may have its own, so they are merged here.

use std::{collections::HashMap, fmt};

use anyhow::{Context, Result, ensure};
use arrow_array::{
    Array, ArrayRef, ArrowNativeTypeOp, DictionaryArray, PrimitiveArray, RecordBatch, UInt64Array,
    cast::AsArray, downcast_dictionary_array, make_array, types::ArrowDictionaryKeyType,
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use arrow_select::{concat::concat, take::take};

/// The cause of a failure that Arrow's stream format would not have.
#[derive(Debug)]
pub struct Unmergeable;

impl fmt::Display for Unmergeable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the dictionaries of the row groups cannot be merged")
    }
}

/// The dictionary of each column so far.
#[derive(Default)]
pub struct Dictionaries(HashMap<usize, Dictionary>);

struct Dictionary {
    values: ArrayRef,
    keys: HashMap<Vec<u8>, usize>,
    null_key: Option<usize>,
}

impl Dictionaries {
    /// The same rows, with dictionaries that start with those of all earlier batches.
    ///
    /// A dictionary that grows is copied here, and compared by Arrow's writer. So that this takes
    /// linear time, batches are gathered until they are as large as the dictionaries, and share one.
    pub fn next_batches(
        &mut self,
        batches: &mut impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Vec<RecordBatch>> {
        let held: usize = self.0.values().map(|known| known.values.get_array_memory_size()).sum();
        let (mut gathered, mut len) = (Vec::new(), 0);
        while let Some(batch) = batches.next().transpose()? {
            len += batch.get_array_memory_size();
            gathered.push(batch);
            if len >= held {
                break;
            }
        }
        self.merge(gathered)
    }

    fn merge(&mut self, batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
        let Some(first) = batches.first() else { return Ok(batches) };
        let mut merged: Vec<_> = batches.iter().map(|batch| batch.columns().to_vec()).collect();
        for (column_idx, column) in first.columns().iter().enumerate() {
            let Some(array) = column.as_any_dictionary_opt() else { continue };
            let dictionary =
                self.0.entry(column_idx).or_insert_with(|| Dictionary::new(array.values()));
            let arrays = merged.iter_mut().map(|columns| &mut columns[column_idx]);
            let is_ordered = first.schema_ref().field(column_idx).dict_is_ordered() == Some(true);
            dictionary.adopt(arrays.collect(), is_ordered).context(Unmergeable)?;
        }
        if self.0.is_empty() {
            return Ok(batches);
        }
        let batch = |columns| Ok(RecordBatch::try_new(first.schema(), columns)?);
        merged.into_iter().map(batch).collect()
    }
}

impl Dictionary {
    fn new(values: &ArrayRef) -> Self {
        let keys = (0..values.len()).filter_map(|key| Some((value_bytes(values, key)?, key)));
        let null_key = (0..values.len()).find(|&key| values.is_null(key));
        Self { values: values.clone(), keys: keys.collect(), null_key }
    }

    /// Adds the values of `arrays` that are new, and gives them keys into the result.
    fn adopt(&mut self, arrays: Vec<&mut ArrayRef>, is_ordered: bool) -> Result<()> {
        let (mut parts, mut len, mut renamings) = (Vec::new(), self.values.len(), Vec::new());
        for array in &arrays {
            let values = array.as_any_dictionary().values();
            if **values == *self.values {
                renamings.push(None);
                continue;
            }
            let (new_keys, added) = self.keys_of(values, len);
            len += added.len();
            // New values go last, which is right only for a dictionary that has all the old first.
            let keeps_order = new_keys.is_sorted() && (added.is_empty() || new_keys.len() == len);
            ensure!(keeps_order || !is_ordered, "their order would change");
            parts.push(take(values, &UInt64Array::from(added), None)?);
            renamings.push(Some(new_keys));
        }
        let all = [&self.values].into_iter().chain(&parts).map(AsRef::as_ref);
        self.values = concat(&all.collect::<Vec<_>>())?;

        for (array, new_keys) in arrays.into_iter().zip(renamings) {
            let old = array.as_ref();
            *array = match new_keys {
                None => old.as_any_dictionary().with_values(self.values.clone()),
                Some(new_keys) => downcast_dictionary_array!(
                    old => renamed(old, &new_keys, &self.values)?,
                    _ => unreachable!("it was read as a dictionary above"),
                ),
            };
        }
        Ok(())
    }

    /// The key of each of `values` in a dictionary that has `len` so far, and those that are new.
    fn keys_of(&mut self, values: &ArrayRef, len: usize) -> (Vec<usize>, Vec<u64>) {
        let (mut new_keys, mut added) = (Vec::new(), Vec::new());
        for old_key in 0..values.len() {
            let next = len + added.len();
            let key = match value_bytes(values, old_key) {
                Some(bytes) => *self.keys.entry(bytes).or_insert(next),
                None if values.is_null(old_key) => *self.null_key.get_or_insert(next),
                None => next,
            };
            if key == next {
                added.push(old_key as u64);
            }
            new_keys.push(key);
        }
        (new_keys, added)
    }
}

/// The rows of `array` over `values`, in which its key `k` is `new_keys[k]`.
fn renamed<K: ArrowDictionaryKeyType>(
    array: &DictionaryArray<K>,
    new_keys: &[usize],
    values: &ArrayRef,
) -> Result<ArrayRef> {
    let new_keys: Option<Vec<_>> = new_keys.iter().map(|&key| K::Native::from_usize(key)).collect();
    let new_keys = new_keys.context("they outgrow the type of their keys")?;
    // The key under a null may be anything.
    let keys: PrimitiveArray<K> = (array.keys())
        .unary(|key| new_keys.get(key.as_usize()).copied().unwrap_or(K::Native::ZERO));
    Ok(make_array(DictionaryArray::try_new(keys, values.clone())?.into()))
}

/// What tells a value from the others, unless it is null or nested.
fn value_bytes(values: &dyn Array, idx: usize) -> Option<Vec<u8>> {
    Some(match values.data_type() {
        _ if values.is_null(idx) => return None,
        DataType::Utf8 => values.as_string::<i32>().value(idx).into(),
        DataType::LargeUtf8 => values.as_string::<i64>().value(idx).into(),
        DataType::Utf8View => values.as_string_view().value(idx).into(),
        DataType::Binary => values.as_binary::<i32>().value(idx).into(),
        DataType::LargeBinary => values.as_binary::<i64>().value(idx).into(),
        DataType::BinaryView => values.as_binary_view().value(idx).into(),
        DataType::FixedSizeBinary(_) => values.as_fixed_size_binary().value(idx).into(),
        other => {
            let (width, data) = (other.primitive_width()?, values.to_data());
            data.buffers()[0][(data.offset() + idx) * width..][..width].into()
        }
    })
}
