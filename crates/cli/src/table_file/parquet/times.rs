//! Times and dates of the Arrow types that Parquet lacks.
//!
//! Arrow's C++ library stores them in the nearest Parquet type, beside a copy of the Arrow schema.
//! The `parquet` crate would write them as plain integers, and drops a time zone whose unit was
//! changed. This follows the C++ library both ways, so that any reader sees times as times.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, PrimitiveArray, RecordBatch, RecordBatchOptions,
    cast::AsArray,
    make_array,
    types::{Int32Type, Int64Type},
};
use arrow_ipc::convert::try_schema_from_ipc_buffer;
use arrow_schema::{
    DataType::{self, *},
    Schema, SchemaRef,
    TimeUnit::{Millisecond, Second},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parquet::{arrow::ARROW_SCHEMA_META_KEY, file::metadata::FileMetaData};

const MILLIS_PER_DAY: i64 = 86_400_000;

/// The schema that a table of `schema` has in a file.
pub fn stored_schema(schema: &Schema) -> SchemaRef {
    with_types(schema, |_, data_type| match data_type {
        Timestamp(Second, zone) => Timestamp(Millisecond, zone.clone()),
        Time32(Second) => Time32(Millisecond),
        Date64 => Date32,
        other => other.clone(),
    })
}

/// The schema that a table had before it was stored, if it is read with `schema`.
pub fn original_schema(schema: &SchemaRef, file: &FileMetaData) -> SchemaRef {
    let Some(copy) = arrow_copy(file).filter(|copy| copy.fields().len() == schema.fields().len())
    else {
        return schema.clone();
    };
    with_types(schema, |idx, data_type| match (data_type, copy.field(idx).data_type()) {
        (Timestamp(Millisecond, _), original @ Timestamp(Second, _))
        | (Time32(Millisecond), original @ Time32(Second)) => original.clone(),
        (Timestamp(unit, Some(_)), Timestamp(_, zone @ Some(_))) => Timestamp(*unit, zone.clone()),
        (other, _) => other.clone(),
    })
}

/// Gives a batch a schema that one of the two functions above made from its own.
pub fn convert(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| {
        let (name, from, to) = (field.name(), column.data_type(), field.data_type());
        convert_column(column, to)
            .with_context(|| format!("a value of {name:?} does not fit both {from} and {to}"))
    });
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let columns = columns.collect::<Result<_>>()?;
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

fn convert_column(column: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let divide = |value: i64, by: i64| (value % by == 0).then_some(value / by);
    let converted = match (column.data_type(), to) {
        (from, to) if from == to => return Some(column.clone()),
        (Timestamp(Second, _), Timestamp(Millisecond, _)) => {
            map::<Int64Type, Int64Type>(column, |seconds| seconds.checked_mul(1000))?
        }
        (Timestamp(Millisecond, _), Timestamp(Second, _)) => {
            map::<Int64Type, Int64Type>(column, |millis| divide(millis, 1000))?
        }
        (Time32(Second), _) => {
            map::<Int32Type, Int32Type>(column, |seconds| seconds.checked_mul(1000))?
        }
        (Time32(_), _) => {
            map::<Int32Type, Int32Type>(column, |ms| divide(ms.into(), 1000)?.try_into().ok())?
        }
        (Date64, _) => {
            map::<Int64Type, Int32Type>(column, |ms| divide(ms, MILLIS_PER_DAY)?.try_into().ok())?
        }
        _ => column.clone(),
    };
    relabel(&converted, to.clone())
}

/// Applies `op` to the integers under a column's values, unless it fails on one that is not null.
fn map<I: ArrowPrimitiveType, O: ArrowPrimitiveType>(
    column: &ArrayRef,
    op: impl Fn(I::Native) -> Option<O::Native>,
) -> Option<ArrayRef> {
    let integers = relabel(column, I::DATA_TYPE)?;
    let mapped: PrimitiveArray<O> =
        integers.as_primitive::<I>().try_unary(|value| op(value).ok_or(())).ok()?;
    Some(Arc::new(mapped))
}

fn relabel(column: &ArrayRef, data_type: DataType) -> Option<ArrayRef> {
    column.to_data().into_builder().data_type(data_type).build().ok().map(make_array)
}

fn with_types(schema: &Schema, type_of: impl Fn(usize, &DataType) -> DataType) -> SchemaRef {
    let fields = schema.fields().iter().enumerate();
    let fields =
        fields.map(|(idx, f)| f.as_ref().clone().with_data_type(type_of(idx, f.data_type())));
    Arc::new(Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone()))
}

/// The Arrow schema that the writer left in the file.
pub fn arrow_copy(file: &FileMetaData) -> Option<Schema> {
    let pair = file.key_value_metadata()?.iter().find(|pair| pair.key == ARROW_SCHEMA_META_KEY)?;
    try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?).ok()
}
