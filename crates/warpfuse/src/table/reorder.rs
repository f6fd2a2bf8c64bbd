//! Puts the rows of several batches in the order that was asked for.

use arrow_array::{Array, RecordBatch, UInt64Array, cast::AsArray};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use arrow_select::{concat::concat_batches, take::take_arrays};

use super::{map_batch, new_batch};

type Result<T> = std::result::Result<T, ArrowError>;

/// The rows at `places`, which count through all the batches. They come as one batch if the types
/// can hold them all, and otherwise as one for each run of rows from the same batch.
pub(super) fn reorder(
    schema: &SchemaRef,
    batches: &[RecordBatch],
    places: &[usize],
) -> Result<Vec<RecordBatch>> {
    if have_enough_keys(schema, batches)?
        && let Ok(all) = concat_batches(schema, batches)
    {
        return Ok(vec![take(&all, places, 0)?]);
    }
    let mut starts = vec![0];
    batches.iter().for_each(|batch| starts.push(starts[starts.len() - 1] + batch.num_rows()));
    let batch_of = |place: &usize| starts.partition_point(|start| start <= place) - 1;
    let runs = places.chunk_by(|a, b| batch_of(a) == batch_of(b));
    runs.map(|run| take(&batches[batch_of(&run[0])], run, starts[batch_of(&run[0])])).collect()
}

fn take(batch: &RecordBatch, places: &[usize], first: usize) -> Result<RecordBatch> {
    let rows = UInt64Array::from_iter_values(places.iter().map(|place| (place - first) as u64));
    new_batch(batch.schema(), take_arrays(batch.columns(), &rows, None)?, rows.len())
}

/// Whether each leaf has one dictionary, or keys that can name the values of all its dictionaries.
/// Arrow may panic if it joins batches that do not.
fn have_enough_keys(schema: &SchemaRef, batches: &[RecordBatch]) -> Result<bool> {
    let mut leaves: Vec<(u64, Vec<_>)> = Vec::new();
    for batch in batches {
        let mut idx = 0;
        map_batch(schema, batch, |_, leaf| {
            if let DataType::Dictionary(keys, _) = leaf.data_type() {
                if idx == leaves.len() {
                    let n_bits = 8 * keys.primitive_width().unwrap_or(1) as u32;
                    let n_spare = 64 - n_bits + u32::from(keys.is_signed_integer());
                    leaves.push((u64::MAX >> n_spare, Vec::new()));
                }
                leaves[idx].1.push(leaf.as_any_dictionary().values().to_data());
                idx += 1;
            }
            Result::Ok(leaf)
        })?;
    }
    Ok(leaves.iter().all(|(most, all)| {
        all.iter().all(|values| values.ptr_eq(&all[0]))
            || all.iter().map(|values| values.len() as u64).sum::<u64>() <= *most
    }))
}
