//! Reads a Parquet file a column at a time. No batch spans two row groups.
//!
//! The row groups say how many rows there are, and every column must have just those. The count in
//! the file's footer is not used, since some writers leave it at 0.

use std::{io::Read, str, sync::Arc};

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_array::{cast::AsArray, *};
use arrow_schema::{DataType, FieldRef};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use parquet::{
    arrow::arrow_reader::ParquetRecordBatchReader,
    file::{metadata::ParquetMetaDataReader, reader::ChunkReader},
};
use warpfuse::table::{leaves, map_leaves};

use super::{
    Footer,
    chunks::{Chunks, Column},
    footer_checks::check_file,
    int96,
    lower::convert_times,
    sizes::{batch_rows, check_widest},
    types::Types,
};
use crate::table::{
    dictionary::{Categories, is_same, rekey},
    guard::guard,
    input::{Input, NOT_UTF8, Rows, check_one_file},
    limits::check_limit,
    notes::Notes,
};

struct Reader<R> {
    chunks: Chunks<R>,
    types: Types,
    n_groups_started: usize,
    group: Option<Group>,
}

/// A row group that has rows left.
struct Group {
    idx: usize,
    n_rows_left: usize,
    batch_rows: usize,
    /// Each is opened for the first batch, and closed after the last.
    columns: Vec<Option<OpenColumn>>,
}

struct OpenColumn {
    batches: ParquetRecordBatchReader,
    /// For each leaf that is a dictionary, its dictionary page and its categories so far.
    dictionaries: Vec<Option<(ArrayRef, Categories)>>,
}

pub fn open(source: impl ChunkReader + 'static, max_len: u64) -> Result<Input> {
    check_file(&source, max_len)?;
    let mut parser = ParquetMetaDataReader::new();
    parser.try_parse(&source).map_err(|error| {
        let text = error.to_string().to_lowercase();
        if text.contains("utf8") || text.contains("utf-8") {
            anyhow!(NOT_UTF8)
        } else {
            anyhow!(error)
                .context("its footer is damaged, or is not one that Arrow's Rust library reads")
        }
    })?;
    let footer_at = source.len() - parser.metadata_size().unwrap_or(0) as u64;
    let metadata = parser.finish()?;
    let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    let ends = chunks.map(|chunk| {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        start.saturating_add(chunk.compressed_size()).max(0) as u64
    });
    let end = ends.max().unwrap_or(0).min(footer_at);
    check_one_file(source.get_read(end)?.take(footer_at - end), b"PAR1")?;
    let footer = Footer::of(metadata.file_metadata());
    check_widest(&footer.root, max_len)?;
    let chunks = Chunks { source: Arc::new(source), metadata, max_len };
    let types = Types::of(&footer, |leaf_idx, unit| int96::choose_unit(&chunks, leaf_idx, unit))?;
    let (schema, notes) =
        (types.schema.clone(), Notes { parquet: Some(footer), ..Notes::default() });
    Ok(Input::new(schema, Reader { chunks, types, n_groups_started: 0, group: None }, notes))
}

impl<R: ChunkReader + 'static> Rows for Reader<R> {
    fn next_batch(&mut self, _: &mut Notes) -> Result<Option<RecordBatch>> {
        let Some(mut group) =
            self.group.take().map_or_else(|| self.next_group(), |it| Ok(Some(it)))?
        else {
            return Ok(None);
        };
        let n_rows = group.batch_rows.min(group.n_rows_left);
        group.n_rows_left -= n_rows;
        let (mut columns, mut len) = (Vec::new(), 0);
        for (column_idx, field) in self.types.schema.fields().iter().enumerate() {
            let column = guard(|| self.read_column(&mut group, column_idx, n_rows));
            let column = column
                .with_context(|| format!("column {:?} of row group {}", field.name(), group.idx))?;
            len += column.to_data().get_slice_memory_size()? as u64;
            check_limit(len, self.chunks.max_len)?;
            columns.push(column);
        }
        self.group = Some(group).filter(|group| group.n_rows_left > 0);
        let options = RecordBatchOptions::new().with_row_count(Some(n_rows));
        Ok(Some(RecordBatch::try_new_with_options(self.types.schema.clone(), columns, &options)?))
    }
}

