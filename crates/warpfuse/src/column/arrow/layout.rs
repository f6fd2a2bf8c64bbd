//! Which trees decode to the buffers of an Arrow array, on any device.

use arrow_schema::DataType;
use warpfuse_plan::column::Kind;
use warpfuse_plan::column::strings::{lengths_of, retyped, text_trees};

use super::kind_for;
use crate::Result;
use crate::column::{Buffer, Column, Content, Tree, Type};
use crate::error::invalid;

/// A column that has been matched with an Arrow type.
///
/// Its buffers are Arrow's, with two exceptions. A decimal of 128 or 256 bits has a buffer of its
/// low 64 bits, and a second of the next 64 if any value needs them. A view type has either 64-bit
/// offsets and bytes, or `u32` keys and a child with the values.
pub(crate) struct Layout<'a, B> {
    pub data_type: &'a DataType,
    pub len: usize,
    pub buffers: Vec<Tree<B>>,
    pub validity: Option<Tree<B>>,
    pub children: Vec<Self>,
}

impl<'a, B: Buffer + Clone> Layout<'a, B> {
    /// Fails if the column is not how an array of `data_type` is held.
    pub fn new(column: &Column<B>, data_type: &'a DataType) -> Result<Self> {
        use DataType::*;
        let (kind, len) = (Kind::of(column), column.len());
        let misfit = || invalid(format!("a column of {kind} cannot be read as {data_type}"));
        let has_each =
            |total: u64, size: i32| size >= 0 && Some(total) == len.checked_mul(size as u64);
        let text = |ty| Ok::<_, crate::Error>((text_trees(column, ty)?.into(), Vec::new()));
        let (buffers, children) = match (column.content(), data_type) {
            // Arrow would panic on these types, which a damaged schema can have.
            (_, Dictionary(keys, _)) if !keys.is_dictionary_key_type() => return Err(misfit()),
            (_, Map(entries, _)) if !matches!(entries.data_type(), Struct(it) if it.len() == 2) => {
                return Err(misfit());
            }
            (Content::Numbers(tree) | Content::Booleans(tree), _)
                if kind_for(data_type) == Some(kind) =>
            {
                (vec![tree.clone()], Vec::new())
            }
            (Content::Wide { low, high }, Decimal128(..) | Decimal256(..)) => {
                (vec![low.clone(), high.clone()], Vec::new())
            }
            (Content::Keyed { keys, offsets, bytes }, Utf8View | BinaryView | Dictionary(..)) => {
                let (key_type, value_type) = match data_type {
                    Dictionary(keys, values) => (kind_for(keys), &**values),
                    _ => (Some(Kind::Numbers(Type::U32)), data_type),
                };
                let Some(Kind::Numbers(ty)) = key_type else { return Err(misfit()) };
                let values = Column::text(offsets.clone(), bytes.clone())?;
                (vec![clamped(keys, ty, values.len())?], vec![Self::new(&values, value_type)?])
            }
            (_, Utf8 | Binary) if kind == Kind::Text => text(Type::I32)?,
            (_, LargeUtf8 | LargeBinary | Utf8View | BinaryView) if kind == Kind::Text => {
                text(Type::I64)?
            }
            (_, &FixedSizeBinary(size)) if kind == Kind::Text => {
                let [_, bytes] = text_trees(column, Type::I64)?;
                has_each(bytes.len(), size).then(|| (vec![bytes], Vec::new())).ok_or_else(misfit)?
            }
            (Content::List { offsets, items }, List(item) | Map(item, _) | LargeList(item)) => {
                let ty = if matches!(data_type, LargeList(_)) { Type::I64 } else { Type::I32 };
                (vec![retyped(offsets, ty)?], vec![Self::new(items, item.data_type())?])
            }
            (Content::List { offsets, items }, FixedSizeList(item, size))
                if has_each(lengths_of(offsets)?.1, *size) =>
            {
                (Vec::new(), vec![Self::new(items, item.data_type())?])
            }
            (Content::Struct(columns), Struct(fields)) if columns.len() == fields.len() => {
                let children = columns.iter().zip(fields);
                let children = children.map(|(column, field)| Self::new(column, field.data_type()));
                (Vec::new(), children.collect::<Result<_>>()?)
            }
            _ => return Err(misfit()),
        };
        let validity = column.validity().cloned();
        Ok(Self { data_type, len: len as usize, buffers, validity, children })
    }
}

impl<B> Layout<'_, B> {
    /// Its buffers, its validity, and then those of each child. Each comes with the bytes that a
    /// row of it takes in the array, which are more than the tree's for a decimal that is to be
    /// widened.
    pub fn trees(&self) -> Vec<(&Tree<B>, usize)> {
        let width = self.data_type.primitive_width().filter(|_| self.buffers.len() == 1);
        let buffers = self.buffers.iter().map(|tree| (tree, width.unwrap_or(tree.ty().size())));
        let own = buffers.chain(self.validity.iter().map(|tree| (tree, 1)));
        own.chain(self.children.iter().flat_map(Self::trees)).collect()
    }

    /// The bytes that the array takes beyond what its trees decode to.
    pub fn extra_bytes(&self) -> u64 {
        let per_row = match self.data_type {
            DataType::Utf8View | DataType::BinaryView => 16,
            other => other.primitive_width().filter(|&width| width > 8).unwrap_or(0),
        };
        let own = (self.len as u64).saturating_mul(per_row as u64);
        self.children.iter().map(Self::extra_bytes).fold(own, u64::saturating_add)
    }
}

/// A tree that gives the keys as `ty`, each limited to the last of `n_values`. It looks them up in
/// the table 0, 1, 2 and so on, since a lookup never goes past the end of its table.
fn clamped<B: Buffer + Clone>(keys: &Tree<B>, ty: Type, n_values: u64) -> Result<Tree<B>> {
    let n_named = n_values.min((ty.mask() >> u32::from(ty.is_signed())).saturating_add(1));
    // Arrow lets a dictionary have more values than its own keys can name.
    if n_named < n_values && keys.ty() != ty {
        return Err(invalid(format!("keys of {ty} cannot name {n_values} values")));
    }
    Ok(keys.clone().dict(Tree::sequence(ty, n_named, 0, 1)?)?)
}
