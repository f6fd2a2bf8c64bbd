//! Checks the sizes and the counts in pages, for which the `parquet` crate allocates without a
//! check.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use parquet::{
    basic::Encoding,
    column::page::{Page, PageMetadata, PageReader},
    errors::ParquetError,
    file::{metadata::ColumnChunkMetaData, reader::ChunkReader},
    schema::types::{ColumnDescPtr, ColumnDescriptor},
};

use super::thrift::{Shape, Shape::*, Thrift, varint};
use crate::table::limits::check_room;

/// `DataPageHeader` in `parquet.thrift`.
const FOUR_INTEGERS: Shape = Struct(&[(1, Integer), (2, Integer), (3, Integer), (4, Integer)]);
/// `DataPageHeaderV2`.
const VERSION_2: Shape = Struct(&[
    (1, Integer),
    (2, Integer),
    (3, Integer),
    (4, Integer),
    (5, Integer),
    (6, Integer),
    (7, Bool),
]);
/// `PageHeader`. Fields 2 and 3 are the expanded and the stored size of the page.
const HEADER: &[(i16, Shape)] = &[
    (1, Integer),
    (2, Integer),
    (3, Integer),
    (4, Integer),
    (5, FOUR_INTEGERS),
    (6, Struct(&[])),
    (7, Struct(&[(1, Integer), (2, Integer), (3, Bool)])),
    (8, VERSION_2),
];

/// The bytes that a chunk's pages expand to, as their own headers say.
///
/// # Errors
/// If a page is not all there, or there is no room for it.
pub(super) fn expanded_len(
    source: &impl ChunkReader,
    chunk: &ColumnChunkMetaData,
    max_len: u64,
) -> Result<u64> {
    let ((mut at, len), name) = (chunk.byte_range(), chunk.column_path());
    let (end, mut total, mut largest) = (source.len().min(at + len), 0u64, 0);
    while at < end {
        let damaged = move || format!("it is damaged: {name} has no whole page at byte {at}");
        let mut rest = source.get_read(at)?.take(end - at);
        let [.., expanded, stored] =
            Thrift::new(&mut rest).record::<4>(HEADER).with_context(damaged)?;
        let left = rest.limit().checked_sub(stored as u64);
        let (left, expanded) = left.zip(u32::try_from(expanded).ok()).with_context(damaged)?;
        let page_len = u64::from(expanded).max(stored as u64);
        (at, total, largest) = (end - left, total.saturating_add(page_len), largest.max(page_len));
    }
    check_room(largest, max_len)?;
    Ok(total)
}

/// The pages of a chunk. One that claims more values than it can have is an error.
pub(super) struct CheckedPages<P> {
    pages: P,
    leaf: ColumnDescPtr,
    /// What the footer says of the chunk's values, less those of the pages so far.
    n_values_left: i64,
    max_len: u64,
}

impl<P> CheckedPages<P> {
    pub(super) fn new(pages: P, chunk: &ColumnChunkMetaData, max_len: u64) -> Self {
        Self { pages, leaf: chunk.column_descr_ptr(), n_values_left: chunk.num_values(), max_len }
    }

    fn check(&mut self, page: &Page) -> Result<()> {
        let n_values = u64::from(page.num_values());
        let too_many = || format!("it is damaged: a page cannot have {n_values} values");
        if page.is_dictionary_page() {
            // Only the two booleans, or the one value of no length, take less than a byte each.
            ensure!(n_values <= 2 + page.buffer().len() as u64, too_many());
            return Ok(());
        }
        // The size of a batch bounds how many values are decoded at once, except in lists.
        self.n_values_left = self.n_values_left.saturating_sub_unsigned(n_values);
        ensure!(self.n_values_left >= 0 || self.leaf.max_rep_level() == 0, too_many());

        // All the lengths of a page's strings, and of their prefixes, are decoded at once too.
        let n_streams = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(()),
        };
        check_room(n_streams * 4 * n_values, self.max_len)?;
        let values = levels_len(page, &self.leaf).and_then(|at| page.buffer().get(at..));
        let mut values = values.context("it is damaged: a page is cut short")?;
        let skipped = (0..n_streams).try_for_each(|_| skip_deltas(&mut values, n_values));
        skipped.context("the lengths of its strings are damaged")
    }
}

/// Goes past numbers that are coded as `DELTA_BINARY_PACKED`, of which there may be `max_count`.
fn skip_deltas(rest: &mut &[u8], max_count: u64) -> Result<()> {
    // A page of nulls may have nothing at all.
    if rest.is_empty() {
        return Ok(());
    }
    let (block_len, n_miniblocks, count) = (varint(rest)?, varint(rest)?, varint(rest)?);
    ensure!(count <= max_count, "there are {count} in a page of {max_count} values");
    let miniblock_len = block_len.checked_div(n_miniblocks).context("a block has no parts")?;
    // The first number is whole. Each block then has its least delta, and a width for each part.
    let (_first, mut n_left) = (varint(rest)?, count.saturating_sub(1));
    while n_left > 0 {
        varint(rest)?;
        for &width in rest.split_off(..n_miniblocks as usize).context("they are cut short")? {
            let len = if n_left > 0 { miniblock_len.saturating_mul(width.into()) / 8 } else { 0 };
            // Some writers do not pad the last part.
            *rest = rest.get(len as usize..).unwrap_or_default();
            n_left = n_left.saturating_sub(miniblock_len);
        }
    }
    Ok(())
}

/// The bytes of repetition and definition levels that come before a data page's values.
pub(super) fn levels_len(page: &Page, leaf: &ColumnDescriptor) -> Option<usize> {
    match *page {
        Page::DataPage { ref buf, num_values, rep_level_encoding, def_level_encoding, .. } => {
            let kinds = [
                (leaf.max_rep_level(), rep_level_encoding),
                (leaf.max_def_level(), def_level_encoding),
            ];
            kinds.into_iter().filter(|&(most, _)| most > 0).try_fold(0, |at, (most, encoding)| {
                Some(if encoding == Encoding::RLE {
                    at + 4 + u32::from_le_bytes(*buf.get(at..)?.first_chunk()?) as usize
                } else {
                    at + (num_values as usize * (most.ilog2() as usize + 1)).div_ceil(8)
                })
            })
        }
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            Some(def_levels_byte_len as usize + rep_levels_byte_len as usize)
        }
        Page::DictionaryPage { .. } => None,
    }
}

impl<P: PageReader> PageReader for CheckedPages<P> {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        let page = self.pages.get_next_page()?;
        let checked = page.iter().try_for_each(|page| self.check(page));
        checked.map(|()| page).map_err(|error| ParquetError::General(format!("{error:#}")))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        self.pages.skip_next_page()
    }
}

impl<P: PageReader> Iterator for CheckedPages<P> {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
