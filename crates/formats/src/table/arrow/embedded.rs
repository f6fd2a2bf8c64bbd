//! The Arrow schema that a Parquet file keeps in its metadata, as the bytes of an IPC message.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use arrow_ipc::{Field, Int, Type, convert::try_fb_to_schema};
use arrow_schema::Schema;

use super::{
    CONTINUATION,
    schema::{check_column, message},
};

/// A schema message on its own, as a Parquet file embeds one. It is edited in place, so that what
/// the `arrow` crates cannot hold is kept.
#[derive(Clone)]
pub struct Embedded(pub Vec<u8>);

impl Embedded {
    /// Fails if the `arrow` crates would lose part of the types or the metadata of `columns`.
    pub fn check_columns(&self, columns: &[usize]) -> Result<()> {
        let all = self.root()?.fields().into_iter().flatten().enumerate();
        let wanted = BTreeSet::from_iter(columns);
        all.filter(|(idx, _)| wanted.contains(idx)).try_for_each(|(_, field)| check_column(field))
    }

    /// The schema, with 16 plain bytes for each 128-bit integer.
    pub fn to_schema(&self) -> Result<Schema> {
        let mut narrow = self.clone();
        let message = &mut narrow.0[self.start()..];
        for (field, int) in self.root()?.fields().into_iter().flatten().flat_map(wide_integers) {
            // Both types have their width as their first member.
            let type_at =
                field._tab.loc() + usize::from(field._tab.vtable().get(Field::VT_TYPE_TYPE));
            let width_at = int._tab.loc() + usize::from(int._tab.vtable().get(Int::VT_BITWIDTH));
            message[type_at] = Type::FixedSizeBinary.0;
            message[width_at..][..4].copy_from_slice(&(int.bitWidth() / 8).to_le_bytes());
        }
        Ok(try_fb_to_schema(narrow.root()?)?)
    }

    /// The message with only `columns`, in that order.
    pub fn project(&self, columns: &[usize]) -> Result<Self> {
        let fields = self.root()?.fields().context("its Arrow schema has no fields")?;
        let fits = columns.len() <= fields.len() && columns.iter().all(|&idx| idx < fields.len());
        ensure!(fits, "its Arrow schema has too few fields");
        // A flatbuffer list is its length, and then one slot for each field, which holds the
        // distance from that slot to the field. So only the length and the slots change.
        let list_at = fields.bytes().as_ptr().addr() - self.0.as_ptr().addr();
        let mut projected = self.clone();
        projected.0[list_at - 4..list_at].copy_from_slice(&(columns.len() as u32).to_le_bytes());
        for (at, &idx) in (list_at..).step_by(4).zip(columns) {
            let distance = (self.start() + fields.get(idx)._tab.loc()).wrapping_sub(at) as u32;
            projected.0[at..at + 4].copy_from_slice(&distance.to_le_bytes());
        }
        projected.root()?;
        Ok(projected)
    }

    fn start(&self) -> usize {
        if self.0.len() > 8 && self.0.starts_with(&CONTINUATION) { 8 } else { 0 }
    }

    fn root(&self) -> Result<arrow_ipc::Schema<'_>> {
        let message = message("its Arrow schema", &self.0[self.start()..])?;
        message.header_as_schema().context("its Arrow schema is another kind of message")
    }
}

fn wide_integers(field: Field<'_>) -> Vec<(Field<'_>, Int<'_>)> {
    let own = field.type_as_int().filter(|int| int.bitWidth() > 64).map(|int| (field, int));
    field.children().into_iter().flatten().flat_map(wide_integers).chain(own).collect()
}
