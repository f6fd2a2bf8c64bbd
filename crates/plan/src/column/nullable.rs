//! A whole column: the tree of its values, and that of its nulls.

use super::{Buffer, Tree, Type};
use crate::{Error, Result, error::invalid};

/// A column that may have nulls. `B` is how its buffers are held.
///
/// A *bitmap* is a tree of `u8` with a bit for each row, lowest bit first, as in Arrow. What the
/// values hold in a null row, and a bitmap past the last row, may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column<B> {
    len: u64,
    is_boolean: bool,
    values: Tree<B>,
    validity: Option<Tree<B>>,
}

impl<B> From<Tree<B>> for Column<B> {
    /// A column of numbers with no nulls.
    fn from(values: Tree<B>) -> Self {
        Self { len: values.len(), is_boolean: false, values, validity: None }
    }
}

impl<B> Column<B> {
    /// A column of `len` booleans with no nulls.
    ///
    /// # Errors
    /// If `bitmap` is not one of `len` rows.
    pub fn booleans(len: u64, bitmap: Tree<B>) -> Result<Self> {
        check_bitmap(&bitmap, len)?;
        Ok(Self { len, is_boolean: true, values: bitmap, validity: None })
    }

    /// The same column, null where `bitmap` has a zero.
    ///
    /// # Errors
    /// If `bitmap` is not one of this column's rows.
    pub fn with_validity(self, bitmap: Tree<B>) -> Result<Self> {
        check_bitmap(&bitmap, self.len)?;
        Ok(Self { validity: Some(bitmap), ..self })
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether its values are a bitmap.
    pub fn is_boolean(&self) -> bool {
        self.is_boolean
    }

    /// Its values.
    pub fn values(&self) -> &Tree<B> {
        &self.values
    }

    /// The bitmap of the rows that are not null, if any may be.
    pub fn validity(&self) -> Option<&Tree<B>> {
        self.validity.as_ref()
    }

    /// The values, and then the validity if there is one.
    pub fn trees(&self) -> impl Iterator<Item = &Tree<B>> {
        [&self.values].into_iter().chain(&self.validity)
    }

    /// The most bytes that decoding takes: those of its rows, and of its dictionaries, runs and
    /// patches.
    pub fn decoding_bytes(&self) -> u64 {
        let sizes = self.trees().flat_map(|tree| [tree.decoded_bytes(), table_bytes(tree)]);
        sizes.fold(0, u64::saturating_add)
    }

    /// The same column over other buffers, as [`Tree::try_map`] gives them.
    pub fn try_map<'a, C: Buffer, E: From<Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> std::result::Result<C, E>,
    ) -> std::result::Result<Column<C>, E> {
        let values = self.values.try_map(convert)?;
        let validity = self.validity.as_ref().map(|tree| tree.try_map(convert)).transpose()?;
        Ok(Column { len: self.len, is_boolean: self.is_boolean, values, validity })
    }
}

fn check_bitmap<B>(bitmap: &Tree<B>, len: u64) -> Result<()> {
    let (ty, found, needed) = (bitmap.ty(), bitmap.len(), len.div_ceil(8));
    if (ty, found) != (Type::U8, needed) {
        return Err(invalid!("a bitmap of {len} rows is u8[{needed}], not {ty}[{found}]"));
    }
    Ok(())
}

/// A decoder holds these children whole, and may widen a run's end or a patch's index to 64 bits.
fn table_bytes<B>(node: &Tree<B>) -> u64 {
    use super::Encoding::{Dict, Patched, RunEnd};
    let own = match node.encoding() {
        Dict { values, .. } => values.decoded_bytes(),
        RunEnd { values, .. } | Patched { values, .. } => values.decoded_bytes() + 8 * values.len(),
        _ => 0,
    };
    node.encoding().children().into_iter().map(table_bytes).fold(own, u64::saturating_add)
}
