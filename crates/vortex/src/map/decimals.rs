//! Decimals that may not fit 64 bits. Those that do not are held as two signed halves.

use vortex_array::arrays::dict::DictArraySlotsExt;
use vortex_array::arrays::{DecimalArray, Dict};
use vortex_array::dtype::{BigCast, DType, DecimalType, NativeDecimalType, i256};
use vortex_array::{ArrayRef, ArrayView, IntoArray};
use vortex_decimal_byte_parts::{DecimalByteParts, DecimalBytePartsArraySlotsExt};
use warpfuse::column::{Column, Type};

use super::offsets::positions;
use super::{Attempt, Host, Mapper, Rows, Stop, cast, load, look_up, unwrapped};

/// Decimals of up to this many digits fit two halves.
const MAX_WIDE_DIGITS: u8 = 38;

impl Mapper {
    pub(super) fn decimals(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        let array = &unwrapped(array);
        if let Some(column) = self.attempt(|mapper| mapper.encoded_decimals(array))? {
            return Ok(column);
        }
        self.leave_to_vortex(array);
        let decimals = array.clone().execute::<DecimalArray>(&mut self.context)?;
        match decimals.values_type() {
            DecimalType::I128 => self.halves::<i128>(&decimals),
            DecimalType::I256 => self.halves::<i256>(&decimals),
            _ => Ok(self.load(decimals.into_array())?.into()),
        }
    }

    fn encoded_decimals(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        if let Some(dict) = array.as_opt::<Dict>() {
            look_up(self.numbers(dict.codes())?, &self.decimals(dict.values())?)
        } else if let Some(parts) = array.as_opt::<DecimalByteParts>()
            && parts.lower_parts().len() == 1
            && matches!(array.dtype(), DType::Decimal(it, _) if it.precision() <= MAX_WIDE_DIGITS)
        {
            self.two_parts(parts)
        } else {
            Ok(self.numbers(array)?.into())
        }
    }

    /// Vortex's low half is unsigned and ours is signed, so the high half gains 1 wherever the low
    /// one's top bit is set.
    fn two_parts(&mut self, array: ArrayView<'_, DecimalByteParts>) -> Attempt<Rows> {
        let low = self.numbers(&array.lower_parts()[0])?;
        let carries = Vec::from_iter(positions(low.clone())?.iter().map(|low| (low >> 63) as u8));
        let high = cast(self.numbers(array.msp())?, Type::I64)?;
        let high = Host::weighted(load(carries)?, high, [1, 1])?;
        Ok(Column::wide(cast(low, Type::I64)?, high)?)
    }

    /// Loads the halves of decoded decimals, if all that are not null fit them.
    fn halves<T: NativeDecimalType>(&mut self, decimals: &DecimalArray) -> Attempt<Rows> {
        let valid =
            decimals.as_ref().validity()?.execute_mask(decimals.len(), &mut self.context)?;
        let values = decimals.buffer::<T>();
        let halves = values.iter().enumerate().map(|(row, &value)| {
            let value = if valid.value(row) { <i128 as BigCast>::from(value)? } else { 0 };
            let low = value as i64;
            Some((low, (value.checked_sub(low.into())? >> 64) as i64))
        });
        let (low, high) = halves.collect::<Option<(Vec<_>, Vec<_>)>>().ok_or(Stop::Unmapped)?;
        Ok(Column::wide(load(low)?, load(high)?)?)
    }
}
