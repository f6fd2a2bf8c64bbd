//! Parses IPC messages, schemas and metadata, and refuses what the `arrow` crates cannot hold.

use std::fmt::Display;

use anyhow::{Context, Error, Result, anyhow, ensure};
use arrow_ipc::{
    Endianness, Field, KeyValue, Message, convert::try_fb_to_schema, root_as_message_with_opts,
};
use arrow_schema::Schema;

use crate::table::{input::NOT_UTF8, notes::Metadata};

/// The most bytes in the head of a message or in a footer. A flatbuffer can refer to one object
/// many times, and each reference counts that object's bytes again.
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
pub(super) fn check_column(column: Field<'_>) -> Result<()> {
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
/// release of `flatbuffers` Arrow was built with, so it cannot be named here. Instead, `size_limit`
/// picks the limit on size out of those options.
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