impl<R: ChunkReader + 'static> Reader<R> {
    fn next_group(&mut self) -> Result<Option<Group>> {
        while let Some(group) = self.chunks.metadata.row_groups().get(self.n_groups_started) {
            let (idx, n_rows) = (self.n_groups_started, group.num_rows());
            self.n_groups_started += 1;
            let has_values = group.columns().iter().any(|chunk| chunk.num_values() > 0);
            ensure!(
                n_rows > 0 || n_rows == 0 && !has_values,
                "it is damaged: row group {idx} claims {n_rows} rows"
            );
            if n_rows > 0 {
                let batch_rows = batch_rows(&self.chunks, idx)?;
                let columns = self.types.columns.iter().map(|_| None).collect();
                return Ok(Some(Group { idx, n_rows_left: n_rows as usize, batch_rows, columns }));
            }
        }
        Ok(None)
    }

    fn read_column(&self, group: &mut Group, column_idx: usize, n_rows: usize) -> Result<ArrayRef> {
        let field = &self.types.schema.fields()[column_idx];
        let mut column = match group.columns[column_idx].take() {
            Some(column) => column,
            None => self.open_column(group, column_idx)?,
        };
        let claimed = self.chunks.metadata.row_group(group.idx).num_rows();
        let batch = column.batches.next().transpose()?.filter(|batch| batch.num_rows() == n_rows);
        let is_over = group.n_rows_left == 0 && column.batches.next().transpose()?.is_some();
        let Some(batch) = batch.filter(|_| !is_over) else {
            bail!("it is damaged: it does not have the {claimed} rows of its row group");
        };

        let mut dictionaries = column.dictionaries.iter_mut();
        let array = map_leaves(field, batch.column(0), |leaf, array| match dictionaries.next() {
            Some(Some((page, categories))) => with_categories(leaf, array, page, categories),
            _ => convert_times(&array, leaf.data_type()),
        })?;
        group.columns[column_idx] = Some(column).filter(|_| group.n_rows_left > 0);
        Ok(array)
    }

    fn open_column(&self, group: &Group, column_idx: usize) -> Result<OpenColumn> {
        let &(first_leaf, ref levels) = &self.types.columns[column_idx];
        let column = Column { chunks: &self.chunks, group_idx: group.idx, first_leaf };
        let batches = ParquetRecordBatchReader::try_new_with_row_groups(
            levels,
            &column,
            group.batch_rows,
            None,
        )?;
        let dictionary = |(leaf_idx, leaf): (usize, FieldRef)| {
            let DataType::Dictionary(_, value_type) = leaf.data_type() else { return Ok(None) };
            let page =
                self.chunks.with_dictionary(group.idx, leaf_idx, |it| array_of(it, value_type))?;
            let mut categories = Categories::new(value_type, false);
            categories.add(&page)?;
            Ok(Some((page, categories)))
        };
        let leaves = (first_leaf..).zip(leaves(&self.types.schema.fields()[column_idx]));
        Ok(OpenColumn { batches, dictionaries: leaves.map(dictionary).collect::<Result<_>>()? })
    }
}

/// Gives a batch the categories of its chunk: those of the dictionary page, and then any other
/// values that rows have had so far. This is needed because the `parquet` crate builds a new
/// dictionary for a batch that has such other values, or only nulls.
fn with_categories(
    leaf: &FieldRef,
    mut array: ArrayRef,
    page: &ArrayRef,
    categories: &mut Categories,
) -> Result<ArrayRef> {
    let DataType::Dictionary(key_type, _) = leaf.data_type() else { return Ok(array) };
    if !is_same(array.as_any_dictionary().values(), page) {
        array = garbage_collect_any_dictionary(array.as_any_dictionary())?;
    }
    let array = array.as_any_dictionary();
    let new_keys = categories.add(array.values())?;
    rekey(array, &new_keys, categories.values()?, key_type)
}

fn array_of(values: Vec<&[u8]>, data_type: &DataType) -> Result<ArrayRef> {
    let texts = || values.iter().map(|value| str::from_utf8(value)).collect::<Result<Vec<_>, _>>();
    Ok(match data_type {
        DataType::Utf8 => Arc::new(StringArray::from(texts()?)),
        DataType::LargeUtf8 => Arc::new(LargeStringArray::from(texts()?)),
        DataType::Utf8View => Arc::new(StringViewArray::from(texts()?)),
        DataType::LargeBinary => Arc::new(LargeBinaryArray::from(values)),
        DataType::BinaryView => Arc::new(BinaryViewArray::from(values)),
        _ => Arc::new(BinaryArray::from(values)),
    })
}
