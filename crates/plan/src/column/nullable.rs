//! A whole column: its kind, the trees that hold its rows, and the tree of its nulls.

use super::{Buffer, Kind, Tree, Type};
use crate::{Error, error::invalid};

/// A column that may have nulls. `B` is how its buffers are held.
///
/// A *bitmap* is a tree of `u8` with a bit for each row, lowest bit first, as in Arrow. What the
/// values hold in a null row, and a bitmap past the last row, may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column<B> {
    len: u64,
    pub(super) kind: Kind,
    /// The trees that its kind calls for, of which there is at least one.
    content: Vec<Tree<B>>,
    validity: Option<Tree<B>>,
}

impl<B> From<Tree<B>> for Column<B> {
    /// A column of numbers with no nulls.
    fn from(values: Tree<B>) -> Self {
        let (len, kind) = (values.len(), Kind::Numbers(values.ty()));
        Self { len, kind, content: vec![values], validity: None }
    }
}

impl<B> Column<B> {
    /// A column of `len` booleans with no nulls.
    ///
    /// # Errors
    /// If `bitmap` is not one of `len` rows.
    pub fn booleans(len: u64, bitmap: Tree<B>) -> Result<Self, Error> {
        check_bitmap(&bitmap, len)?;
        Ok(Self { len, kind: Kind::Booleans, content: vec![bitmap], validity: None })
    }

    /// The same column, null where `bitmap` has a zero.
    ///
    /// # Errors
    /// If `bitmap` is not one of this column's rows.
    pub fn with_validity(self, bitmap: Tree<B>) -> Result<Self, Error> {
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
        self.kind == Kind::Booleans
    }

    /// The tree of its numbers, or the bitmap of its booleans.
    pub fn values(&self) -> &Tree<B> {
        &self.content[0]
    }

    /// The bitmap of the rows that are not null, if any may be.
    pub fn validity(&self) -> Option<&Tree<B>> {
        self.validity.as_ref()
    }

    /// The trees that hold its rows, and then the validity if there is one.
    pub fn trees(&self) -> impl Iterator<Item = &Tree<B>> {
        self.content.iter().chain(&self.validity)
    }

    /// The most bytes that decoding takes: those of its rows, and of its dictionaries, runs and
    /// patches.
    pub fn decoding_bytes(&self) -> u64 {
        let sizes =
            self.trees().flat_map(|tree| [tree.decoded_bytes(), tree.encoding().table_bytes()]);
        sizes.fold(0, u64::saturating_add)
    }

    /// The same column over other buffers, as [`Tree::try_map`] gives them.
    pub fn try_map<'a, C: Buffer, E: From<Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> Result<C, E>,
    ) -> Result<Column<C>, E> {
        let content = self.content.iter().map(|tree| tree.try_map(convert));
        let content = content.collect::<Result<_, E>>()?;
        let validity = self.validity.as_ref().map(|tree| tree.try_map(convert)).transpose()?;
        Ok(Column { len: self.len, kind: self.kind, content, validity })
    }
}

fn check_bitmap<B>(bitmap: &Tree<B>, len: u64) -> Result<(), Error> {
    let (ty, found, needed) = (bitmap.ty(), bitmap.len(), len.div_ceil(8));
    if (ty, found) != (Type::U8, needed) {
        return Err(invalid!("a bitmap of {len} rows is u8[{needed}], not {ty}[{found}]"));
    }
    Ok(())
}
