//! Arrow arrays to columns, and back.

use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytemuck::cast_slice;
use warpfuse_cpu::column as cpu;
use warpfuse_plan::column::Kind;

use super::{Column, Type};
use crate::Result;
use crate::error::invalid;

/// Encodes an Arrow array on one CPU thread, or gives `None` if no tree can hold it.
///
/// Trees hold integers, floats, booleans, dates, times, timestamps, durations, intervals of up to
/// 64 bits, and decimals whose values all fit 64 bits. A column does not record which of these it
/// was, so keep the array's type for [`to_arrow`].
///
/// # Errors
/// If the encoded values would take over 512 GiB.
pub fn from_arrow(array: &dyn Array) -> Result<Option<Column<Vec<u8>>>> {
    let data = array.to_data();
    let Some(ty) = kind_for(data.data_type()).map(Kind::ty) else { return Ok(None) };
    let nulls = data.nulls().filter(|nulls| nulls.null_count() > 0);
    let validity = nulls.map(|nulls| nulls.inner().sliced());
    let (validity, len) = (validity.as_deref(), data.len());

    let narrowed = match data.data_type() {
        DataType::Boolean => {
            let values = data.buffers()[0].bit_slice(data.offset(), len);
            return Ok(Some(cpu::encode_booleans(len, &values, validity)?));
        }
        DataType::Decimal128(..) => narrow(&data.buffer(0)[..len], nulls, Some::<i128>),
        DataType::Decimal256(..) => narrow(&data.buffer(0)[..len], nulls, i256::to_i128),
        _ => {
            let values = &data.buffers()[0][data.offset() * ty.size()..][..len * ty.size()];
            return Ok(Some(cpu::encode(ty, values, validity)?));
        }
    };
    Ok(narrowed.map(|values| cpu::encode(ty, cast_slice(&values), validity)).transpose()?)
}

/// Decodes a column into an Arrow array of `data_type`, on one CPU thread.
///
/// # Errors
/// If [`from_arrow`] would not give such a column for that type, or it does not fit in memory.
pub fn to_arrow(column: &Column<impl AsRef<[u8]>>, data_type: &DataType) -> Result<ArrayRef> {
    check_type(column, data_type)?;
    let buffers = column.trees().map(|tree| Ok(Buffer::from_vec(cpu::decode_bytes(tree)?)));
    assemble(column, data_type, buffers.collect::<Result<_>>()?)
}

/// Checks that `column` is how an array of `data_type` is held.
pub(crate) fn check_type<B>(column: &Column<B>, data_type: &DataType) -> Result<()> {
    let found = Kind::of(column);
    if kind_for(data_type) != Some(found) {
        return Err(invalid(format!("a column of {found} cannot be read as {data_type}")));
    }
    Ok(())
}

/// Makes an array from a column that passed [`check_type`], and the rows of each of its trees.
pub(super) fn assemble<B>(
    column: &Column<B>,
    data_type: &DataType,
    mut buffers: Vec<Buffer>,
) -> Result<ArrayRef> {
    let validity = column.validity().and_then(|_| buffers.pop());
    match data_type {
        DataType::Decimal128(..) => buffers[0] = widen(&buffers[0], i128::from),
        DataType::Decimal256(..) => buffers[0] = widen(&buffers[0], i256::from),
        _ => {}
    }
    let builder = ArrayData::builder(data_type.clone()).len(column.len() as usize);
    let data = builder.align_buffers(true).buffers(buffers).null_bit_buffer(validity).build();
    data.map(make_array).map_err(|error| invalid(error.to_string()))
}

/// The kind of column that holds an array of `data_type`, if any does.
pub(crate) fn kind_for(data_type: &DataType) -> Option<Kind> {
    use DataType::*;
    Some(Kind::Numbers(match data_type {
        Boolean => return Some(Kind::Booleans),
        UInt8 => Type::U8,
        UInt16 => Type::U16,
        UInt32 => Type::U32,
        UInt64 => Type::U64,
        Float16 => Type::F16,
        Float32 => Type::F32,
        Float64 => Type::F64,
        Decimal128(..) | Decimal256(..) => Type::I64,
        other => match other.primitive_width()? {
            1 => Type::I8,
            2 => Type::I16,
            4 => Type::I32,
            8 => Type::I64,
            _ => return None,
        },
    }))
}

/// Wide decimals as `i64`, if all that are not null fit.
fn narrow<T: Copy>(
    values: &[T],
    nulls: Option<&NullBuffer>,
    to_i128: impl Fn(T) -> Option<i128>,
) -> Option<Vec<i64>> {
    let narrowed = values.iter().enumerate().map(|(row, &value)| {
        let fitting = to_i128(value).and_then(|value| value.try_into().ok());
        fitting.or_else(|| nulls?.is_null(row).then_some(0))
    });
    narrowed.collect()
}

fn widen<T: ArrowNativeType>(values: &Buffer, from_i64: impl Fn(i64) -> T) -> Buffer {
    let values = values.as_chunks().0.iter().map(|&bytes| from_i64(i64::from_le_bytes(bytes)));
    Buffer::from_vec(values.collect())
}
