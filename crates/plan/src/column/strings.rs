//! The trees that decode a column of text into offsets and bytes, as Arrow lays them out.

use super::{Buffer, Column, Content, Encoding, Kind, Tree, Type};
use crate::{Result, error::invalid};

/// The offsets and the bytes of a column of text. The offsets are of type `ty`.
///
/// # Errors
/// If the column holds no text, or `ty` cannot count its bytes.
pub fn text_trees<B: Buffer + Clone>(column: &Column<B>, ty: Type) -> Result<[Tree<B>; 2]> {
    if let Content::Text { offsets, bytes } = column.content() {
        return Ok([retyped(offsets, ty)?, bytes.clone()]);
    }
    let tokens = column.values();
    let (Kind::Text, Encoding::Tokens { codes, sizes, offsets, bytes, longest }) =
        (Kind::of(column), tokens.encoding())
    else {
        return Err(invalid!("a column of {} has no text", Kind::of(column)));
    };
    let looked_up = |values: &Tree<B>| Tree::clone(codes).dict(values.clone());
    let lengths = looked_up(lengths_of(offsets)?.0)?;
    let is_one_byte_each =
        *longest == 1 && bytes.len() + 1 == offsets.len() && tokens.len() == codes.len();
    let bytes = if is_one_byte_each { looked_up(bytes)? } else { tokens.clone() };
    Ok([lengths.offsets(ty, Tree::clone(sizes), tokens.len())?, bytes])
}

/// The same [offsets](Encoding::Offsets) as another type.
///
/// # Errors
/// If that cannot hold the last of them.
pub fn retyped<B: Buffer + Clone>(offsets: &Tree<B>, ty: Type) -> Result<Tree<B>> {
    lengths_of(offsets)?;
    Tree::new(ty, offsets.len(), offsets.encoding().clone())
}

/// The lengths between [offsets](Encoding::Offsets), and their total.
///
/// # Errors
/// If the root is any other node.
pub fn lengths_of<B>(offsets: &Tree<B>) -> Result<(&Tree<B>, u64)> {
    if let Encoding::Offsets { lengths, total, .. } = offsets.encoding() {
        return Ok((lengths, *total));
    }
    Err(invalid!("offsets are an offsets node, not {}", offsets.encoding().name()))
}
