//! What the rows of a column are, which says what its trees hold.

use std::fmt;

use super::{Column, Type};

/// What a column's rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Numbers, in one tree of that type.
    Numbers(Type),
    /// Booleans, in one bitmap.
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

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbers(ty) => ty.fmt(f),
            Self::Booleans => f.write_str("booleans"),
        }
    }
}
