//! Parquet files.

mod int96;
mod intervals;
mod times;

use std::{io::Write, sync::Arc};

use anyhow::{Context, Result, ensure};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use bytes::Bytes;
use parquet::{
    arrow::{
        ArrowWriter, add_encoded_arrow_schema_to_metadata,
        arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder},
        arrow_writer::ArrowWriterOptions,
    },
    basic::{Compression, Type, ZstdLevel},
    file::{
        metadata::{ColumnChunkMetaData, KeyValue, RowGroupMetaData},
        properties::WriterProperties,
        reader::{ChunkReader, Length},
    },
};

/// A row group is read in batches of about this many bytes at most.
const MAX_BATCH_LEN: u64 = 128 << 20;
const MAX_BATCH_ROWS: u64 = 1 << 20;
/// The rows of a batch whose strings have an unknown size. They must fit Arrow's 2 GiB.
const CAUTIOUS_ROWS: u64 = 1 << 12;
/// The same for a table with dictionaries, whose batches are not joined again.
const CAUTIOUS_UNJOINED_ROWS: u64 = 1 << 16;

/// The rows of a file. No batch spans two row groups, so each keeps its dictionaries as they are.
pub fn read(source: impl ChunkReader + 'static) -> Result<impl RecordBatchReader> {
    let source = Arc::new(source);
    let metadata = ArrowReaderMetadata::load(&*source, Default::default())?;
    metadata.metadata().row_groups().iter().try_for_each(check_places)?;
    let metadata = int96::choose_units(&source, intervals::keep_whole(metadata)?)?;
    let schema = times::original_schema(metadata.schema(), metadata.metadata().file_metadata());
    let original = schema.clone();
    let groups = (0..metadata.metadata().num_row_groups()).map(move |group_idx| {
        let source = Shared(source.clone());
        ParquetRecordBatchReaderBuilder::new_with_metadata(source, metadata.clone())
            .with_row_groups(vec![group_idx])
            .with_batch_size(batch_rows(
                metadata.metadata().row_group(group_idx),
                metadata.schema(),
            ))
            .build()
    });
    let batches = groups.flat_map(|group| {
        let (batches, failure) = match group {
            Ok(batches) => (Some(batches), None),
            Err(error) => (None, Some(Err(ArrowError::from(error)))),
        };
        batches.into_iter().flatten().chain(failure)
    });
    let batches = batches.map(move |batch| {
        times::convert(&batch?, &original).map_err(|error| ArrowError::CastError(error.to_string()))
    });
    Ok(RecordBatchIterator::new(batches, schema))
}

/// The `parquet` crate panics on a negative place or length.
fn check_places(group: &RowGroupMetaData) -> Result<()> {
    for chunk in group.columns() {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let (len, name) = (chunk.compressed_size(), chunk.column_path());
        ensure!(start >= 0 && len >= 0, "it is damaged: {name} has {len} bytes at byte {start}");
    }
    Ok(())
}

fn batch_rows(group: &RowGroupMetaData, schema: &Schema) -> usize {
    let lens = || group.columns().iter().map(decoded_len);
    let len = lens().flatten().fold(0, i64::saturating_add).max(group.total_byte_size());
    let row_len = len.checked_div(group.num_rows()).unwrap_or(0).unsigned_abs().max(1);
    let has_dictionaries = (schema.flattened_fields().iter())
        .any(|field| matches!(field.data_type(), DataType::Dictionary(..)));
    let most = match (lens().all(|len| len.is_some()), has_dictionaries) {
        (true, _) => MAX_BATCH_ROWS,
        (false, true) => CAUTIOUS_UNJOINED_ROWS,
        (false, false) => CAUTIOUS_ROWS,
    };
    (MAX_BATCH_LEN / row_len).clamp(1, most).next_power_of_two() as usize
}

/// About the bytes that a chunk takes in memory. Older writers do not say that of strings.
fn decoded_len(chunk: &ColumnChunkMetaData) -> Option<i64> {
    let (width, strings) = match chunk.column_type() {
        Type::BYTE_ARRAY => (8, chunk.unencoded_byte_array_data_bytes()?),
        Type::FIXED_LEN_BYTE_ARRAY => (chunk.column_descr().type_length().max(8), 0),
        _ => (8, 0),
    };
    Some(chunk.num_values().saturating_mul(width.into()).saturating_add(strings).max(0))
}

/// Writes a file with zstd, and a row group for each batch.
pub fn write(
    sink: impl Write + Send,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    ensure!(!schema.fields().is_empty(), "Parquet has no rows without columns; use .arrow");
    for field in schema.flattened_fields() {
        let (name, data_type) = (field.name(), field.data_type());
        ensure!(has_type(data_type), "Parquet has no type for {name:?}, a {data_type}; use .arrow");
        if field.dict_is_ordered() == Some(true) {
            tracing::warn!("the categories of {name:?} may change order; .arrow keeps it");
        }
    }
    // Readers that know nothing of Arrow look for the metadata here.
    let metadata = schema.metadata().iter().map(|(k, v)| KeyValue::new(k.clone(), v.clone()));
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(metadata.collect()))
        .build();
    add_encoded_arrow_schema_to_metadata(&schema, &mut properties);
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let stored = times::stored_schema(&schema);
    let mut writer = ArrowWriter::try_new_with_options(sink, stored.clone(), options)
        .context("Parquet cannot hold this table; use .arrow")?;
    for batch in batches {
        writer.write(&times::convert(&batch?, &stored)?)?;
        writer.flush()?;
    }
    writer.close()?;
    Ok(())
}

/// The `parquet` crate panics on the others.
fn has_type(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => has_type(values),
        _ => !matches!(data_type, DataType::Union(..) | DataType::FixedSizeBinary(0)),
    }
}

/// Lets the reader of each row group own the same source.
struct Shared<T>(Arc<T>);

impl<T: Length> Length for Shared<T> {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl<T: ChunkReader> ChunkReader for Shared<T> {
    type T = T::T;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.0.get_read(start)
    }

    fn get_bytes(&self, start: u64, len: usize) -> parquet::errors::Result<Bytes> {
        self.0.get_bytes(start, len)
    }
}
