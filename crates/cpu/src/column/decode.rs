//! Decodes a whole tree.

use bytemuck::{Pod, cast_slice};
use warpfuse_plan::{Error, Result, column::Tree, memory};

use super::{
    chunks::open,
    word::{CHUNK, Chunk, Word},
};
use crate::{bits::with_bits, in_default_float_mode};

/// The rows of `tree`, as any type of their size.
///
/// # Errors
/// If `T` has another size, or if the rows or a table of the tree do not fit in memory.
pub fn decode<T: Pod>(tree: &Tree<impl AsRef<[u8]>>) -> Result<Vec<T>> {
    let (ty, size) = (tree.ty(), size_of::<T>());
    if size != ty.size() {
        return Err(Error::InvalidArgument(format!("a value of {ty} does not have {size} bytes")));
    }
    collect(&borrowed(tree)?)
}

/// The rows of `tree`, as little-endian bytes. It fails as [`decode`] does.
pub fn decode_bytes(tree: &Tree<impl AsRef<[u8]>>) -> Result<Vec<u8>> {
    collect(&borrowed(tree)?)
}

/// Writes the rows of `tree` to `out`, which has exactly their size and any alignment.
///
/// # Errors
/// If `out` has another size, or if a table of the tree does not fit in memory.
pub fn decode_into(tree: &Tree<impl AsRef<[u8]>>, mut out: &mut [u8]) -> Result<()> {
    let (needed, found) = (tree.decoded_bytes(), out.len() as u64);
    if needed != found {
        return Err(Error::InvalidArgument(format!("the rows take {needed} bytes, not {found}")));
    }
    for_each_chunk(&borrowed(tree)?, &mut |rows| {
        let (front, rest) = std::mem::take(&mut out).split_at_mut(rows.len());
        front.copy_from_slice(rows);
        out = rest;
    })
}

/// The tree over borrowed bytes. The decoder takes only this kind, so that it is compiled once, in
/// this crate.
pub(super) fn borrowed(tree: &Tree<impl AsRef<[u8]>>) -> Result<Tree<&[u8]>> {
    tree.try_map(&mut |buffer| Ok(buffer.as_ref()))
}

/// Decodes all the rows of a tree. `T` must have the size of a row, or be a byte.
pub(crate) fn collect<T: Pod>(tree: &Tree<&[u8]>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    memory::reserve(&mut values, tree.decoded_bytes() as usize / size_of::<T>())?;
    for_each_chunk(tree, &mut |rows| values.extend_from_slice(cast_slice(rows)))?;
    Ok(values)
}

/// The rows of an integer tree, read as unsigned.
pub(crate) fn collect_positions(tree: &Tree<&[u8]>) -> Result<Vec<u64>> {
    let mut positions = Vec::new();
    memory::reserve(&mut positions, tree.len() as usize)?;
    with_bits!(tree.ty(), W => for_each_chunk(tree, &mut |rows| {
        positions.extend(cast_slice::<u8, W>(rows).iter().map(|row| row.to_u64()));
    }))?;
    Ok(positions)
}

/// Hands `sink` the rows of each chunk in turn, aligned for any type.
fn for_each_chunk(tree: &Tree<&[u8]>, sink: &mut dyn FnMut(&[u8])) -> Result<()> {
    in_default_float_mode(|| {
        with_bits!(tree.ty(), W => {
            let (mut read, mut rows) = (open::<W>(tree)?, Chunk::<W>::new());
            for chunk_idx in 0..tree.n_chunks() {
                read(chunk_idx, &mut rows);
                let n_rows = (tree.len() - chunk_idx * CHUNK as u64).min(CHUNK as u64);
                sink(cast_slice(&rows[..n_rows as usize]));
            }
            Ok(())
        })
    })
}
