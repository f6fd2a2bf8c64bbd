//! The header of NumPy's `.npy` format, versions 1 to 3.
//!
//! The header is a Python dictionary with three keys. Only that grammar is read, with no nesting,
//! so no header can cost more than its length.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use warpfuse::StoredType;
use warpfuse::file::{ArrayLayout, Order};

use super::safetensors::is_lacking;

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_LEN: u32 = 1 << 20;
const ALIGNMENT: usize = 64;
/// NumPy leaves room for the slowest extent to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

/// The types that the format has, each by NumPy's name, the code that is written, and its letter.
const TYPES: &[[&str; 3]] = &[
    ["float16", "f2", "e"],
    ["float32", "f4", "f"],
    ["float64", "f8", "d"],
    ["int8", "i1", "b"],
    ["int16", "i2", "h"],
    ["int32", "i4", "i"],
    ["int64", "i8", "q"],
    ["uint8", "u1", "B"],
    ["uint16", "u2", "H"],
    ["uint32", "u4", "I"],
    ["uint64", "u8", "Q"],
    ["complex64", "c8", "F"],
    ["complex128", "c16", "D"],
    ["bool", "b1", "?"],
    // A unit may follow these, as in `M8[ns]`.
    ["datetime64", "M8", "M"],
    ["timedelta64", "m8", "m"],
];

/// Reads a header, and leaves `file` at the first value. Also says whether those are big-endian.
pub(super) fn read_header(file: &mut impl Read) -> Result<(ArrayLayout, bool)> {
    let mut next = |len: u32| -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.take(len.into()).read_to_end(&mut bytes)?;
        ensure!(bytes.len() == len as usize, "the file ends inside its .npy header");
        Ok(bytes)
    };
    ensure!(next(6)? == MAGIC, "not a .npy file: it does not start with \"\\x93NUMPY\"");
    let version = next(2)?;
    let len_field = match version[..] {
        [1, 0] => next(2)?,
        [2 | 3, 0] => next(4)?,
        _ => bail!(".npy version {}.{} is not 1.0, 2.0 or 3.0", version[0], version[1]),
    };
    let len = len_field.iter().rfold(0, |len, &byte| len << 8 | u32::from(byte));
    ensure!(len <= MAX_HEADER_LEN, "the .npy header claims {len} bytes; the limit is 1 MiB");
    parse_dictionary(&String::from_utf8_lossy(&next(len)?))
}

/// The header that NumPy writes for little-endian values.
pub fn header(layout: &ArrayLayout) -> Result<Vec<u8>> {
    let (numpy_name, unit) = split_unit(layout.ty.numpy_name().unwrap_or_default());
    let known = TYPES.iter().find(|[name, ..]| numpy_name == *name);
    let Some([_, code, _]) = known.filter(|_| !layout.ty.is_packed()) else {
        let others = if is_lacking(&layout.ty) { "raw" } else { ".safetensors or raw" };
        bail!(".npy has no type for {}; write a {others} file", layout.ty);
    };
    let byte_order = if layout.ty.dtype().size() == 1 { '|' } else { '<' };
    let extents: Vec<String> = layout.shape.iter().map(usize::to_string).collect();
    let (fortran_order, slowest) = match layout.order {
        Order::RowMajor => ("False", extents.first()),
        Order::ColumnMajor => ("True", extents.last()),
    };
    let dictionary = format!(
        "{{'descr': '{byte_order}{code}{unit}', 'fortran_order': {fortran_order}, 'shape': ({}{}), }}",
        extents.join(", "),
        if extents.len() == 1 { "," } else { "" },
    );
    let prefix_len = MAGIC.len() + 4;
    let spare_len = slowest.map_or(0, |extent| GROWTH_DIGITS - extent.len());
    let end = (prefix_len + dictionary.len() + spare_len + 2).next_multiple_of(ALIGNMENT);
    let len = u16::try_from(end - prefix_len)?;
    let text = format!("{dictionary:width$}\n", width = usize::from(len) - 1);
    Ok([MAGIC, &[1, 0], &len.to_le_bytes(), text.as_bytes()].concat())
}

fn parse_dictionary(text: &str) -> Result<(ArrayLayout, bool)> {
    let (mut descr, mut order, mut shape) = (None, None, None);
    let mut tokens = Tokens(text);
    tokens.list("{", "}", |tokens| {
        let key = tokens.string()?;
        tokens.expect(":")?;
        match key {
            "descr" if tokens.eat("[") => bail!("the array has a structured type; {}", supported()),
            "descr" => descr = Some(tokens.string()?),
            "fortran_order" if tokens.eat("True") => order = Some(Order::ColumnMajor),
            "fortran_order" => order = Some(tokens.expect("False").map(|()| Order::RowMajor)?),
            "shape" => shape = Some(tokens.list("(", ")", Tokens::extent)?),
            _ => bail!("the .npy header has an unknown key, {key:?}"),
        }
        Ok(())
    })?;
    if !tokens.0.trim_matches(|c: char| c.is_whitespace() || c == '\0').is_empty() {
        return Err(tokens.unexpected("its end"));
    }
    let missing = |key| format!("the .npy header has no '{key}'");
    let descr = descr.context(missing("descr"))?;
    let shape = shape.context(missing("shape"))?;
    let order = order.context(missing("fortran_order"))?;
    Ok((ArrayLayout::new(parse_type(descr)?, shape, order), descr.starts_with('>')))
}

fn parse_type(descr: &str) -> Result<StoredType> {
    let (code, unit) = split_unit(descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr));
    let row = TYPES.iter().find(|spellings| spellings.contains(&code));
    let ty = row.and_then(|[name, ..]| StoredType::from_numpy_name(&format!("{name}{unit}")));
    ty.with_context(|| format!("the array's type is '{}'; {}", descr.escape_debug(), supported()))
}

fn split_unit(name: &str) -> (&str, &str) {
    name.split_at(name.find('[').unwrap_or(name.len()))
}

fn supported() -> String {
    let names: Vec<_> = TYPES.iter().map(|[name, ..]| *name).collect();
    format!("the supported types are {}", names.join(", "))
}

/// The part of a header that is still to be read.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("'{token}'"))) }
    }

    fn unexpected(&self, expected: &str) -> anyhow::Error {
        let found: String = self.0.trim().chars().take(24).collect();
        anyhow!("the .npy header is malformed: expected {expected}, but found {found:?}")
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn string(&mut self) -> Result<&'a str> {
        // Python 2 marks Unicode strings with a `u`.
        let text = self.0.trim_start().trim_start_matches('u');
        let quoted = |quote| text.strip_prefix(quote)?.split_once(quote);
        let (string, rest) =
            quoted('\'').or_else(|| quoted('"')).ok_or_else(|| self.unexpected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn extent(&mut self) -> Result<usize> {
        let text = self.0.trim_start();
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &text[..text.len() - rest.len()];
        let extent = digits.parse().map_err(|_| self.unexpected("an extent that fits 64 bits"))?;
        // Python 2 marks long integers with an `L`.
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        Ok(extent)
    }
}
