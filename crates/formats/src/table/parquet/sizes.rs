//! How many rows of a Parquet row group are decoded at a time, so that they fit in memory.

use anyhow::Result;
use parquet::{
    basic::{Encoding, Type},
    file::reader::ChunkReader,
    schema::types::TypePtr,
};

use super::{chunks::Chunks, tree::map_types};
use crate::table::limits::{check_limit, check_room};

const MAX_BATCH_LEN: u64 = 128 << 20;
const MAX_BATCH_ROWS: u64 = 1 << 20;
/// The most rows in a batch if the footer gives no bound on the size of its strings. It is low
/// because one Arrow array of strings holds at most 2 GiB.
const CAUTIOUS_ROWS: u64 = 1 << 12;
/// About what the reader or the writer of a leaf holds, with its zstd state, however few its rows.
const LEAF_LEN: u64 = 128 << 10;

/// A column is read or written whole, so the limit must have room for all the leaves of the widest.
pub(super) fn check_widest(root: &TypePtr, max_len: u64) -> Result<()> {
    let mut widest = 0;
    for column in root.get_fields() {
        map_types(column, |ty, n_leaves| {
            widest = widest.max(n_leaves as u64);
            Ok(ty)
        })?;
    }
    // One leaf is not counted, so that a flat column passes any limit.
    check_limit(widest.saturating_sub(1) * LEAF_LEN, max_len)
}

/// The rows of each batch of a row group that has some.
///
/// # Errors
/// If its pages, its lists, one of its rows, or the readers of all its leaves are over the limit.
pub(super) fn batch_rows(
    chunks: &Chunks<impl ChunkReader + 'static>,
    group_idx: usize,
) -> Result<usize> {
    let (group, max_len) = (chunks.metadata.row_group(group_idx), chunks.max_len);
    let size = |claimed: i64| claimed.max(0) as u64;
    let page_lens = (0..group.num_columns()).map(|leaf_idx| chunks.measure(group_idx, leaf_idx));
    let page_lens = page_lens.collect::<Result<Vec<_>>>()?;
    check_limit(page_lens.iter().copied().fold(0, u64::saturating_add), max_len)?;

    // The bytes that a leaf decodes to. The worst case has the longest string of its dictionary in
    // every row. It is also taken for the files of older writers, which give no size for strings.
    let leaf_len = |leaf_idx: usize, is_worst_case: bool| {
        let chunk = group.column(leaf_idx);
        let (width, strings) = match (chunk.column_type(), chunk.unencoded_byte_array_data_bytes())
        {
            (Type::BYTE_ARRAY, Some(strings)) if !is_worst_case => (8, size(strings)),
            (Type::BYTE_ARRAY, _) => {
                let longest = chunks.with_dictionary(group_idx, leaf_idx, |values| {
                    Ok(values.iter().map(|value| value.len() as u64).max().unwrap_or(0))
                })?;
                (8 + longest, page_lens[leaf_idx])
            }
            (Type::FIXED_LEN_BYTE_ARRAY, _) => {
                (size(chunk.column_descr().type_length().into()).max(8), 0)
            }
            _ => (8, 0),
        };
        let n_values = size(chunk.num_values().max(group.num_rows()));
        anyhow::Ok(n_values.saturating_mul(width).saturating_add(strings))
    };
    let (mut len, mut max_rows, mut uneven_len) = (0u64, MAX_BATCH_ROWS, 0u64);
    let mut even_leaves = Vec::new();
    for (leaf_idx, chunk) in group.columns().iter().enumerate() {
        let shares_prefixes = chunk.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY);
        if shares_prefixes && chunk.unencoded_byte_array_data_bytes().is_none() {
            max_rows = CAUTIOUS_ROWS;
        }
        let own_len = leaf_len(leaf_idx, false)?;
        len = len.saturating_add(own_len);
        // All the bytes of such a leaf may lie in a few rows, so no size of batch divides them.
        if shares_prefixes || chunk.column_descr().max_rep_level() > 0 {
            uneven_len = uneven_len.saturating_add(own_len);
        } else {
            even_leaves.push(leaf_idx);
        }
    }

    // A row group that is one batch needs one reader at a time, which matters if it is very wide.
    let (n_rows, readers_len) = (size(group.num_rows()), group.num_columns() as u64 * LEAF_LEN);
    if n_rows <= max_rows && len <= MAX_BATCH_LEN.max(readers_len).min(max_len) {
        return Ok(n_rows as usize);
    }
    let add = |sum: u64, leaf_idx| leaf_len(leaf_idx, true).map(|len| sum.saturating_add(len));
    let row_len = even_leaves.into_iter().try_fold(uneven_len, add)?.div_ceil(n_rows).max(1);
    check_limit(row_len.max(readers_len).max(uneven_len), max_len)?;
    check_room(row_len, max_len)?;
    Ok(1 << (MAX_BATCH_LEN.min(max_len / 2) / row_len).clamp(1, max_rows).ilog2())
}
