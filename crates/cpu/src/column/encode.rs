//! Chooses a column's tree from a sample of its chunks, and builds it.
//!
//! Integers take up to three transforms, always in this order, and end bit-packed:
//!
//! ```text
//! dict ─ runend ─ delta ─ for ─ patched ─ bitpacked
//! ```
//!
//! Floats become integers first. The order keeps trees shallow, and of the shapes that a GPU decodes
//! in one pass. Nothing here depends on the CPU or on chance, so the same rows give the same bytes.
//!
//! Every value is held as an `i64`, [widened](Type::widen) as its type says. Differences wrap, so
//! it does no harm that the upper half of `u64` then sorts first.

mod dictionary;
mod floats;
mod integers;
mod packing;
mod text;
mod window;

use std::borrow::Cow;

use bytemuck::cast_slice;
use warpfuse_plan::{
    Error, Result,
    column::{Column, Tree, Type},
};

use self::integers::Scheme;
use super::word::{CHUNK, Word};
use crate::bits::with_bits;
use crate::simd::vectorised;

type Encoded = Tree<Vec<u8>>;

/// Encodes little-endian values of type `ty`. Rows whose bit in `validity` is zero are null.
///
/// # Errors
/// If `values` ends inside a value, or `validity` does not have a bit for each row.
pub fn encode(ty: Type, values: &[u8], validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    if !values.len().is_multiple_of(ty.size()) {
        let len = values.len();
        return Err(Error::InvalidArgument(format!("{len} bytes are not whole values of {ty}")));
    }
    let mut values = widen(ty, values);
    let validity = validity.map(|bitmap| rows_of(bitmap, values.len())).transpose()?;
    if let Some(validity) = &validity {
        fill_nulls(&mut values, validity);
    }
    let tree = match ty.is_float() {
        true => floats::encode(ty, &values)?,
        false => integers::encode(ty, &values, Scheme::Dict)?,
    };
    let tree = if tree.buffer_bytes() < tree.decoded_bytes() { tree } else { load(ty, &values)? };
    with_validity(tree.into(), validity)
}

/// Encodes the first `len` bits of a bitmap as booleans.
///
/// # Errors
/// If a bitmap does not have a bit for each row.
pub fn encode_booleans(
    len: usize,
    values: &[u8],
    validity: Option<&[u8]>,
) -> Result<Column<Vec<u8>>> {
    let mut values = rows_of(values, len)?;
    let validity = validity.map(|bitmap| rows_of(bitmap, len)).transpose()?;
    if let Some(validity) = &validity {
        values.iter_mut().zip(validity).for_each(|(values, valid)| *values &= valid);
    }
    with_validity(Column::booleans(len as u64, encode_bitmap(&values)?)?, validity)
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
    with_nulls(text::encode(rows)?, validity)
}

/// Encodes the offsets of pieces that have these lengths.
///
/// # Errors
/// If their total is more than a tree can count.
pub fn encode_offsets(lengths: &[u32]) -> Result<Encoded> {
    text::offsets(lengths)
}

/// The column with its nulls encoded, if it has any.
///
/// # Errors
/// If `validity` does not have a bit for each row.
pub fn with_nulls(column: Column<Vec<u8>>, validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    let validity = validity.map(|bitmap| rows_of(bitmap, column.len() as usize)).transpose()?;
    with_validity(column, validity)
}

fn with_validity(column: Column<Vec<u8>>, validity: Option<Vec<u8>>) -> Result<Column<Vec<u8>>> {
    match validity.filter(|bitmap| bitmap.iter().any(|&byte| byte != u8::MAX)) {
        Some(bitmap) => column.with_validity(encode_bitmap(&bitmap)?),
        None => Ok(column),
    }
}

fn encode_bitmap(bitmap: &[u8]) -> Result<Encoded> {
    integers::encode(Type::U8, &widen(Type::U8, bitmap), Scheme::RunEnd)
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

/// Gives each null the value before it, which costs least under every scheme.
fn fill_nulls(values: &mut [i64], validity: &[u8]) {
    let first_valid = (0..values.len()).find(|row| validity[row / 8] >> (row % 8) & 1 == 1);
    let mut previous = first_valid.map_or(0, |row| values[row]);
    for (values, &valid) in values.chunks_mut(8).zip(validity) {
        if valid != u8::MAX {
            for (bit, value) in values.iter_mut().enumerate() {
                previous = if valid >> bit & 1 == 1 { *value } else { previous };
                *value = previous;
            }
        }
        previous = values[values.len() - 1];
    }
}

fn widen(ty: Type, bytes: &[u8]) -> Vec<i64> {
    let sign = i64::from(ty.is_signed()) << (ty.bits() - 1);
    with_bits!(ty, W => {
        let words = bytes.as_chunks().0.iter().map(|&bytes| W::from_le_bytes(bytes));
        words.map(|word| (word.to_u64() as i64 ^ sign).wrapping_sub(sign)).collect()
    })
}

/// Cuts values to the size of `ty`, and widens them again as signed.
fn wrap(ty: Type, values: &mut [i64]) {
    let (mask, sign) = (ty.mask() as i64, 1 << (ty.bits() - 1));
    vectorised!(_ => for value in values {
        *value = (*value & mask ^ sign).wrapping_sub(sign);
    });
}

fn load(ty: Type, values: &[i64]) -> Result<Encoded> {
    let bytes = with_bits!(ty, W => {
        let words = values.iter().map(|&value| W::truncate(value as u64).to_le_bytes());
        words.collect::<Vec<_>>().into_flattened()
    });
    Tree::load(ty, values.len() as u64, bytes)
}

/// The narrowest unsigned type that holds `max`.
fn type_holding(max: u64) -> Type {
    [Type::U8, Type::U16, Type::U32].into_iter().find(|ty| max <= ty.mask()).unwrap_or(Type::U64)
}

/// Whole chunks from evenly spaced places: one in 16, but at least 4 and at most 16.
fn sample(values: &[i64]) -> Cow<'_, [i64]> {
    let chunks = values.as_chunks::<CHUNK>().0;
    let n_taken = (chunks.len() / 16).clamp(4, 16);
    if chunks.len() <= n_taken {
        return values.into();
    }
    let taken = (0..n_taken).map(|i| &chunks[(2 * i + 1) * chunks.len() / (2 * n_taken)][..]);
    taken.collect::<Vec<_>>().concat().into()
}
