//! Writes a Parquet file with zstd, and a row group for each of the table's.
//!
//! A leaf's writer holds about 100 KB, however few its rows. So each column is first written alone,
//! as a file in memory, and its chunks are then copied into the real file.

use std::{io::Write, sync::Arc};

use anyhow::{Context, Result, ensure};
use arrow_array::{ArrayRef, RecordBatch, cast::AsArray};
use arrow_schema::{FieldRef, Schema};
use parquet::{
    arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions},
    basic::{Compression, Type, ZstdLevel},
    column::writer::ColumnCloseResult,
    file::{
        properties::WriterProperties,
        writer::{SerializedFileWriter, SerializedRowGroupWriter},
    },
    schema::types::{SchemaDescriptor, TypePtr},
};
use rayon::prelude::*;
use warpfuse::table::map_leaves;

use super::{
    Footer,
    chunks::Chunks,
    in_memory,
    layout::footer_for,
    lower::lower,
    pages::{DictionaryPage, rewrite},
    sizes::check_widest,
    tree::{bare, map_types, with_fields},
};
use crate::table::{Export, dictionary::with_type, guard::guard, notes::Notes};

/// How many columns each thread encodes before they are all written out.
const COLUMNS_PER_THREAD: usize = 4;

pub(in crate::table) fn write(sink: impl Write + Send, export: Export<'_>) -> Result<()> {
    let Export { table, columns, notes, reading, .. } = export;
    let footer = footer_for(table.schema(), columns, notes)?;
    ensure!(
        !columns.is_empty() || table.n_rows() == 0,
        "Parquet has no rows without columns; use .arrow"
    );
    check_widest(&footer.root, reading.max_len)?;
    write_batches(sink, footer, export.batches()?.map(|batch| Ok(batch?)))
}

/// Writes batches that are in memory as a Parquet file, with a row group for each.
///
/// # Errors
/// As for [`write()`](crate::table::write).
pub fn write_parquet(
    sink: impl Write + Send,
    schema: &Schema,
    batches: &[RecordBatch],
) -> Result<()> {
    let footer = footer_for(schema, &Vec::from_iter(0..schema.fields().len()), &Notes::default())?;
    write_batches(sink, footer, batches.iter().cloned().map(Ok))
}

fn write_batches(
    sink: impl Write + Send,
    Footer { root, metadata }: Footer,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let properties = WriterProperties::builder()
        .set_key_value_metadata(Some(metadata).filter(|it| !it.is_empty()));
    let mut writer = SerializedFileWriter::new(sink, root.clone(), properties.build().into())?;
    for batch in batches {
        let batch = batch?;
        if batch.num_rows() == 0 {
            check_no_categories(&batch)?;
            continue;
        }
        let mut group = writer.next_row_group()?;
        let types = root.get_fields().iter().zip(batch.schema_ref().fields());
        let jobs = Vec::from_iter(types.zip(batch.columns()));
        let n_threads = warpfuse::with_threads(|| Ok(rayon::current_num_threads()))?;
        for jobs in jobs.chunks(COLUMNS_PER_THREAD * n_threads) {
            let encoded = jobs.par_iter().map(|&((ty, field), column)| {
                let encoded =
                    guard(|| Encoded::of(with_fields(&root, vec![ty.clone()]), field, column));
                encoded.with_context(|| {
                    format!("Parquet cannot hold column {:?}, so use .arrow", field.name())
                })
            });
            for column in warpfuse::with_threads(|| Ok(encoded.collect::<Vec<_>>()))? {
                column?.append_to(&mut group)?;
            }
        }
        group.close()?;
    }
    writer.close()?;
    Ok(())
}

/// Refuses a batch that has categories but no rows. Readers find categories only in row groups that
/// have rows, so these would be lost.
fn check_no_categories(empty: &RecordBatch) -> Result<()> {
    for (field, column) in empty.schema_ref().fields().iter().zip(empty.columns()) {
        map_leaves(field, column, |_, leaf| {
            let has_any = leaf.as_any_dictionary_opt().is_some_and(|it| !it.values().is_empty());
            let name = field.name();
            ensure!(
                !has_any,
                "Parquet cannot hold the categories of {name:?} without rows; use .arrow"
            );
            Ok(leaf)
        })?;
    }
    Ok(())
}

