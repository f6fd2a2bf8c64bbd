//! A whole column: its kind, the trees that hold its rows, and the tree of its nulls.

use super::{Buffer, Encoding, Kind, MAX_DEPTH, Tree, Type, strings::lengths_of};
use crate::{Result, error::invalid};

/// A column that may have nulls. `B` is how its buffers are held.
///
/// A *bitmap* is a tree of `u8` with a bit for each row, lowest bit first, as in Arrow. What the
/// values hold in a null row, and a bitmap past the last row, may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column<B> {
    len: u64,
    pub(super) kind: Kind,
    /// The trees that its kind calls for, of which there is at least one.
    pub(super) own_trees: Vec<Tree<B>>,
    pub(super) children: Vec<Self>,
    validity: Option<Tree<B>>,
}

/// What holds the rows of a [`Column`], apart from its nulls.
#[derive(Debug)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Content<'a, B> {
    /// Numbers.
    Numbers(&'a Tree<B>),
    /// A bitmap.
    Booleans(&'a Tree<B>),
    /// Row `i` is `low[i] + high[i] × 2⁶⁴`. Both are `i64`, so `high` is 0 wherever the row fits
    /// one.
    Wide { low: &'a Tree<B>, high: &'a Tree<B> },
    /// Row `i` is `bytes` from `offsets[i]` up to `offsets[i + 1]`. The root of `offsets` is
    /// [`Encoding::Offsets`], so whatever the buffers hold, the rows lie in `bytes` and in order.
    Text { offsets: &'a Tree<B>, bytes: &'a Tree<B> },
    /// Text whose values repeat. Row `i` is value `keys[i]`, or the last if the key is past it. The
    /// values are `offsets` and `bytes`, as for `Text`.
    Keyed { keys: &'a Tree<B>, offsets: &'a Tree<B>, bytes: &'a Tree<B> },
    /// Row `i` is the rows of `items` that `offsets` give, as for `Text`.
    List { offsets: &'a Tree<B>, items: &'a Column<B> },
    /// A column for each field, of the same length.
    Struct(&'a [Column<B>]),
}

impl<B> From<Tree<B>> for Column<B> {
    /// A column of numbers with no nulls.
    fn from(values: Tree<B>) -> Self {
        Self::flat(values.len(), Kind::Numbers(values.ty()), vec![values])
    }
}

/// Each of these makes a column with no nulls, and fails if its parts break the rules of its
/// [`Content`].
impl<B> Column<B> {
    /// A column of `len` booleans.
    pub fn booleans(len: u64, bitmap: Tree<B>) -> Result<Self> {
        check_bitmap(&bitmap, len)?;
        Ok(Self::flat(len, Kind::Booleans, vec![bitmap]))
    }

    /// A column of 128-bit integers.
    pub fn wide(low: Tree<B>, high: Tree<B>) -> Result<Self> {
        check_tree("the low half", &low, Type::I64, low.len())?;
        check_tree("the high half", &high, Type::I64, low.len())?;
        Ok(Self::flat(low.len(), Kind::Wide, vec![low, high]))
    }

    /// A column of text.
    pub fn text(offsets: Tree<B>, bytes: Tree<B>) -> Result<Self> {
        check_tree("text", &bytes, Type::U8, total_of(&offsets)?)?;
        Ok(Self::flat(offsets.len() - 1, Kind::Text, vec![offsets, bytes]))
    }

    /// A column of text whose rows are the tokens of an [`Encoding::Tokens`].
    pub fn keyed(tokens: Tree<B>) -> Result<Self> {
        let Encoding::Tokens { codes, offsets, bytes, .. } = tokens.encoding() else {
            return Err(invalid!("keyed text is a tokens node, not {}", tokens.encoding().name()));
        };
        check_tree("the text of a dictionary", bytes, Type::U8, total_of(offsets)?)?;
        Ok(Self::flat(codes.len(), Kind::Text, vec![tokens]))
    }

    /// A column of lists.
    pub fn list(offsets: Tree<B>, items: Self) -> Result<Self> {
        let (total, n_items) = (total_of(&offsets)?, items.len);
        if total != n_items {
            return Err(invalid!("the lists have {total} items, but there are {n_items}"));
        }
        Self::flat(offsets.len() - 1, Kind::List, vec![offsets]).with_children(vec![items])
    }

    /// A column of `len` structs.
    pub fn structure(len: u64, fields: Vec<Self>) -> Result<Self>
    where
        B: Buffer,
    {
        if let Some(field) = fields.iter().find(|field| field.len != len) {
            return Err(invalid!("a field of {len} structs has {} rows", field.len));
        }
        Self::flat(len, Kind::Struct, vec![Tree::constant(Type::U8, len, 0)?]).with_children(fields)
    }

    /// The same column, null where `bitmap` has a zero.
    pub fn with_validity(self, bitmap: Tree<B>) -> Result<Self> {
        check_bitmap(&bitmap, self.len)?;
        Ok(Self { validity: Some(bitmap), ..self })
    }

    fn flat(len: u64, kind: Kind, own_trees: Vec<Tree<B>>) -> Self {
        Self { len, kind, own_trees, children: Vec::new(), validity: None }
    }

    fn with_children(self, children: Vec<Self>) -> Result<Self> {
        let column = Self { children, ..self };
        match column.depth() {
            ..=MAX_DEPTH => Ok(column),
            _ => Err(invalid!("columns are nested at most {MAX_DEPTH} deep")),
        }
    }

    fn depth(&self) -> usize {
        1 + self.children.iter().map(Self::depth).max().unwrap_or(0)
    }
}

impl<B> Column<B> {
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

    /// What holds its rows.
    pub fn content(&self) -> Content<'_, B> {
        let first = &self.own_trees[0];
        match (self.kind, self.own_trees.get(1), first.encoding()) {
            (Kind::Numbers(_), ..) => Content::Numbers(first),
            (Kind::Booleans, ..) => Content::Booleans(first),
            (Kind::Wide, Some(high), _) => Content::Wide { low: first, high },
            (Kind::Text, Some(bytes), _) => Content::Text { offsets: first, bytes },
            (Kind::Text, None, Encoding::Tokens { codes, offsets, bytes, .. }) => {
                Content::Keyed { keys: codes, offsets, bytes }
            }
            (Kind::List, ..) => Content::List { offsets: first, items: &self.children[0] },
            (Kind::Struct, ..) => Content::Struct(&self.children),
            (Kind::Wide | Kind::Text, None, _) => unreachable!("no constructor makes this"),
        }
    }

    /// The tree of its numbers, or the bitmap of its booleans. For any other column this is only
    /// the first of its trees, so use [`content`](Self::content).
    pub fn values(&self) -> &Tree<B> {
        &self.own_trees[0]
    }

    /// The bitmap of the rows that are not null, if any may be.
    pub fn validity(&self) -> Option<&Tree<B>> {
        self.validity.as_ref()
    }

    /// The trees that hold its rows, then those of any inner columns, and then the validity if
    /// there is one.
    pub fn trees(&self) -> impl Iterator<Item = &Tree<B>> {
        let inner: Vec<_> = self.children.iter().flat_map(Self::trees).collect();
        self.own_trees.iter().chain(inner).chain(&self.validity)
    }

    /// The most bytes that decoding takes: those of its rows, and of its dictionaries, runs and
    /// patches.
    pub fn decoding_bytes(&self) -> u64 {
        let trees = self.own_trees.iter().chain(&self.validity);
        let sizes = trees.flat_map(|tree| [tree.decoded_bytes(), tree.encoding().table_bytes()]);
        let offsets =
            if let Content::Keyed { .. } = self.content() { 8 * (self.len + 1) } else { 0 };
        sizes
            .chain(self.children.iter().map(Self::decoding_bytes))
            .fold(offsets, u64::saturating_add)
    }

    /// The same column over other buffers, as [`Tree::try_map`] gives them.
    pub fn try_map<'a, C: Buffer, E: From<crate::Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> std::result::Result<C, E>,
    ) -> std::result::Result<Column<C>, E> {
        let mut mapped = Column::flat(self.len, self.kind, Vec::new());
        for tree in &self.own_trees {
            mapped.own_trees.push(tree.try_map(convert)?);
        }
        for child in &self.children {
            mapped.children.push(child.try_map(convert)?);
        }
        mapped.validity = self.validity.as_ref().map(|tree| tree.try_map(convert)).transpose()?;
        Ok(mapped)
    }
}

fn check_bitmap<B>(bitmap: &Tree<B>, len: u64) -> Result<()> {
    check_tree(&format!("a bitmap of {len} rows"), bitmap, Type::U8, len.div_ceil(8))
}

fn check_tree<B>(what: &str, tree: &Tree<B>, ty: Type, len: u64) -> Result<()> {
    if (tree.ty(), tree.len()) != (ty, len) {
        return Err(invalid!("{what} is {ty}[{len}], not {}[{}]", tree.ty(), tree.len()));
    }
    Ok(())
}

fn total_of<B>(offsets: &Tree<B>) -> Result<u64> {
    lengths_of(offsets).map(|(_, total)| total)
}
