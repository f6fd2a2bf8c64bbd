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
}

impl Kind {
    /// The kind of a column.
    pub fn of<B>(column: &Column<B>) -> Self {
        column.kind
    }

    /// The type of its first tree.
    pub fn ty(self) -> Type {
        match self {
            Self::Numbers(ty) => ty,
            Self::Booleans => Type::U8,
        }
    }
}
