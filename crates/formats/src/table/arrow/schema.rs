//! Arrow schemas as IPC messages, and what they can say that the `arrow` crates cannot hold.

use std::{collections::BTreeSet, fmt::Display};

use anyhow::{Context, Error, Result, anyhow, ensure};
use arrow_ipc::{
    Endianness, Field, Int, KeyValue, Message, Type, convert::try_fb_to_schema,
    root_as_message_with_opts,
};
use arrow_schema::Schema;

use super::CONTINUATION;
use crate::table::{input::NOT_UTF8, notes::Metadata};

/// The most bytes of a message without its body, if each shared part counts as often as it is used.
const MAX_UNSHARED_LEN: usize = 128 << 20;

/// The schema of an IPC file or stream.
pub(super) fn convert(schema: arrow_ipc::Schema<'_>) -> Result<Schema> {
    ensure!(
        schema.endianness() == Endianness::Little,
        "its values are big-endian; write it again on a little-endian machine, as PyArrow can"
    );
    metadata(schema.custom_metadata())?;
    let checked = schema.fields().into_iter().flatten().try_for_each(check_column);
    checked.context("it cannot be kept as Arrow, so write it as Parquet")?;
    Ok(try_fb_to_schema(schema)?)
}

/// Refuses the 128-bit integers of Polars, and repeated keys, at any depth of a column.
fn check_column(column: Field<'_>) -> Result<()> {
    fn check(field: Field<'_>) -> Result<()> {
        let is_wide = field.type_as_int().is_some_and(|int| int.bitWidth() > 64);
        ensure!(!is_wide, "Arrow's Rust library lacks 128-bit integers");
        metadata(field.custom_metadata())?;
        field.children().into_iter().flatten().try_for_each(check)
    }
    check(column).with_context(|| format!("column {:?}", column.name().unwrap_or_default()))
}

/// Parses a message, which an error calls `what`.
pub(super) fn message<'a>(what: &str, bytes: &'a [u8]) -> Result<Message<'a>> {
    verified(what, root_as_message_with_opts, |it| &mut it.max_apparent_size, bytes)
}

/// Parses `what`, a message or a footer. The type of the parser's options belongs to whichever
/// release of `flatbuffers` Arrow was built with, so `size_limit` finds that field in them.
pub(super) fn verified<'a, O: Default, T, E: Display>(
    what: &str,
    parse: fn(&O, &'a [u8]) -> Result<T, E>,
    size_limit: fn(&mut O) -> &mut usize,
    bytes: &'a [u8],
) -> Result<T> {
    let mut options = O::default();
    *size_limit(&mut options) = MAX_UNSHARED_LEN;
    parse(&options, bytes).map_err(|cause| refusal(what, cause))
}

fn refusal(what: &str, cause: impl Display) -> Error {
    let cause = cause.to_string();
    match cause.lines().next().unwrap_or_default() {
        line if line.starts_with("Utf8") => anyhow!(NOT_UTF8),
        line if line.starts_with("Apparent size") => anyhow!("{what} takes over 128 MiB"),
        line => anyhow!("{what} is damaged: {line}"),
    }
}

pub(super) fn metadata<'a>(
    pairs: Option<impl IntoIterator<Item = KeyValue<'a>>>,
) -> Result<Metadata> {
    unique(pairs.into_iter().flatten().map(|pair| (pair.key(), pair.value())))
}

/// Metadata as a map, unless a key has several values. Arrow's C++ library keeps them all.
pub fn unique<'a>(
    pairs: impl Iterator<Item = (Option<&'a str>, Option<&'a str>)>,
) -> Result<Metadata> {
    let mut metadata = Metadata::new();
    for (key, value) in pairs {
        let (key, value) = (key.unwrap_or_default(), value.unwrap_or_default());
        let is_one = metadata.insert(key.into(), value.into()).is_none_or(|other| other == value);
        ensure!(
            is_one,
            "its metadata has several values for {key:?}, and Arrow's Rust library holds one"
        );
    }
    Ok(metadata)
}

/// A schema message on its own, as a Parquet file embeds one. It is edited in place, so that what
/// the `arrow` crates cannot hold is kept.
#[derive(Clone)]
pub struct Embedded(pub Vec<u8>);

impl Embedded {
    /// Checks that the `arrow` crates hold all that it says of `columns`.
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
        // A list is its length, and then the distance from each of its places to a field.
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
