//! Parses the text form of a tree, so that its plan can be shown without any data.

use std::{cmp::Ordering, ops::Range, str::FromStr};

use super::parts::{Parts, Unit};
use super::{CHUNK_ROWS, Encoding, LAYOUTS, LINE_BYTES, MAX_DEPTH, MAX_ROWS, Tree, Type};
use crate::{Error, Result, error::invalid};

type Node = Tree<Range<u64>>;

impl FromStr for Node {
    type Err = Error;

    /// Reads what `Display` writes. Each buffer is a range from 0, as long as its node can need.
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
        let encoding = arguments.encoding(name, ty, len.min(MAX_ROWS));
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

impl Arguments<'_> {
    /// The encoding called `name` that has just these arguments.
    fn encoding(mut self, name: &str, ty: Type, len: u64) -> Result<Encoding<Range<u64>>> {
        let mut named = LAYOUTS.iter().filter(|layout| layout.name == name);
        let layout = if self.scalars.is_empty() { named.next_back() } else { named.next() };
        let layout = layout.ok_or_else(|| invalid!("there is no such encoding"))?;
        let scalars = layout.scalars.iter().map(|&(key, unit)| self.take(key, unit, ty));
        let scalars = scalars.collect::<Result<Vec<_>>>()?;
        if let Some((key, _)) = self.scalars.first() {
            return Err(invalid!("it takes no `{key}`"));
        }
        match self.children.len().cmp(&layout.children.len()) {
            Ordering::Less => return Err(invalid!("a child is missing")),
            Ordering::Greater => return Err(invalid!("it has too many children")),
            Ordering::Equal => {}
        }
        let (n_chunks, width) = (len.div_ceil(CHUNK_ROWS), scalars.first().copied());
        let buffers = layout.buffers.iter().map(|&buffer| match buffer {
            "packed" => 0..n_chunks * width.unwrap_or(ty.bits().into()) * LINE_BYTES,
            "offsets" => 0..4 * (n_chunks + 1),
            _ => 0..len * ty.size() as u64,
        });
        let (buffers, children) = (buffers.collect(), self.children);
        Ok(Encoding::from_parts(Parts { layout, buffers, scalars, children }))
    }

    fn take(&mut self, key: &str, unit: Unit, ty: Type) -> Result<u64> {
        let at = self.scalars.iter().position(|(name, _)| *name == key);
        let number = self.scalars.remove(at.ok_or_else(|| invalid!("`{key}` is missing"))?).1;
        match unit {
            Unit::Byte if number > 255 => Err(invalid!("`{key}` is over 255")),
            Unit::Value if ty.widen(number) == number => Ok(number & ty.mask()),
            // A value that does not fit its type is left for the node's check to refuse.
            Unit::Value | Unit::Byte | Unit::Row => Ok(number),
        }
    }
}
