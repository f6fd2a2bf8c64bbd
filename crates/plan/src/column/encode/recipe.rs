//! How a whole column is encoded.

use super::Steps;
use crate::column::{Kind, Type};
use crate::{Result, error::invalid};

/// How a column of numbers or booleans becomes trees. It is chosen from a sample, and then serves
/// any rows of that kind. Rows that do not suit it take more room, but never more than they would
/// plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{values}")]
pub struct Recipe {
    kind: Kind,
    values: Steps,
    validity: Steps,
}

impl Recipe {
    /// The type of the numbers that it takes, or `None` for booleans.
    pub fn ty(&self) -> Option<Type> {
        if let Kind::Numbers(ty) = self.kind { Some(ty) } else { None }
    }

    /// Checks that it takes numbers of `ty`, or booleans if that is `None`.
    ///
    /// # Errors
    /// If it is for another kind of column.
    pub fn check_takes(&self, ty: Option<Type>) -> Result<()> {
        match ty.map_or(Kind::Booleans, Kind::Numbers) {
            kind if kind == self.kind => Ok(()),
            kind => Err(invalid!("a recipe for {} cannot encode {kind}", self.kind)),
        }
    }
}

/// The recipe that has these steps, which must keep the rules of their fields. A bitmap is a stream
/// of `u8`.
pub fn recipe_of(is_boolean: bool, [values, validity]: [Steps; 2]) -> Recipe {
    Recipe {
        kind: if is_boolean { Kind::Booleans } else { Kind::Numbers(values.ty) },
        values,
        validity,
    }
}

/// The steps of a recipe's values, and those of its validity.
pub fn steps_of(recipe: &Recipe) -> [&Steps; 2] {
    [&recipe.values, &recipe.validity]
}
