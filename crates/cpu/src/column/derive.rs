//! Columns that are made from others, over the same buffers and a few small new ones.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use warpfuse_plan::column::{Buffer, Column, Content, Tree, Type, strings::lengths_of};
use warpfuse_plan::{Error, Result, memory};

use super::decode::{borrowed, collect_positions, decode_bytes};
use super::word::CHUNK;

/// A buffer in host memory that is cheap to share, and can also hold new bytes.
pub trait Shared: Buffer + AsRef<[u8]> + Clone + From<Vec<u8>> {}

impl<B: Buffer + AsRef<[u8]> + Clone + From<Vec<u8>>> Shared for B {}

/// Some rows of a column. Decoding them touches only their chunks, and any tables.
///
/// # Errors
/// If there are no such rows, or their offsets do not fit in memory.
pub fn slice<B: Shared>(column: &Column<B>, rows: Range<u64>) -> Result<Column<B>> {
    if rows.start > rows.end || rows.end > column.len() {
        return Err(invalid(&format!("there are no rows {rows:?} among {}", column.len())));
    }
    if rows == (0..column.len()) {
        return Ok(column.clone());
    }
    let of = |tree: &Tree<B>| tree.clone().slice(rows.clone());
    let len = rows.end - rows.start;
    let sliced = match column.content() {
        Content::Numbers(values) => of(values)?.into(),
        Content::Booleans(bitmap) => Column::booleans(len, slice_bitmap(bitmap, &rows)?)?,
        Content::Wide { low, high } => Column::wide(of(low)?, of(high)?)?,
        Content::Text { offsets, bytes } => {
            let (offsets, places) = slice_offsets(offsets, &rows)?;
            Column::text(offsets, bytes.clone().slice(places)?)?
        }
        Content::Keyed { keys, offsets, bytes } => keyed(of(keys)?, offsets, bytes)?,
        Content::List { offsets, items } => {
            let (offsets, places) = slice_offsets(offsets, &rows)?;
            Column::list(offsets, slice(items, places)?)?
        }
        Content::Struct(fields) => {
            let fields = fields.iter().map(|field| slice(field, rows.clone()));
            Column::structure(len, fields.collect::<Result<_>>()?)?
        }
    };
    match column.validity() {
        Some(bitmap) => sliced.with_validity(slice_bitmap(bitmap, &rows)?),
        None => Ok(sliced),
    }
}

/// The `values` that integer `keys` name. A row is null if its key or its value is. `None` unless
/// the values are numbers, booleans or text.
///
/// # Errors
/// If there are keys but no values, or the keys do not fit in memory.
pub fn look_up<B: Shared>(keys: &Column<B>, values: &Column<B>) -> Result<Option<Column<B>>> {
    let Content::Numbers(codes) = keys.content() else { return Ok(None) };
    let of = |tree: &Tree<B>| codes.clone().dict(tree.clone());
    let column = match values.content() {
        Content::Numbers(tree) => of(tree)?.into(),
        Content::Booleans(bitmap) => Column::booleans(
            keys.len(),
            plain(Type::U8, &look_up_bits(codes, bitmap, values.len())?)?,
        )?,
        Content::Wide { low, high } => Column::wide(of(low)?, of(high)?)?,
        Content::Text { offsets, bytes } => keyed(codes.clone(), offsets, bytes)?,
        Content::Keyed { keys, offsets, bytes } => keyed(of(keys)?, offsets, bytes)?,
        Content::List { .. } | Content::Struct(_) => return Ok(None),
    };
    let validity = match (keys.validity(), values.validity()) {
        (None, None) => return Ok(Some(column)),
        (Some(of_keys), None) => of_keys.clone(),
        (of_keys, Some(of_values)) => {
            let mut bits = look_up_bits(codes, of_values, values.len())?;
            let of_keys = of_keys.map(decode_bytes).transpose()?.unwrap_or_default();
            bits.iter_mut().zip(of_keys).for_each(|(bits, valid)| *bits &= valid);
            plain(Type::U8, &bits)?
        }
    };
    column.with_validity(validity).map(Some)
}

/// The offsets of pieces that have these lengths, which are integers of up to 32 bits.
///
/// # Errors
/// If they are not, or do not fit in memory.
pub fn offsets<B: Shared>(lengths: Tree<B>) -> Result<Tree<B>> {
    let (sizes, total) = sizes(&positions(&lengths)?, |length| length)?;
    lengths.offsets(Type::I64, sizes, total)
}

