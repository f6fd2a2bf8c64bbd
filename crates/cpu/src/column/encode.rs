//! Encodes columns by their recipes, which [`warpfuse_plan::column::encode`] describes. A GPU's
//! kernels write the same frames.

pub(super) mod chunk;
mod dictionary;
mod packing;
pub(super) mod stream;
mod text;
pub(super) mod window;

use bytemuck::cast_slice;
use warpfuse_plan::{
    Error, Result,
    column::encode::{Recipe, steps_of},
    column::{Column, Tree, Type},
};

use self::chunk::Rows;
use super::choose::Sample;
use crate::in_default_float_mode;

type Encoded = Tree<Vec<u8>>;

/// A column of numbers or booleans in host memory.
#[derive(Debug)]
pub struct Plain<'a> {
    ty: Option<Type>,
    len: usize,
    /// Little-endian numbers, or a bitmap of booleans that has zeros for nulls and ones after the
    /// last row.
    values: std::borrow::Cow<'a, [u8]>,
    /// The validity bitmap, with ones after the last row. It is `None` if there are no nulls.
    validity: Option<Vec<u8>>,
}

impl<'a> Plain<'a> {
    /// Little-endian values of type `ty`. Rows whose bit in `validity` is zero are null.
    ///
    /// # Errors
    /// If `values` ends inside a value, or `validity` does not have a bit for each row.
    pub fn numbers(ty: Type, values: &'a [u8], validity: Option<&[u8]>) -> Result<Self> {
        if !values.len().is_multiple_of(ty.size()) {
            let len = values.len();
            return Err(Error::InvalidArgument(format!(
                "{len} bytes are not whole values of {ty}"
            )));
        }
        let len = values.len() / ty.size();
        Ok(Self { ty: Some(ty), len, values: values.into(), validity: nulls_of(validity, len)? })
    }

    /// The first `len` bits of a bitmap.
    ///
    /// # Errors
    /// If a bitmap does not have a bit for each row.
    pub fn booleans(len: usize, values: &[u8], validity: Option<&[u8]>) -> Result<Self> {
        let (mut values, validity) = (rows_of(values, len)?, nulls_of(validity, len)?);
        values
            .iter_mut()
            .zip(validity.iter().flatten())
            .for_each(|(values, valid)| *values &= valid);
        Ok(Self { ty: None, len, values: values.into(), validity })
    }

    /// What its recipe is chosen from.
    pub fn sample(&self) -> Sample {
        Sample::of(self.ty, self.len, &self.values, self.validity.as_deref())
    }

    /// Encodes it by the recipe that suits it best.
    ///
    /// # Errors
    /// If it would pack into over 512 GiB.
    pub fn encode(&self) -> Result<Column<Vec<u8>>> {
        self.encode_by(&self.sample().recipe())
    }

    /// Encodes it by any recipe for its kind.
    ///
    /// # Errors
    /// If the recipe is for another kind, or the column would pack into over 512 GiB.
    pub fn encode_by(&self, recipe: &Recipe) -> Result<Column<Vec<u8>>> {
        recipe.check_takes(self.ty)?;
        let ([of_values, of_validity], validity) = (steps_of(recipe), self.validity.as_deref());
        let bitmap = |values| Rows { ty: Type::U8, values, validity: None };
        let column = match self.ty {
            Some(ty) => {
                let rows = Rows { ty, values: &self.values, validity };
                in_default_float_mode(|| stream::encode(of_values, rows))?.into()
            }
            None => {
                Column::booleans(self.len as u64, stream::encode(of_values, bitmap(&self.values))?)?
            }
        };
        match validity {
            Some(validity) => column.with_validity(stream::encode(of_validity, bitmap(validity))?),
            None => Ok(column),
        }
    }
}

/// [Encodes](Plain::encode) [numbers](Plain::numbers).
pub fn encode(ty: Type, values: &[u8], validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    Plain::numbers(ty, values, validity)?.encode()
}

/// [Encodes](Plain::encode) [booleans](Plain::booleans).
pub fn encode_booleans(
    len: usize,
    values: &[u8],
    validity: Option<&[u8]>,
) -> Result<Column<Vec<u8>>> {
    Plain::booleans(len, values, validity)?.encode()
}

/// Encodes 128-bit integers, or gives `None` if one is within 2⁶³ of the greatest.
///
/// # Errors
/// If `validity` does not have a bit for each row.
pub fn encode_wide(values: &[i128], validity: Option<&[u8]>) -> Result<Option<Column<Vec<u8>>>> {
    let high =
        values.iter().map(|&value| Some((value.checked_sub((value as i64).into())? >> 64) as i64));
    let Some(high) = high.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let low: Vec<i64> = values.iter().map(|&value| value as i64).collect();
    let half = |half: &[i64]| {
        Ok::<_, Error>(encode(Type::I64, cast_slice(half), validity)?.values().clone())
    };
    with_nulls(Column::wide(half(&low)?, half(&high)?)?, validity).map(Some)
}

/// Encodes strings of bytes. A null row should be empty.
///
/// # Errors
/// If a string has 2³² bytes or more, or `validity` does not have a bit for each row.
pub fn encode_text(rows: &[&[u8]], validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    with_nulls(in_default_float_mode(|| text::encode(rows))?, validity)
}

/// Encodes the offsets of pieces that have these lengths.
///
/// # Errors
/// If their total is more than a tree can count.
pub fn encode_offsets(lengths: &[u32]) -> Result<Encoded> {
    in_default_float_mode(|| text::offsets(lengths))
}

/// The column with its nulls encoded, if it has any.
///
/// # Errors
/// If `validity` does not have a bit for each row.
pub fn with_nulls(column: Column<Vec<u8>>, validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    let Some(bitmap) = nulls_of(validity, column.len() as usize)? else { return Ok(column) };
    let bitmap = Plain::booleans(column.len() as usize, &bitmap, None)?.encode()?;
    column.with_validity(bitmap.values().clone())
}

fn nulls_of(validity: Option<&[u8]>, len: usize) -> Result<Option<Vec<u8>>> {
    let validity = validity.map(|bitmap| rows_of(bitmap, len)).transpose()?;
    Ok(validity.filter(|bitmap| bitmap.iter().any(|&byte| byte != u8::MAX)))
}

/// The bytes of a bitmap that hold `len` rows, with ones after the last.
fn rows_of(bitmap: &[u8], len: usize) -> Result<Vec<u8>> {
    let too_short = || format!("a bitmap of {} bytes does not have {len} rows", bitmap.len());
    let bytes = bitmap.get(..len.div_ceil(8));
    let mut bytes = bytes.ok_or_else(|| Error::InvalidArgument(too_short()))?.to_vec();
    if let (Some(last), n_used @ 1..) = (bytes.last_mut(), len % 8) {
        *last |= u8::MAX << n_used;
    }
    Ok(bytes)
}
