//! The nulls and the extremes of an Arrow array, as a file records them.

use arrow_array::{Array, BooleanArray, cast::AsArray, downcast_dictionary_array};
use arrow_schema::{DataType, IntervalUnit};
use warpfuse_plan::column::Kind;
use warpfuse_plan::file::{Extremes, Statistics};

use super::encode::{fixed_width_values, strings, wide_decimals};
use super::kind_for;
use crate::Result;

pub(crate) fn of(array: &dyn Array) -> Result<Statistics> {
    Ok(Statistics { null_count: array.logical_null_count() as u64, extremes: extremes(array)? })
}

fn extremes(array: &dyn Array) -> Result<Option<Extremes>> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        let used = BooleanArray::new(
            downcast_dictionary_array!(
                array => array.occupancy(),
                _ => return Ok(None),
            ),
            None,
        );
        return extremes(&arrow_select::filter::filter(dictionary.values(), &used)?);
    }
    let is_valid = |row: &usize| array.is_valid(*row);
    Ok(match (kind_for(array.data_type()), array.data_type()) {
        (None, _) | (_, DataType::Interval(IntervalUnit::DayTime)) => None,
        (_, DataType::Decimal128(..) | DataType::Decimal256(..)) => {
            let Some(values) = wide_decimals(array) else { return Ok(None) };
            match array.null_count() {
                0 => least_and_greatest(values.iter().copied()),
                _ => least_and_greatest((0..array.len()).filter(is_valid).map(|row| values[row])),
            }
            .map(Extremes::Integers)
        }
        (Some(Kind::Numbers(ty)), _) => {
            let validity = array.nulls().map(|nulls| nulls.inner().sliced());
            warpfuse_cpu::column::extremes(ty, &fixed_width_values(array), validity.as_deref())
        }
        (Some(Kind::Booleans), _) => {
            least_and_greatest(array.as_boolean().iter().flatten().map(i128::from))
                .map(Extremes::Integers)
        }
        (Some(_), _) => {
            let (rows, nulls) = (strings(array), array.nulls());
            let rows = (0..).zip(rows).filter(|(row, _)| nulls.is_none_or(|it| it.is_valid(*row)));
            // The first byte settles most comparisons, and spares them a call.
            let starts = rows
                .map(|(_, text)| (text.first(), &text[..text.len().min(Extremes::MAX_TEXT_LEN)]));
            least_and_greatest(starts)
                .map(|both| Extremes::Text(both.map(|(_, text)| text.to_vec())))
        }
    })
}

fn least_and_greatest<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Option<[T; 2]> {
    let first = values.next()?;
    Some(
        values.fold([first; 2], |[least, greatest], value| [least.min(value), greatest.max(value)]),
    )
}
