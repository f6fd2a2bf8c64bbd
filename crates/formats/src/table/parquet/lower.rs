//! Gives a leaf's values the physical form that its Parquet type has. A value that does not fit is
//! an error, where the `parquet` crate would cut it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::{cast::AsArray, types::*, *};
use arrow_buffer::i256;
use arrow_schema::{
    DataType::{self, *},
    TimeUnit::{Millisecond, Second},
};
use parquet::{
    basic::{ConvertedType, Type},
    schema::types::ColumnDescriptor,
};

use super::int96;

const MILLIS_PER_DAY: i64 = 86_400_000;

/// The values as an array that the crate writes unchanged. An INT96 becomes its 12 bytes.
pub(super) fn lower(array: ArrayRef, leaf: &ColumnDescriptor) -> Result<ArrayRef> {
    let has_unit =
        leaf.logical_type_ref().is_some() || leaf.converted_type() != ConvertedType::NONE;
    match (array.data_type(), leaf.physical_type()) {
        (&Timestamp(unit, _), Type::INT96) => {
            let times = relabel(&array, &Int64)?;
            let times = times.as_primitive::<Int64Type>().iter();
            fixed(
                try_each(times, |time| int96::to_bytes(time, unit))
                    .context("a time does not fit INT96")?,
                12,
            )
        }
        (Timestamp(Second, _), _) if has_unit => {
            convert_times(&array, &Timestamp(Millisecond, None))
        }
        (Time32(Second), _) if has_unit => convert_times(&array, &Time32(Millisecond)),
        (Date64, Type::INT32) => convert_times(&array, &Date32),
        (Decimal32(..), _) => decimals::<Decimal32Type>(&array, leaf, i256::from),
        (Decimal64(..), _) => decimals::<Decimal64Type>(&array, leaf, i256::from),
        (Decimal128(..), _) => decimals::<Decimal128Type>(&array, leaf, i256::from_i128),
        (Decimal256(..), _) => decimals::<Decimal256Type>(&array, leaf, |units| units),
        (Null, physical) => {
            let data_type = match physical {
                Type::BOOLEAN => Boolean,
                Type::INT32 => Int32,
                Type::INT64 => Int64,
                Type::INT96 => FixedSizeBinary(12),
                Type::FLOAT => Float32,
                Type::DOUBLE => Float64,
                Type::BYTE_ARRAY => Binary,
                Type::FIXED_LEN_BYTE_ARRAY => FixedSizeBinary(leaf.type_length()),
            };
            Ok(new_null_array(&data_type, array.len()))
        }
        _ => Ok(array),
    }
}

/// Changes seconds to milliseconds or back, `Date64` to days, or a zone. Any other array must have
/// the type `to` already.
pub(super) fn convert_times(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let divide = |value: i64, by: i64| (value % by == 0).then_some(value / by);
    let from = array.data_type();
    let converted = match (from, to) {
        _ if from == to => return Ok(array.clone()),
        (Timestamp(Second, _), Timestamp(Millisecond, _)) => {
            map::<Int64Type, Int64Type>(array, |seconds| seconds.checked_mul(1000))
        }
        (Timestamp(Millisecond, _), Timestamp(Second, _)) => {
            map::<Int64Type, Int64Type>(array, |millis| divide(millis, 1000))
        }
        (Time32(Second), Time32(Millisecond)) => {
            map::<Int32Type, Int32Type>(array, |seconds| seconds.checked_mul(1000))
        }
        (Time32(Millisecond), Time32(Second)) => {
            map::<Int32Type, Int32Type>(array, |ms| divide(ms.into(), 1000)?.try_into().ok())
        }
        (Date64, Date32) => {
            map::<Int64Type, Int32Type>(array, |ms| divide(ms, MILLIS_PER_DAY)?.try_into().ok())
        }
        (Timestamp(from_unit, _), Timestamp(unit, _)) if from_unit == unit => Some(array.clone()),
        _ => None,
    };
    relabel(&converted.with_context(|| format!("a value does not fit both {from} and {to}"))?, to)
}

/// Applies `op` to the integers under an array's values, unless it fails on one that is not null.
fn map<I: ArrowPrimitiveType, O: ArrowPrimitiveType>(
    array: &ArrayRef,
    op: impl Fn(I::Native) -> Option<O::Native>,
) -> Option<ArrayRef> {
    let integers = relabel(array, &I::DATA_TYPE).ok()?;
    let mapped: PrimitiveArray<O> =
        integers.as_primitive::<I>().try_unary(|value| op(value).ok_or(())).ok()?;
    Some(Arc::new(mapped))
}

fn relabel(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(data_type.clone()).build()?))
}

/// A decimal is an integer, or bytes in two's complement with the highest first.
fn decimals<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    leaf: &ColumnDescriptor,
    widen: fn(T::Native) -> i256,
) -> Result<ArrayRef> {
    let all = || array.as_primitive::<T>().iter().map(|units| units.map(widen));
    let misfit = || format!("a value has more digits than {} allows", array.data_type());
    Ok(match leaf.physical_type() {
        Type::INT32 => {
            let values = try_each(all(), |units| i32::try_from(units.to_i128()?).ok());
            Arc::new(Int32Array::from(values.with_context(misfit)?))
        }
        Type::INT64 => {
            let values = try_each(all(), |units| i64::try_from(units.to_i128()?).ok());
            Arc::new(Int64Array::from(values.with_context(misfit)?))
        }
        Type::FIXED_LEN_BYTE_ARRAY => {
            let len = leaf.type_length() as usize;
            ensure!(len <= 32, "its decimals have {len} bytes");
            let bytes = |units: i256| {
                (n_bytes(units) <= len).then(|| units.to_be_bytes()[32 - len..].to_vec())
            };
            fixed(try_each(all(), bytes).with_context(misfit)?, leaf.type_length())?
        }
        _ => {
            let bytes = |units: i256| units.to_be_bytes()[32 - n_bytes(units)..].to_vec();
            Arc::new(BinaryArray::from_iter(all().map(|units| units.map(bytes))))
        }
    })
}

/// The fewest bytes that hold a number and its sign.
fn n_bytes(units: i256) -> usize {
    let magnitude =
        if units.is_negative() { units.wrapping_neg().wrapping_sub(i256::ONE) } else { units };
    (256 - magnitude.leading_zeros() as usize) / 8 + 1
}

/// Converts each value that is not null, unless one fails.
fn try_each<T, U>(
    values: impl Iterator<Item = Option<T>>,
    convert: impl Fn(T) -> Option<U>,
) -> Option<Vec<Option<U>>> {
    values.map(|value| value.map_or(Some(None), |value| convert(value).map(Some))).collect()
}

fn fixed(values: Vec<Option<Vec<u8>>>, len: i32) -> Result<ArrayRef> {
    Ok(Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(values.into_iter(), len)?))
}
