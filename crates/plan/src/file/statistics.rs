//! What a directory says of one column of one row group, so that a reader can skip the group.

use super::wire::{Decoder, Encoder};
use super::{FormatError, Result, damaged};
use crate::query::Scalar;

/// What is known of one column of one row group without reading it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The number of nulls.
    pub null_count: u64,
    /// Bounds on the other rows. `None` if there are no such rows, or their type has no order.
    pub extremes: Option<Extremes>,
}

/// The least and the greatest of some values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Extremes {
    /// The stored integers, which for booleans are 0 and 1.
    Integers([i128; 2]),
    /// Floats, among which NaN is the greatest.
    Floats([f64; 2]),
    /// The first [`MAX_TEXT_LEN`](Self::MAX_TEXT_LEN) bytes of each string.
    Text([Vec<u8>; 2]),
}

impl Extremes {
    /// The bytes that are kept of a string.
    pub const MAX_TEXT_LEN: usize = 32;

    /// The extremes `[least, greatest]`, or `None` if one is a float and the other an integer.
    pub fn between(both: [Scalar; 2]) -> Option<Self> {
        match both {
            [Scalar::Int(least), Scalar::Int(greatest)] => Some(Self::Integers([least, greatest])),
            [Scalar::Float(least), Scalar::Float(greatest)] => {
                Some(Self::Floats([least, greatest]))
            }
            _ => None,
        }
    }

    pub(crate) fn numbers(&self) -> Option<[Scalar; 2]> {
        match self {
            Self::Integers(both) => Some(both.map(Scalar::Int)),
            Self::Floats(both) => Some(both.map(Scalar::Float)),
            Self::Text(_) => None,
        }
    }

    fn fields(&self) -> (u64, [Vec<u8>; 2]) {
        let trimmed = |whole: i128| {
            let zigzag = (whole << 1 ^ whole >> 127).cast_unsigned();
            zigzag.to_le_bytes()[..16 - zigzag.leading_zeros() as usize / 8].to_vec()
        };
        match self {
            Self::Integers(both) => (1, both.map(trimmed)),
            Self::Floats(both) => (2, both.map(|float| float.to_le_bytes().to_vec())),
            Self::Text(both) => (3, both.clone()),
        }
    }
}

impl PartialEq for Extremes {
    fn eq(&self, other: &Self) -> bool {
        self.fields() == other.fields()
    }
}

impl Eq for Extremes {}

impl Statistics {
    pub(super) fn encode(&self, out: &mut Encoder) {
        out.number(self.null_count);
        let Some((kind, both)) = self.extremes.as_ref().map(Extremes::fields) else {
            return out.number(0);
        };
        out.number(kind);
        both.iter().for_each(|bytes| out.bytes(bytes));
    }

    pub(super) fn decode(fields: &mut Decoder<'_>) -> Result<Self> {
        let null_count = fields.number()?;
        let kind = fields.number()?;
        let mut both = |most: usize| match [fields.bytes()?, fields.bytes()?] {
            both if both.iter().all(|bytes| bytes.len() <= most) => Ok(both),
            _ => Err(damaged!("a least or greatest value has over {most} bytes")),
        };
        let padded = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u128::from(low));
        let extremes = match kind {
            0 => None,
            1 => Some(Extremes::Integers(
                both(16)?
                    .map(padded)
                    .map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()),
            )),
            2 => Some(Extremes::Floats(both(8)?.map(|bytes| f64::from_bits(padded(bytes) as u64)))),
            3 => Some(Extremes::Text(both(Extremes::MAX_TEXT_LEN)?.map(Vec::from))),
            _ => return Err(FormatError::Unsupported(format!("statistics of kind {kind}"))),
        };
        Ok(Self { null_count, extremes })
    }
}
