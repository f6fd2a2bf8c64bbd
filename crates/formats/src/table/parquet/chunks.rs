//! The column chunks of a Parquet file, as pages.

use std::{iter, sync::Arc};

use anyhow::{Context, Result, ensure};
use parquet::{
    arrow::arrow_reader::RowGroups,
    column::page::{Page, PageIterator, PageReader},
    errors::ParquetError,
    file::{
        metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData},
        reader::ChunkReader,
        serialized_reader::SerializedPageReader,
    },
};

use super::page_checks::{CheckedPages, expanded_len};

/// An open file.
pub(super) struct Chunks<R> {
    pub(super) source: Arc<R>,
    pub(super) metadata: ParquetMetaData,
    pub(super) max_len: u64,
}

impl<R: ChunkReader + 'static> Chunks<R> {
    /// The pages of one leaf in one row group. Each is checked against its checksum, if it has one.
    pub(super) fn pages(
        &self,
        group_idx: usize,
        leaf_idx: usize,
    ) -> Result<CheckedPages<SerializedPageReader<R>>> {
        let chunk = self.chunk(group_idx, leaf_idx)?;
        let n_rows = self.metadata.row_group(group_idx).num_rows() as usize;
        let pages = SerializedPageReader::new(self.source.clone(), &chunk, n_rows, None)?;
        Ok(CheckedPages::new(pages, &chunk, self.max_len))
    }

    /// The bytes that those pages expand to. This also checks the size that each claims, so call it
    /// before reading an untrusted file's pages.
    pub(super) fn measure(&self, group_idx: usize, leaf_idx: usize) -> Result<u64> {
        expanded_len(&*self.source, &self.chunk(group_idx, leaf_idx)?, self.max_len)
    }

    fn chunk(&self, group_idx: usize, leaf_idx: usize) -> Result<ColumnChunkMetaData> {
        let mut chunk = self.metadata.row_group(group_idx).column(leaf_idx).clone();
        // Some writers say 0 for a chunk that has no dictionary.
        if chunk.dictionary_page_offset() == Some(0) {
            chunk = chunk.into_builder().set_dictionary_page_offset(None).build()?;
        }
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let (len, name) = (chunk.compressed_size(), chunk.column_path());
        ensure!(start >= 0 && len >= 0, "it is damaged: {name} has {len} bytes at byte {start}");
        ensure!(
            chunk.file_path().is_none_or(str::is_empty),
            "the values of {name} are in another file"
        );
        Ok(chunk)
    }

    /// Gives `visit` the values of a chunk's dictionary of byte arrays. It may have none.
    pub(super) fn with_dictionary<T>(
        &self,
        group_idx: usize,
        leaf_idx: usize,
        visit: impl FnOnce(Vec<&[u8]>) -> Result<T>,
    ) -> Result<T> {
        let mut pages = self.pages(group_idx, leaf_idx)?;
        let has_dictionary = pages.peek_next_page()?.is_some_and(|page| page.is_dict);
        let page = if has_dictionary { pages.get_next_page()? } else { None };
        let Some(Page::DictionaryPage { buf, num_values, .. }) = page else {
            return visit(Vec::new());
        };
        let mut rest = &buf[..];
        let values = (0..num_values).map(|_| {
            let len = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
            rest.split_off(..len as usize)
        });
        visit(values.collect::<Option<_>>().context("it is damaged: a dictionary is cut short")?)
    }
}

/// One column of one row group, which the `parquet` crate takes for a whole file.
pub(super) struct Column<'a, R> {
    pub(super) chunks: &'a Chunks<R>,
    pub(super) group_idx: usize,
    pub(super) first_leaf: usize,
}

impl<R: ChunkReader + 'static> RowGroups for Column<'_, R> {
    fn num_rows(&self) -> usize {
        self.chunks.metadata.row_group(self.group_idx).num_rows() as usize
    }

    fn column_chunks(&self, leaf_idx: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        let pages = self.chunks.pages(self.group_idx, self.first_leaf + leaf_idx);
        let pages = pages.map_err(|error| ParquetError::General(error.to_string()))?;
        Ok(Box::new(OneChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(iter::once(self.chunks.metadata.row_group(self.group_idx)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.chunks.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