/// The bytes of the tokens that `codes` name in a table of offsets and bytes.
///
/// # Errors
/// If the offsets fall or pass the bytes, or the trees do not fit in memory.
pub fn tokens<B: Shared>(codes: Tree<B>, table: [Tree<B>; 2]) -> Result<Tree<B>> {
    let offsets = positions(&table[0])?;
    let lengths = offsets.array_windows().map(|&[start, end]| {
        u32::try_from(end.checked_sub(start).filter(|_| end <= table[1].len())?).ok()
    });
    let lengths = lengths.collect::<Option<Vec<_>>>();
    let lengths = lengths.ok_or_else(|| invalid("the offsets of some strings are out of range"))?;
    let length =
        |code: u64| lengths.get(code as usize).or(lengths.last()).map_or(0, |&it| it.into());
    let (sizes, total) = sizes(&positions(&codes)?, length)?;
    codes.tokens(total, sizes, table, lengths.iter().copied().max().unwrap_or(0))
}

fn keyed<B: Shared>(keys: Tree<B>, offsets: &Tree<B>, bytes: &Tree<B>) -> Result<Column<B>> {
    Column::keyed(tokens(keys, [offsets.clone(), bytes.clone()])?)
}

fn sizes<B: Shared>(pieces: &[u64], length: impl Fn(u64) -> u64) -> Result<(Tree<B>, u64)> {
    let size = |chunk: &[u64]| chunk.iter().map(|&it| length(it)).fold(0, u64::saturating_add);
    let sizes: Vec<u64> = pieces.chunks(CHUNK).map(size).collect();
    Ok((plain(Type::U64, &sizes)?, sizes.into_iter().fold(0, u64::saturating_add)))
}

/// The offsets of some rows, counted from the first of them, and the places that they span.
fn slice_offsets<B: Shared>(all: &Tree<B>, rows: &Range<u64>) -> Result<(Tree<B>, Range<u64>)> {
    lengths_of(all)?;
    let some = positions(&all.clone().slice(rows.start..rows.end.saturating_add(1))?)?;
    let lengths = some.array_windows().map(|[start, end]| u32::try_from(end - start).ok());
    let lengths =
        lengths.collect::<Option<Vec<_>>>().ok_or_else(|| invalid("a row is too long"))?;
    Ok((offsets(plain(Type::U32, &lengths)?)?, some[0]..some[some.len() - 1]))
}

fn slice_bitmap<B: Shared>(bitmap: &Tree<B>, rows: &Range<u64>) -> Result<Tree<B>> {
    let bytes = bitmap.clone().slice(rows.start / 8..rows.end.div_ceil(8))?;
    let shift @ 1.. = rows.start % 8 else { return Ok(bytes) };
    let mut bytes = decode_bytes(&bytes)?;
    bytes.push(0);
    let moved = bytes.array_windows().map(|&pair| (u16::from_le_bytes(pair) >> shift) as u8);
    plain(Type::U8, &memory::collect(moved.take((rows.end - rows.start).div_ceil(8) as usize))?)
}

/// The bit that each code names among the `len` of a bitmap.
fn look_up_bits<B: Shared>(codes: &Tree<B>, bitmap: &Tree<B>, len: u64) -> Result<Vec<u8>> {
    let bits = decode_bytes(bitmap)?;
    let bit = |code: u64| {
        let row = code.min(len.saturating_sub(1)) as usize;
        bits.get(row / 8).map_or(0, |byte| byte >> (row % 8) & 1)
    };
    let byte = |codes: &[u64]| codes.iter().rfold(0, |byte, &code| byte << 1 | bit(code));
    memory::collect(positions(codes)?.chunks(8).map(byte))
}

fn positions(tree: &Tree<impl AsRef<[u8]>>) -> Result<Vec<u64>> {
    collect_positions(&borrowed(tree)?)
}

fn plain<B: Shared, T: Pod>(ty: Type, values: &[T]) -> Result<Tree<B>> {
    Tree::load(ty, values.len() as u64, cast_slice(values).to_vec().into())
}

fn invalid(why: &str) -> Error {
    Error::InvalidArgument(why.into())
}
