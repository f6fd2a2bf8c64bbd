//! From an Arrow array to a column.

use arrow_array::{Array, ArrayRef, OffsetSizeTrait, cast::AsArray, new_null_array, types::*};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::DataType;
use bytemuck::cast_slice;
use warpfuse_cpu::column::{self as cpu, derive};
use warpfuse_plan::column::{Kind, MAX_DEPTH};

use super::kind_for;
use crate::Result;
use crate::column::{Column, Type};

/// The rows of a view array can share their strings, and trees would hold a copy for each. An array
/// whose rows add up to this many more bytes than its buffers have is not encoded.
const MAX_SHARED_BYTES: usize = 1 << 30;

type Encoded = Result<Option<Column<Vec<u8>>>>;

/// Encodes an Arrow array on one CPU thread, or gives `None` if no trees can hold it.
///
/// Trees hold integers, floats, booleans, dates, times, timestamps, durations, intervals of up to
/// 64 bits, decimals whose values fit 128 bits, and text or bytes in any layout, dictionaries of
/// them included. They also hold lists, maps and structs of all these. A column does not record
/// which of them it was, so keep the array's type for [`to_arrow`](super::to_arrow).
///
/// # Errors
/// If the encoded values would take over 512 GiB.
pub fn from_arrow(array: &dyn Array) -> Result<Option<Column<Vec<u8>>>> {
    encode(array, 1)
}

fn encode(array: &dyn Array, depth: usize) -> Encoded {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    let validity = nulls.map(|nulls| nulls.inner().sliced());
    let (validity, len) = (validity.as_deref(), array.len());
    let nested = match (kind_for(array.data_type()), array.data_type()) {
        (Some(Kind::Numbers(ty)), _) => return numbers(array, ty, validity),
        (Some(Kind::Booleans), _) => {
            return Ok(Some(cpu::encode_booleans(
                len,
                &array.as_boolean().values().sliced(),
                validity,
            )?));
        }
        (Some(_), _) => return text(array, validity),
        (None, DataType::Dictionary(_, values)) if kind_for(values) == Some(Kind::Text) => {
            return dictionary(array);
        }
        _ if depth == MAX_DEPTH => None,
        (None, DataType::List(_)) => {
            let lists = array.as_list::<i32>();
            list(lists.offsets(), lists.values(), depth)?
        }
        (None, DataType::LargeList(_)) => {
            let lists = array.as_list::<i64>();
            list(lists.offsets(), lists.values(), depth)?
        }
        (None, DataType::Map(..)) => {
            list(array.as_map().offsets(), array.as_map().entries(), depth)?
        }
        (None, &DataType::FixedSizeList(_, size)) => {
            let offsets = OffsetBuffer::<i64>::from_repeated_length(size as usize, len);
            list(&offsets, array.as_fixed_size_list().values(), depth)?
        }
        (None, DataType::Struct(_)) => {
            let fields = array.as_struct().columns().iter().map(|field| encode(field, depth + 1));
            let fields = fields.collect::<Result<Option<_>>>()?;
            fields.map(|fields| Column::structure(len as u64, fields)).transpose()?
        }
        (None, _) => None,
    };
    Ok(nested.map(|column| cpu::with_nulls(column, validity)).transpose()?)
}

fn numbers(array: &dyn Array, ty: Type, validity: Option<&[u8]>) -> Encoded {
    if !matches!(array.data_type(), DataType::Decimal128(..) | DataType::Decimal256(..)) {
        return Ok(Some(cpu::encode(ty, &fixed_width_values(array), validity)?));
    }
    let Some(values) = wide_decimals(array) else { return Ok(None) };
    if values.iter().any(|&value| i64::try_from(value).is_err()) {
        return Ok(cpu::encode_wide(&values, validity)?);
    }
    let narrow: Vec<i64> = values.iter().map(|&value| value as i64).collect();
    Ok(Some(cpu::encode(ty, cast_slice(&narrow), validity)?))
}

