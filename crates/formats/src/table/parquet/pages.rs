//! Writes the two kinds of column chunk that the `parquet` crate cannot: one whose dictionary page
//! has given categories in a given order, and one of INT96 timestamps.
//!
//! The crate first writes a *stand-in* for the leaf, plainly and without compression. That has the
//! leaf's levels, and the keys as INT32 or the timestamps as 12 bytes. Its pages are rewritten
//! here.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result, bail};
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, Int32Array, cast::AsArray};
use arrow_schema::DataType;
use parquet::{
    basic::{Compression, Encoding, SortOrder, ZstdLevel},
    column::{
        page::{CompressedPage, Page, PageWriter},
        writer::ColumnCloseResult,
    },
    file::{
        metadata::ColumnChunkMetaData,
        statistics::Statistics,
        writer::{SerializedPageWriter, TrackedWrite},
    },
    schema::types::ColumnDescPtr,
};

use super::page_checks::levels_len;

/// Longer values are left out of a chunk's statistics.
const MAX_STATISTIC_LEN: usize = 64;

/// The categories of a leaf, as a dictionary page has them: each once, and none of them null.
pub(super) struct DictionaryPage {
    bytes: Vec<u8>,
    n_values: u32,
    /// The least and the greatest category that some row uses, if both are short.
    extremes: Option<(Vec<u8>, Vec<u8>)>,
}

impl DictionaryPage {
    /// The page of a dictionary of text or binary data, and the key of each row in it.
    pub(super) fn of(array: &dyn AnyDictionaryArray) -> Result<(Self, ArrayRef)> {
        let (values, mut known, mut bytes) = (array.values(), HashMap::new(), Vec::new());
        let value = |idx| bytes_of(values, idx).filter(|_| values.is_valid(idx));
        let mut key_of = |value: &[u8]| {
            let next = known.len() as i32;
            *known.entry(value.to_vec()).or_insert_with(|| {
                bytes.extend((value.len() as u32).to_le_bytes());
                bytes.extend(value);
                next
            })
        };
        let new_keys: Vec<_> = (0..values.len()).map(|idx| value(idx).map(&mut key_of)).collect();

        let old_keys =
            if values.is_empty() { vec![0; array.len()] } else { array.normalized_keys() };
        let rows =
            || old_keys.iter().enumerate().map(|(row, &key)| array.is_valid(row).then_some(key));
        let used = || rows().filter_map(|key| value(key?));
        let is_short = |(least, greatest): &(&[u8], &[u8])| {
            least.len().max(greatest.len()) <= MAX_STATISTIC_LEN
        };
        let extremes = used().min().zip(used().max()).filter(is_short);
        let page = Self {
            bytes,
            n_values: i32::try_from(known.len()).context("it has too many categories")? as u32,
            extremes: extremes.map(|(least, greatest)| (least.to_vec(), greatest.to_vec())),
        };
        Ok((page, Arc::new(Int32Array::from_iter(rows().map(|key| new_keys[key?])))))
    }

    /// Keys as a data page has them: their width, and runs of packed groups of eight. They take
    /// whole bytes, which zstd compresses better than it does packed bits.
    fn encode_keys(&self, plain: &[u8], out: &mut Vec<u8>) {
        const MAX_RUN_GROUPS: usize = 63;
        let width = (self.n_values.saturating_sub(1) | 1).ilog2() as usize / 8 + 1;
        out.push(8 * width as u8);
        for run in plain.as_chunks::<4>().0.chunks(8 * MAX_RUN_GROUPS) {
            let n_groups = run.len().div_ceil(8);
            out.push((n_groups << 1 | 1) as u8);
            out.extend(run.iter().flat_map(|key| &key[..width]));
            out.resize(out.len() + (8 * n_groups - run.len()) * width, 0);
        }
    }
}

/// The chunk of `leaf` and its description, from the pages and the description of its stand-in.
pub(super) fn rewrite(
    leaf: ColumnDescPtr,
    dictionary: Option<DictionaryPage>,
    pages: impl Iterator<Item = parquet::errors::Result<Page>>,
    stand_in: &ColumnChunkMetaData,
    n_rows: u64,
) -> Result<(Vec<u8>, ColumnCloseResult)> {
    let level = ZstdLevel::default();
    let compress = |bytes: &[u8]| zstd::bulk::compress(bytes, level.compression_level());
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut sink);
    let (mut data_at, mut plain_len) = (0, 0);
    if let Some(DictionaryPage { bytes, n_values, .. }) = &dictionary {
        let (buf, encoding) = (compress(bytes)?.into(), Encoding::PLAIN);
        let page = Page::DictionaryPage { buf, num_values: *n_values, encoding, is_sorted: false };
        let written = writer.write_page(CompressedPage::new(page, bytes.len()))?;
        (data_at, plain_len) = (written.compressed_size, written.uncompressed_size);
    }
    let encoding = if dictionary.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
    for page in pages {
        let page = page?;
        let Page::DataPage { ref buf, num_values, def_level_encoding, rep_level_encoding, .. } =
            page
        else {
            bail!("a stand-in has a page of another kind");
        };
        let mut bytes = buf.to_vec();
        if let Some(dictionary) = &dictionary {
            let levels_len = levels_len(&page, &leaf).context("a stand-in's page is cut short")?;
            bytes.truncate(levels_len);
            dictionary.encode_keys(&buf[levels_len..], &mut bytes);
        }
        let (buf, statistics) = (compress(&bytes)?.into(), None);
        let page = Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding,
            rep_level_encoding,
            statistics,
        };
        plain_len += writer.write_page(CompressedPage::new(page, bytes.len()))?.uncompressed_size;
    }
    let chunk = sink.into_inner()?;

    let mut metadata = ColumnChunkMetaData::builder(leaf.clone())
        .set_compression(Compression::ZSTD(level))
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_num_values(stand_in.num_values())
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(plain_len as i64)
        .set_dictionary_page_offset(dictionary.is_some().then_some(0))
        .set_data_page_offset(data_at as i64);
    // A nested leaf gets no statistics, since its array may hold values that no row of the column
    // refers to.
    if let Some(dictionary) = dictionary.filter(|_| leaf.path().parts().len() == 1) {
        let extremes = dictionary.extremes.filter(|_| leaf.sort_order() == SortOrder::UNSIGNED);
        let (least, greatest) =
            extremes.map(|(least, greatest)| (least.into(), greatest.into())).unzip();
        let n_nulls = stand_in.statistics().and_then(Statistics::null_count_opt);
        metadata =
            metadata.set_statistics(Statistics::byte_array(least, greatest, None, n_nulls, false));
    }
    let description = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: n_rows,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((chunk, description))
}

/// The bytes of a value of text or binary data whose length can vary. `None` for any other type.
fn bytes_of(values: &dyn Array, idx: usize) -> Option<&[u8]> {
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
