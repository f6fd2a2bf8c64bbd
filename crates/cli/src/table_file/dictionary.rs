//! An Arrow IPC file lets a column's dictionary grow from batch to batch, but not change. Each row
//! group of a table may have its own, so they are merged here.

use std::{collections::HashMap, fmt};

use anyhow::{Context, Result};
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
    pub fn extend(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        for (column_idx, column) in columns.iter_mut().enumerate() {
            let array = column.as_ref();
            *column = downcast_dictionary_array!(
                array => {
                    let new = || Dictionary::new(array.values());
                    self.0.entry(column_idx).or_insert_with(new).adopt(array).context(Unmergeable)?
                }
                _ => continue,
            );
        }
        if self.0.is_empty() {
            return Ok(batch.clone());
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}

impl Dictionary {
    fn new(values: &ArrayRef) -> Self {
        let keys = (0..values.len()).filter_map(|key| Some((value_bytes(values, key)?, key)));
        let null_key = (0..values.len()).find(|&key| values.is_null(key));
        Self { values: values.clone(), keys: keys.collect(), null_key }
    }

    /// Adds the values of `array` that are new, and gives it keys into the result.
    fn adopt<K: ArrowDictionaryKeyType>(&mut self, array: &DictionaryArray<K>) -> Result<ArrayRef> {
        let values = array.values();
        if *values == self.values.clone() {
            return Ok(make_array(array.to_data()));
        }
        let (mut added, mut new_keys) = (Vec::new(), Vec::new());
        for old_key in 0..values.len() {
            let next = self.values.len() + added.len();
            let key = match value_bytes(values, old_key) {
                Some(bytes) => *self.keys.entry(bytes).or_insert(next),
                None if values.is_null(old_key) => *self.null_key.get_or_insert(next),
                None => next,
            };
            if key == next {
                added.push(old_key as u64);
            }
            let key = K::Native::from_usize(key);
            new_keys.push(key.context("they outgrow the type of their keys")?);
        }
        self.values = concat(&[&self.values, &take(values, &UInt64Array::from(added), None)?])?;
        // The key under a null may be anything.
        let keys: PrimitiveArray<K> = (array.keys())
            .unary(|key| new_keys.get(key.as_usize()).copied().unwrap_or(K::Native::ZERO));
        Ok(make_array(DictionaryArray::try_new(keys, self.values.clone())?.into()))
    }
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
