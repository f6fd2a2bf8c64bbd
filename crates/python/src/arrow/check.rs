//! Checks the arrays of another library, which the C interface takes on trust. A bad offset or bad
//! text would otherwise be read out of bounds, or be stored in a file that no reader accepts.
//!
//! Arrow's own full check reads all the text and list items that a slice was cut from, which is
//! quadratic for a long table in small batches. This one reads only what the rows refer to.

use std::ops::Range;

use arrow_array::{ArrayRef, OffsetSizeTrait, UnionArray, make_array};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

type Result<T> = std::result::Result<T, ArrowError>;

/// The array of `data`, if it is valid.
pub fn checked(data: ArrayData) -> Result<ArrayRef> {
    data.validate()?;
    // This moves the offsets of structs, unions and lists of a fixed size into their children.
    let array = make_array(data);
    check_values(&array.to_data())?;
    Ok(array)
}

fn check_values(data: &ArrayData) -> Result<()> {
    let check_items = |items: Range<usize>| {
        check_values(&make_array(data.child_data()[0].slice(items.start, items.len())).to_data())
    };
    data.validate_nulls()?;
    match data.data_type() {
        DataType::Utf8 => return check_text::<i32>(data),
        DataType::LargeUtf8 => return check_text::<i64>(data),
        DataType::List(_) | DataType::Map(..) => return check_items(span(offsets::<i32>(data)?)),
        DataType::LargeList(_) => return check_items(span(offsets::<i64>(data)?)),
        DataType::Union(..) => {
            let (fields, ids, offsets, children) = UnionArray::from(data.clone()).into_parts();
            UnionArray::try_new(fields, ids, offsets, children)?;
        }
        _ => data.validate_values()?,
    }
    data.child_data().iter().try_for_each(check_values)
}

fn check_text<O: OffsetSizeTrait>(data: &ArrayData) -> Result<()> {
    let offsets = offsets::<O>(data)?;
    let bytes = span(offsets);
    let text = str::from_utf8(&data.buffers()[1][bytes.clone()]);
    let is_cut_well =
        |text: &str| offsets.iter().all(|at| text.is_char_boundary(at.as_usize() - bytes.start));
    match text.is_ok_and(is_cut_well) {
        true => Ok(()),
        false => Err(ArrowError::InvalidArgumentError("its text is not UTF-8".into())),
    }
}

/// The offsets of the rows. The first and the last are known to be in bounds.
fn offsets<O: OffsetSizeTrait>(data: &ArrayData) -> Result<&[O]> {
    let offsets = if data.is_empty() { &[] } else { &data.buffer::<O>(0)[..=data.len()] };
    match offsets.is_sorted() {
        true => Ok(offsets),
        false => Err(ArrowError::InvalidArgumentError("its offsets are out of order".into())),
    }
}

fn span<O: OffsetSizeTrait>(offsets: &[O]) -> Range<usize> {
    let place = |offset: Option<&O>| offset.map_or(0, |it| it.as_usize());
    place(offsets.first())..place(offsets.last())
}
