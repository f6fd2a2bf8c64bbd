//! INT96 timestamps, which Spark, Hive and Impala write. The `parquet` crate reads them as
//! nanoseconds, which wrap around outside the years 1677 to 2262.

use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_schema::{
    DataType::{self, *},
    FieldRef, Fields, Schema,
    TimeUnit::{Microsecond, Nanosecond},
};
use parquet::{
    arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions},
    basic::Type,
    column::reader::ColumnReaderImpl,
    data_type::{Int96, Int96Type},
    file::{
        metadata::ParquetMetaData, reader::ChunkReader, serialized_reader::SerializedPageReader,
    },
};

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;
const SCAN_ROWS: usize = 1 << 16;

/// Has each INT96 column that does not fit nanoseconds read as microseconds.
pub fn choose_units(
    source: &Arc<impl ChunkReader + 'static>,
    metadata: ArrowReaderMetadata,
) -> Result<ArrowReaderMetadata> {
    let (file, schema) = (metadata.metadata(), metadata.schema());
    let columns = 0..metadata.parquet_schema().num_columns();
    let needs: Vec<_> =
        columns.map(|idx| needs_micros(source, file, idx)).collect::<Result<_>>()?;
    if !needs.contains(&true) {
        return Ok(metadata);
    }
    let fields = coarsen_all(schema.fields(), &mut needs.into_iter());
    let schema = Schema::new_with_metadata(fields, schema.metadata().clone());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    Ok(ArrowReaderMetadata::try_new(file.clone(), options)?)
}

/// Reads a column of the file through, if it is INT96.
fn needs_micros(
    source: &Arc<impl ChunkReader + 'static>,
    file: &ParquetMetaData,
    column_idx: usize,
) -> Result<bool> {
    let column = file.file_metadata().schema_descr().column(column_idx);
    if column.physical_type() != Type::INT96 {
        return Ok(false);
    }
    let (mut fits_nanos, mut fits_micros) = (true, true);
    for group in file.row_groups() {
        let (chunk, n_rows) = (group.column(column_idx), group.num_rows().try_into()?);
        let pages = SerializedPageReader::new(source.clone(), chunk, n_rows, None)?;
        let mut reader = ColumnReaderImpl::<Int96Type>::new(column.clone(), Box::new(pages));
        loop {
            let (mut defs, mut reps, mut values) = (Vec::new(), Vec::new(), Vec::new());
            let (.., n_levels) =
                reader.read_records(SCAN_ROWS, Some(&mut defs), Some(&mut reps), &mut values)?;
            if n_levels == 0 {
                break;
            }
            for nanos in values.iter().map(nanos_since_1970) {
                fits_nanos &= i64::try_from(nanos).is_ok();
                fits_micros &= nanos % 1000 == 0 && i64::try_from(nanos / 1000).is_ok();
            }
        }
    }
    let name = column.path();
    ensure!(
        fits_nanos || fits_micros,
        "the INT96 timestamps of {name} fit neither nanoseconds nor microseconds in 64 bits"
    );
    Ok(!fits_nanos)
}

fn nanos_since_1970(time: &Int96) -> i128 {
    let words = time.data();
    let (nanos, day) = (i64::from(words[1]) << 32 | i64::from(words[0]), words[2].cast_signed());
    (i128::from(day) - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + i128::from(nanos)
}

fn coarsen_all(fields: &Fields, needs: &mut impl Iterator<Item = bool>) -> Fields {
    fields.iter().map(|field| coarsen_field(field, needs)).collect()
}

fn coarsen_field(field: &FieldRef, needs: &mut impl Iterator<Item = bool>) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(coarsen(field.data_type(), needs)))
}

/// `needs` says of each leaf in turn whether it needs microseconds.
fn coarsen(data_type: &DataType, needs: &mut impl Iterator<Item = bool>) -> DataType {
    match data_type {
        Struct(fields) => Struct(coarsen_all(fields, needs)),
        List(item) => List(coarsen_field(item, needs)),
        LargeList(item) => LargeList(coarsen_field(item, needs)),
        ListView(item) => ListView(coarsen_field(item, needs)),
        LargeListView(item) => LargeListView(coarsen_field(item, needs)),
        FixedSizeList(item, len) => FixedSizeList(coarsen_field(item, needs), *len),
        Map(entry, is_sorted) => Map(coarsen_field(entry, needs), *is_sorted),
        Dictionary(keys, values) => Dictionary(keys.clone(), Box::new(coarsen(values, needs))),
        leaf => match (leaf, needs.next()) {
            (Timestamp(Nanosecond, zone), Some(true)) => Timestamp(Microsecond, zone.clone()),
            _ => leaf.clone(),
        },
    }
}
