//! Walks Thrift's compact protocol, to find sizes before the `parquet` crate trusts them.
//!
//! That crate reads a field that it knows by its id, whatever type the field claims to have. So
//! such fields must have their [`Shape`] here, or the two would take the same bytes for different
//! things.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};

/// The most structs and lists that may be inside one another.
const MAX_DEPTH: usize = 32;

/// The type that a field must have.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Bool,
    Byte,
    Integer,
    Binary,
    List(&'static Shape),
    /// With the ids and the shapes of its known fields.
    Struct(&'static [(i16, Shape)]),
    Any,
}

/// A reader of Thrift's values.
pub(super) struct Thrift<R> {
    input: R,
    depth: usize,
}

/// The head of a struct's field.
#[derive(Clone, Copy, Default)]
pub(super) struct Field {
    pub(super) id: i16,
    kind: u8,
}

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
const STRUCT: u8 = 12;
const UUID: u8 = 13;

impl<R: Read> Thrift<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, depth: 0 }
    }

    /// The field that follows `previous`, or `None` at the end of its struct.
    pub(super) fn field_after(&mut self, previous: Field) -> Result<Option<Field>> {
        let head = byte(&mut self.input)?;
        let id = match (head & 15, head >> 4) {
            (0, _) => return Ok(None),
            (_, 0) => self.integer()? as i16,
            (_, step) => previous.id.wrapping_add(step.into()),
        };
        Ok(Some(Field { id, kind: head & 15 }))
    }

    /// Reads the value of a field, which has its shape in `known` if it is there. Gives the number
    /// that it is, or the length of its bytes or its list.
    pub(super) fn value(&mut self, field: Field, known: &[(i16, Shape)]) -> Result<i64> {
        let shape = known.iter().find(|(id, _)| *id == field.id).map_or(Shape::Any, |it| it.1);
        match (field.kind, shape) {
            // The field's head was its value too.
            (TRUE | FALSE, Shape::Bool | Shape::Any) => Ok(0),
            (kind, shape) => self.item(kind, shape),
        }
    }

    /// Reads a struct, and gives the [`value`](Self::value) of each field whose id is below `N`, at
    /// that index. A field that is absent gives 0.
    pub(super) fn record<const N: usize>(&mut self, known: &[(i16, Shape)]) -> Result<[i64; N]> {
        let (mut values, mut field) = ([0; N], Field::default());
        while let Some(next) = self.field_after(field)? {
            let value = self.value(next, known)?;
            if let Some(place) = values.get_mut(next.id as usize) {
                *place = value;
            }
            field = next;
        }
        Ok(values)
    }

    /// The length of a field's list of structs, each of which must then be read.
    pub(super) fn records(&mut self, field: Field) -> Result<u64> {
        let (len, kind) = self.list_head()?;
        ensure!(field.kind == LIST && (kind == STRUCT || len == 0), "a field has the wrong type");
        Ok(len)
    }

    fn item(&mut self, kind: u8, shape: Shape) -> Result<i64> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "its fields are over {MAX_DEPTH} deep");
        let value = match (kind, shape) {
            (TRUE | FALSE, Shape::Any) | (BYTE, Shape::Byte | Shape::Any) => self.skip(1)?,
            (I16..=I64, Shape::Integer | Shape::Any) => self.integer()?,
            (DOUBLE, Shape::Any) => self.skip(8)?,
            (UUID, Shape::Any) => self.skip(16)?,
            (BINARY, Shape::Binary | Shape::Any) => {
                varint(&mut self.input).and_then(|len| self.skip(len))?
            }
            (LIST | SET, Shape::List(&items) | items @ Shape::Any) => {
                let (len, kind) = self.list_head()?;
                (0..len).try_for_each(|_| self.item(kind, items).map(drop))?;
                len as i64
            }
            (MAP, Shape::Any) => {
                let len = varint(&mut self.input)?;
                let kinds = if len > 0 { byte(&mut self.input)? } else { 0 };
                for kind in (0..len).flat_map(|_| [kinds >> 4, kinds & 15]) {
                    self.item(kind, Shape::Any)?;
                }
                len as i64
            }
            (STRUCT, Shape::Struct(known)) => self.record(known).map(|[]| 0)?,
            (STRUCT, Shape::Any) => self.record(&[]).map(|[]| 0)?,
            _ => bail!("a field has the wrong type"),
        };
        self.depth -= 1;
        Ok(value)
    }

    /// The length of a list, and the type of its items.
    fn list_head(&mut self) -> Result<(u64, u8)> {
        let head = byte(&mut self.input)?;
        let len = if head >> 4 == 15 { varint(&mut self.input)? } else { (head >> 4).into() };
        Ok((len, head & 15))
    }

    fn integer(&mut self) -> Result<i64> {
        varint(&mut self.input).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn skip(&mut self, len: u64) -> Result<i64> {
        let n_skipped = io::copy(&mut self.input.by_ref().take(len), &mut io::sink())?;
        ensure!(n_skipped == len, "it is cut short");
        Ok(len as i64)
    }
}

/// A number that has seven bits in each byte, the lowest first.
pub(super) fn varint(input: &mut impl Read) -> Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(input)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    bail!("a number has over 64 bits")
}

fn byte(input: &mut impl Read) -> Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).ok().context("it is cut short")?;
    Ok(byte[0])
}
