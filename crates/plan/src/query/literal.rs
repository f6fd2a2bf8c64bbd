//! The columns and constants of a query as a caller writes them, before a schema gives them
//! meaning.

use half::f16;

use super::Scalar;
use crate::{Result, error::invalid};

/// How a query names a column.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::From)]
pub enum ColumnId {
    /// Its position in a row group or a schema, from 0.
    #[from]
    Position(usize),
    /// Its name, which only a table has.
    #[from(&str, &String, String)]
    Name(String),
}

/// What a column is compared with. In a table, the column's type says what it means. Bare columns
/// have no such type, so numbers take only numbers, which are compared exactly, and text
/// takes only text or bytes.
#[derive(Clone, Debug, PartialEq, derive_more::From)]
#[non_exhaustive]
pub enum Literal {
    /// An integer, or a boolean as 0 or 1. For a date or a time it is in the column's unit. A
    /// column of decimals refuses it wherever the number and the stored integer would differ.
    #[from(bool, u8, u16, u32, u64, i8, i16, i32, i64, i128)]
    Int(i128),
    /// An `f32`. For a column of decimals it is the shortest decimal that rounds to it.
    #[from(f16, f32)]
    Single(f32),
    /// An `f64`, likewise. For a column of narrower floats it is first rounded to `f32`.
    #[from]
    Double(f64),
    /// A value as the command line takes it, such as `0.05`, `true` or `2013-01-31 17:30`. For a
    /// column of text it is that text.
    #[from(&str, &String, String)]
    Text(String),
    /// A string that need not be UTF-8.
    #[from(&[u8], Vec<u8>)]
    Bytes(Vec<u8>),
    /// A number as the column stores it, whatever its type: 5 for a decimal of 0.05.
    Stored(Scalar),
}

impl ColumnId {
    /// Its position.
    ///
    /// # Errors
    /// If it is a name, which means nothing without a table.
    pub fn position(&self) -> Result<usize> {
        match self {
            Self::Position(idx) => Ok(*idx),
            Self::Name(name) => Err(invalid!("only a table's columns have names such as {name:?}")),
        }
    }
}

impl Literal {
    /// Its exact value.
    ///
    /// # Errors
    /// If it is text, which has no value without a column's type.
    pub fn number(&self) -> Result<Scalar> {
        match *self {
            Self::Int(whole) => Ok(whole.into()),
            Self::Single(float) => Ok(float.into()),
            Self::Double(float) => Ok(float.into()),
            Self::Stored(number) => Ok(number),
            Self::Text(ref text) => {
                Err(invalid!("only a table's columns take text such as {text:?}"))
            }
            Self::Bytes(_) => Err(invalid!("a column of numbers cannot be compared with bytes")),
        }
    }

    /// Its bytes.
    ///
    /// # Errors
    /// If it is a number.
    pub fn text(&self) -> Result<&[u8]> {
        match self {
            Self::Text(text) => Ok(text.as_bytes()),
            Self::Bytes(bytes) => Ok(bytes),
            Self::Int(_) | Self::Single(_) | Self::Double(_) | Self::Stored(_) => {
                Err(invalid!("a column of text cannot be compared with a number"))
            }
        }
    }
}

impl From<Scalar> for Literal {
    fn from(number: Scalar) -> Self {
        match number {
            Scalar::Int(whole) => Self::Int(whole),
            Scalar::Float(float) => Self::Double(float),
        }
    }
}