/// One column of a row group, as a file of its own.
struct Encoded {
    schema: SchemaDescriptor,
    file: Vec<u8>,
    metadata: parquet::file::metadata::ParquetMetaData,
    /// For each leaf, its categories if it has any.
    dictionaries: Vec<Option<DictionaryPage>>,
}

impl Encoded {
    /// `root` has just the type of the column.
    fn of(root: TypePtr, field: &FieldRef, column: &ArrayRef) -> Result<Self> {
        let schema = SchemaDescriptor::new(root.clone());
        let (mut leaves, mut dictionaries) = (schema.columns().iter(), Vec::new());
        let column = map_leaves(field, column, |_, array| {
            let leaf = leaves.next().context("its Parquet type has too few leaves")?;
            let (page, values) = match array.as_any_dictionary_opt() {
                Some(dictionary) => {
                    DictionaryPage::of(dictionary).map(|(page, keys)| (Some(page), keys))?
                }
                None => (None, lower(array, leaf)?),
            };
            dictionaries.push(page);
            anyhow::Ok(values)
        })?;

        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(None);
        let mut stand_ins = Vec::new();
        let written = map_types(&root, |ty, n_leaves| {
            let stand_in = match ty.is_primitive().then(|| ty.get_physical_type()) {
                Some(Type::INT96) => bare(&ty, Type::FIXED_LEN_BYTE_ARRAY, 12)?,
                Some(_) if let Some(Some(_)) = dictionaries.get(n_leaves - 1) => {
                    bare(&ty, Type::INT32, -1)?
                }
                _ => return Ok(ty),
            };
            stand_ins.push(schema.column(n_leaves - 1).path().clone());
            Ok(stand_in)
        })?;
        for path in stand_ins {
            properties = properties
                .set_column_compression(path.clone(), Compression::UNCOMPRESSED)
                .set_column_dictionary_enabled(path, false);
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_parquet_schema(SchemaDescriptor::new(written))
            .with_skip_arrow_metadata(true);

        let alone = Arc::new(Schema::new([with_type(field, column.data_type())]));
        let mut file = Vec::new();
        let mut writer = ArrowWriter::try_new_with_options(&mut file, alone.clone(), options)?;
        writer.write(&RecordBatch::try_new(alone, vec![column])?)?;
        let metadata = writer.close()?;
        Ok(Self { schema, file, metadata, dictionaries })
    }

    fn append_to(self, group: &mut SerializedRowGroupWriter<'_, impl Write + Send>) -> Result<()> {
        let source = Arc::new(in_memory(self.file));
        let chunks = Chunks { source, metadata: self.metadata, max_len: u64::MAX };
        let (written, index) =
            (chunks.metadata.row_group(0), chunks.metadata.page_index_for_row_group(0));
        let n_rows = written.num_rows() as u64;
        for (leaf_idx, dictionary) in self.dictionaries.into_iter().enumerate() {
            let (leaf, chunk) = (self.schema.column(leaf_idx), written.column(leaf_idx));
            if chunk.column_type() != leaf.physical_type() {
                let (bytes, description) =
                    rewrite(leaf, dictionary, chunks.pages(0, leaf_idx)?, chunk, n_rows)?;
                group.append_column(&in_memory(bytes), description)?;
                continue;
            }
            let description = ColumnCloseResult {
                bytes_written: chunk.compressed_size() as u64,
                rows_written: n_rows,
                metadata: chunk.clone(),
                bloom_filter: None,
                column_index: index.column_index(leaf_idx).cloned(),
                offset_index: index.offset_index(leaf_idx).cloned(),
            };
            group.append_column(&*chunks.source, description)?;
        }
        Ok(())
    }
}