/// The bytes of the rows of a primitive array.
pub(super) fn fixed_width_values(array: &dyn Array) -> Buffer {
    let (data, width) = (array.to_data(), array.data_type().primitive_width().unwrap_or(0));
    data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width)
}

/// Decimals of 128 or 256 bits with 0 for each null, unless one does not fit an `i128`. A query
/// turns a literal that is too large into `±i128::MAX`, so a decimal of 256 bits must lie strictly
/// between those two.
pub(super) fn wide_decimals(array: &dyn Array) -> Option<arrow_buffer::ScalarBuffer<i128>> {
    match array.as_primitive_opt::<Decimal128Type>() {
        Some(decimals) if decimals.null_count() == 0 => Some(decimals.values().clone()),
        Some(decimals) => Some(decimals.iter().map(Option::unwrap_or_default).collect()),
        None => {
            let decimals = array.as_primitive::<Decimal256Type>().iter();
            let fits = |value: &i128| value.unsigned_abs() < i128::MAX.cast_unsigned();
            decimals.map(|value| value.unwrap_or_default().to_i128().filter(fits)).collect()
        }
    }
}

fn text(array: &dyn Array, validity: Option<&[u8]>) -> Encoded {
    let rows = strings(array);
    let (total, longest) = rows.iter().fold((0usize, 0), |(total, longest), row| {
        (total.saturating_add(row.len()), row.len().max(longest))
    });
    let hidden = total.saturating_sub(array.get_buffer_memory_size());
    let fits = hidden <= MAX_SHARED_BYTES && u32::try_from(longest).is_ok();
    Ok(fits.then(|| cpu::encode_text(&rows, validity)).transpose()?)
}

/// The rows of text or bytes. A null is empty, unless every row must have one size.
pub(super) fn strings(array: &dyn Array) -> Vec<&[u8]> {
    fn all<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        rows: impl Iterator<Item = Option<&'a T>>,
    ) -> Vec<&'a [u8]> {
        rows.map(|row| row.map_or(&[][..], AsRef::as_ref)).collect()
    }
    match array.data_type() {
        DataType::Utf8 => all(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => all(array.as_string::<i64>().iter()),
        DataType::Utf8View => all(array.as_string_view().iter()),
        DataType::Binary => all(array.as_binary::<i32>().iter()),
        DataType::LargeBinary => all(array.as_binary::<i64>().iter()),
        DataType::BinaryView => all(array.as_binary_view().iter()),
        _ => (0..array.len()).map(|row| array.as_fixed_size_binary().value(row)).collect(),
    }
}

/// Keeps the keys and the order of the values.
fn dictionary(array: &dyn Array) -> Encoded {
    let dictionary = array.as_any_dictionary();
    let values = not_empty(dictionary.values());
    let Some((keys, values)) = from_arrow(dictionary.keys())?.zip(from_arrow(&values)?) else {
        return Ok(None);
    };
    // If the dictionary's values repeat, the encoder has given them a dictionary of their own. That
    // is made plain text here, so that the values come back in their original order.
    let values = match values.content() {
        crate::column::Content::Keyed { .. } => {
            let [offsets, bytes] = warpfuse_plan::column::strings::text_trees(&values, Type::I64)?;
            let flat = Column::text(offsets, bytes)?;
            values.validity().cloned().map_or(Ok(flat.clone()), |it| flat.with_validity(it))?
        }
        _ => values,
    };
    Ok(derive::look_up(&keys, &values)?)
}

/// The values of a dictionary, or one null if there are none, so that every key names something.
pub(crate) fn not_empty(values: &ArrayRef) -> ArrayRef {
    if values.is_empty() { new_null_array(values.data_type(), 1) } else { values.clone() }
}

fn list<O: OffsetSizeTrait>(offsets: &OffsetBuffer<O>, items: &dyn Array, depth: usize) -> Encoded {
    let lengths = offsets.lengths().map(|length| u32::try_from(length).ok());
    let (first, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    let Some(lengths) = lengths.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let Some(items) = encode(&items.slice(first, end - first), depth + 1)? else { return Ok(None) };
    Ok(Some(Column::list(cpu::encode_offsets(&lengths)?, items)?))
}
