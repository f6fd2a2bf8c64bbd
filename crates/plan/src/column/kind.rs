//! What the rows of a column are, which says what its trees hold.

use super::{Column, Type};

/// What a column's rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
pub enum Kind {
    /// Numbers, in one tree of that type.
    Numbers(Type),
    /// Booleans, in one bitmap.
    #[display("booleans")]
    Booleans,
    /// Integers of 128 bits, in two trees.
    #[display("128-bit integers")]
    Wide,
    /// Strings of bytes, which may or may not be UTF-8.
    #[display("text")]
    Text,
    /// Lists of the rows of one inner column.
    #[display("lists")]
    List,
    /// One row of each inner column.
    #[display("structs")]
    Struct,
}

impl Kind {
    /// The kind of a column.
    pub fn of<B>(column: &Column<B>) -> Self {
        column.kind
    }
}
