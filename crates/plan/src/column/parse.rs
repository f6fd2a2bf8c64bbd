//! Reads the text form of a tree, to look at the plan of a column that one does not have.

use std::{ops::Range, str::FromStr};

use super::{CHUNK_ROWS, Encoding, LINE_BYTES, MAX_DEPTH, MAX_ROWS, Reference, Tree, Type, Widths};
use crate::{Error, Result, error::invalid};

type Node = Tree<Range<u64>>;

#[doc(hidden)]
impl FromStr for Node {
    type Err = Error;

    /// Each buffer is a range from 0, as long as its node can need.
    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text.trim_start() };
        let tree = parser.node(None, 1)?;
        if parser.rest.is_empty() { Ok(tree) } else { Err(parser.expected("the end")) }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

/// What stands in a node's parentheses.
#[derive(Default)]
struct Arguments<'a> {
    scalars: Vec<(&'a str, u64)>,
    children: Vec<Node>,
}

impl<'a> Parser<'a> {
    fn node(&mut self, parent_len: Option<u64>, depth: usize) -> Result<Node> {
        if depth > MAX_DEPTH {
            return Err(invalid!("a tree is at most {MAX_DEPTH} nodes deep"));
        }
        let name = self.word();
        self.expect(':')?;
        let ty: Type = self.word().parse()?;
        let len = match self.eat('[') {
            true => self.number().and_then(|len| self.expect(']').map(|()| len))?,
            false => parent_len.ok_or_else(|| self.expected("a length in brackets"))?,
        };
        let mut arguments = Arguments::default();
        if self.eat('(') {
            loop {
                let (before, key) = (self.rest, self.word());
                if self.eat('=') {
                    arguments.scalars.push((key, self.number()?));
                } else {
                    self.rest = before;
                    arguments.children.push(self.node(Some(len), depth + 1)?);
                }
                if !self.eat(',') {
                    break;
                }
            }
            self.expect(')')?;
        }
        let encoding = encoding(name, ty, len.min(MAX_ROWS), &mut arguments);
        let encoding = encoding.and_then(|encoding| arguments.finish().map(|()| encoding));
        Tree::new(ty, len, encoding.map_err(|error| invalid!("{name}:{ty}[{len}]: {error}"))?)
    }

    /// A decimal number, which may be negative, or a hexadecimal one.
    fn number(&mut self) -> Result<u64> {
        let (error, word) = (self.expected("a number"), self.word().replace('_', ""));
        let number = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => word.parse().or_else(|_| word.parse().map(i64::cast_unsigned)),
        };
        number.map_err(|_| error)
    }

    fn word(&mut self) -> &'a str {
        let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
        let (word, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        word
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("'{mark}'"))) }
    }

    fn expected(&self, what: &str) -> Error {
        invalid!("expected {what} at '{}'", self.rest.chars().take(20).collect::<String>())
    }
}

fn encoding(name: &str, ty: Type, len: u64, given: &mut Arguments) -> Result<Encoding<Range<u64>>> {
    use Encoding::*;
    let n_chunks = len.div_ceil(CHUNK_ROWS);
    Ok(match name {
        "load" => Load { values: 0..len * ty.size() as u64 },
        "constant" => Constant { value: given.bits("value", ty)? },
        "sequence" => Sequence { start: given.bits("start", ty)?, step: given.bits("step", ty)? },
        "bitpacked" if given.scalars.is_empty() => BitPacked {
            packed: 0..n_chunks * u64::from(ty.bits()) * LINE_BYTES,
            widths: Widths::PerChunk(0..4 * (n_chunks + 1)),
        },
        "bitpacked" => {
            let width = given.byte("width")?;
            let packed = 0..n_chunks * u64::from(width) * LINE_BYTES;
            BitPacked { packed, widths: Widths::Fixed(width) }
        }
        "runend" => RunEnd { ends: given.child()?, values: given.child()? },
        "delta" => Delta { deltas: given.child()?, bases: given.child()? },
        "alprd" => {
            let right_bits = given.byte("right_bits")?;
            AlpRd { left: given.child()?, right: given.child()?, right_bits }
        }
        "weighted" => {
            let weights = [given.bits("left", ty)?, given.bits("right", ty)?];
            Weighted { left: given.child()?, right: given.child()?, weights }
        }
        "for" if given.scalars.is_empty() => {
            For { child: given.child()?, reference: Reference::PerChunk(given.child()?) }
        }
        "for" => {
            let reference = Reference::Fixed(given.bits("reference", ty)?);
            For { child: given.child()?, reference }
        }
        "zigzag" => ZigZag { child: given.child()? },
        "dict" => Dict { codes: given.child()?, values: given.child()? },
        "alp" => Alp { child: given.child()?, e: given.byte("e")?, f: given.byte("f")? },
        "cast" => Cast { child: given.child()? },
        "patched" => {
            Patched { child: given.child()?, indices: given.child()?, values: given.child()? }
        }
        "slice" => Slice { child: given.child()?, start: given.scalar("start")? },
        _ => return Err(invalid!("there is no such encoding")),
    })
}

impl Arguments<'_> {
    fn child(&mut self) -> Result<Box<Node>> {
        let first = (!self.children.is_empty()).then(|| self.children.remove(0).into());
        first.ok_or_else(|| invalid!("a child is missing"))
    }

    fn scalar(&mut self, key: &str) -> Result<u64> {
        let at = self.scalars.iter().position(|(name, _)| *name == key);
        Ok(self.scalars.remove(at.ok_or_else(|| invalid!("`{key}` is missing"))?).1)
    }

    fn byte(&mut self, key: &str) -> Result<u8> {
        self.scalar(key)?.try_into().map_err(|_| invalid!("`{key}` is over 255"))
    }

    /// A value of type `ty`. One that does not fit is left for the node's check to refuse.
    fn bits(&mut self, key: &str, ty: Type) -> Result<u64> {
        let value = self.scalar(key)?;
        Ok(if ty.widen(value) == value { value & ty.mask() } else { value })
    }

    fn finish(&self) -> Result<()> {
        match self.scalars.first() {
            Some((key, _)) => Err(invalid!("it takes no `{key}`")),
            None if self.children.is_empty() => Ok(()),
            None => Err(invalid!("it has too many children")),
        }
    }
}
