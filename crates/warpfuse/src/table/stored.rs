//! One column of one row group, read but not decoded.

use std::sync::{Arc, OnceLock};

use arrow_array::{Array, ArrayRef, cast::AsArray, make_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use warpfuse_cpu::column::{derive, with_nulls};
use warpfuse_plan::column::Kind;

use super::{Bytes, map_leaves};
use crate::column::arrow::{layout::Layout, not_empty};
use crate::column::{Column, from_arrow, to_arrow};
use crate::{Error, error::invalid};

type Result<T, E = Error> = std::result::Result<T, E>;

/// One column of one row group as a [`Source`](super::Source) holds it: as trees, or as Arrow data.
#[derive(Clone, derive_more::Debug)]
pub struct Stored {
    #[debug(skip)]
    pub(super) rows: Rows,
    /// The type of `rows`. It has keys in place of each of `dictionaries`.
    pub(super) data_type: DataType,
    dictionaries: Vec<Arc<Dictionary>>,
    /// The bytes that decoding takes.
    pub(super) decoding_len: u64,
}

#[derive(Clone)]
pub(super) enum Rows {
    Trees(Column<Bytes>),
    Other(Arc<dyn Fn() -> Result<ArrayRef> + Send + Sync>),
}

/// The values of a dictionary, which row groups share.
#[derive(Debug)]
pub(crate) struct Dictionary {
    pub values: ArrayRef,
    pub decoding_len: u64,
    /// The values encoded as a column, which the first query that needs them makes. It holds `None`
    /// if no trees can hold them.
    pub trees: OnceLock<Option<Column<Bytes>>>,
}

impl Stored {
    /// Rows that trees hold.
    ///
    /// # Errors
    /// If they cannot be read as `data_type`.
    pub fn trees(column: Column<Bytes>, data_type: &DataType) -> Result<Self> {
        let extra = Layout::new(&column, data_type)?.extra_bytes();
        let decoding_len = column.decoding_bytes().saturating_add(extra);
        Ok(Self::new(Rows::Trees(column), data_type, decoding_len))
    }

    /// Rows that `decode` gives when they are needed, in about `decoding_len` bytes.
    pub fn other(
        data_type: &DataType,
        decoding_len: u64,
        decode: impl Fn() -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Rows::Other(Arc::new(decode)), data_type, decoding_len)
    }

    /// Its trees, if it has any. Those of a dictionary column hold its keys.
    pub fn column(&self) -> Option<&Column<Bytes>> {
        if let Rows::Trees(column) = &self.rows { Some(column) } else { None }
    }

    fn new(rows: Rows, data_type: &DataType, decoding_len: u64) -> Self {
        Self { rows, data_type: data_type.clone(), dictionaries: Vec::new(), decoding_len }
    }

    /// The same rows as keys, into one dictionary for each leaf that has one.
    pub(crate) fn with_dictionaries(self, dictionaries: Vec<Arc<Dictionary>>) -> Self {
        let lens = dictionaries.iter().map(|dictionary| dictionary.decoding_len);
        Self {
            decoding_len: lens.fold(self.decoding_len, u64::saturating_add),
            dictionaries,
            ..self
        }
    }

    pub(crate) fn decoding_len(&self) -> u64 {
        self.decoding_len
    }

    /// Its rows, decoded on the CPU and without their dictionaries.
    pub(crate) fn decode(&self) -> Result<ArrayRef> {
        match &self.rows {
            Rows::Trees(column) => to_arrow(column, &self.data_type),
            Rows::Other(decode) => decode(),
        }
    }

    /// Gives some of its decoded rows their dictionaries back.
    pub(super) fn join(&self, field: &FieldRef, keys: ArrayRef) -> Result<ArrayRef, ArrowError> {
        join(field, keys, self.dictionaries.iter().map(|dictionary| &dictionary.values))
    }

    /// Whether [`for_query`](Self::for_query) decodes nothing.
    pub(super) fn is_queried_as_it_is(&self) -> bool {
        self.column().is_some() && self.dictionaries.is_empty()
    }

    /// Its rows as a column of `kind` for a query. For `Kind::Struct`, that has only their nulls.
    pub(super) fn for_query(&self, field: &FieldRef, kind: Kind) -> Result<Column<Bytes>> {
        let is_keys = !self.dictionaries.is_empty() && self.data_type.is_integer();
        match (&self.rows, kind) {
            (Rows::Trees(column), Kind::Struct) if !is_keys => {
                let nulls = Column::structure(column.len(), Vec::new())?;
                Ok(column
                    .validity()
                    .map_or(Ok(nulls.clone()), |it| nulls.with_validity(it.clone()))?)
            }
            (_, Kind::Struct) => {
                let array = self.join(field, self.decode()?)?;
                let validity = array.logical_nulls().map(|nulls| nulls.inner().sliced());
                let nulls = Column::structure(array.len() as u64, Vec::new())?;
                shared(with_nulls(nulls, validity.as_deref())?)
            }
            (Rows::Trees(column), _) if !is_keys => Ok(column.clone()),
            (Rows::Trees(keys), _) => {
                self.dictionaries[0].look_up(keys)?.ok_or_else(|| no_tree(field))
            }
            (Rows::Other(decode), _) => {
                let array = self.join(field, decode()?)?;
                let array = match array.as_any_dictionary_opt() {
                    Some(it) => arrow_select::take::take(it.values(), it.keys(), None)?,
                    None => array,
                };
                shared(from_arrow(&array)?.ok_or_else(|| no_tree(field))?)
            }
        }
    }
}

impl Dictionary {
    fn look_up(&self, keys: &Column<Bytes>) -> Result<Option<Column<Bytes>>> {
        if self.trees.get().is_none() {
            let trees = from_arrow(&not_empty(&self.values))?.map(shared).transpose()?;
            self.trees.get_or_init(|| trees);
        }
        let Some(Some(values)) = self.trees.get() else { return Ok(None) };
        Ok(derive::look_up(keys, values)?)
    }
}

/// Gives a column of keys its dictionaries back, if it has any, and checks that every key has a
/// value.
pub(crate) fn join<'a>(
    field: &FieldRef,
    keys: ArrayRef,
    dictionaries: impl Iterator<Item = &'a ArrayRef>,
) -> Result<ArrayRef, ArrowError> {
    let mut dictionaries = dictionaries.map(|values| values.to_data()).peekable();
    if dictionaries.peek().is_none() {
        return Ok(keys);
    }
    map_leaves(field, &keys, |leaf, keys| match leaf.data_type() {
        data_type @ DataType::Dictionary(key_type, _) if **key_type == *keys.data_type() => {
            let array = keys.to_data().into_builder().data_type(data_type.clone());
            array.child_data(Vec::from_iter(dictionaries.next())).build().map(make_array)
        }
        _ => Ok(keys),
    })
}

fn shared(column: Column<Vec<u8>>) -> Result<Column<Bytes>> {
    column.try_map(&mut |buffer| Ok(Bytes::new(buffer.clone())))
}

fn no_tree(field: &Field) -> Error {
    let (name, data_type) = (field.name(), field.data_type());
    invalid(format!(
        "a query cannot take the {data_type} of column {name:?}: its values are too large"
    ))
}
