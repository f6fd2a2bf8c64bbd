//! What a table's original file says beyond an Arrow schema and its batches. It is kept in the
//! attributes of the table's entry, which `docs/file-format.md` specifies.

use std::{collections::BTreeMap, io::Read};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use warpfuse::{file::Attributes, table::Source};

use super::{guard::guard, limits::check_metadata, parquet::Footer};

const PARQUET_KEY: &str = "warpfuse.parquet";
const ARROW_KEY: &str = "warpfuse.arrow";
const ZSTD_LEVEL: i32 = 3;
/// The most bytes that an attribute may decompress to.
const MAX_LEN: u64 = 256 << 20;
/// An attribute is decompressed in steps of this many bytes, and its size is checked after each.
const STEP_LEN: u64 = 4 << 20;
/// About the memory that a map of metadata takes, unless it is empty.
const MAP_LEN: u64 = 512;
/// About the memory that each entry of a map takes, or each batch in the list.
const ITEM_LEN: u64 = 64;

pub(super) type Metadata = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct Notes {
    pub(super) parquet: Option<Footer>,
    pub(super) arrow: ArrowNotes,
}

/// The metadata of an Arrow IPC file that is not in its schema.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ArrowNotes {
    pub(super) footer: Metadata,
    /// The rows and the metadata of each batch. Any metadata may describe how the rows are cut.
    pub(super) batches: Vec<(u64, Metadata)>,
}

impl ArrowNotes {
    fn from_json(json: &[u8], max_len: u64) -> Result<Self> {
        // Commas and braces inside text count too, so this errs on the side of more.
        let len_of = |pair: &[u8; 2]| match pair {
            [b',', _] => ITEM_LEN,
            [b'{', next] if *next != b'}' => MAP_LEN,
            _ => 0,
        };
        check_metadata(json.array_windows().map(len_of).sum(), max_len)?;
        Ok(serde_json::from_slice(json)?)
    }

    pub(super) fn has_batch_metadata(&self) -> bool {
        self.batches.iter().any(|(_, metadata)| !metadata.is_empty())
    }

    pub(super) fn has_metadata(&self) -> bool {
        !self.footer.is_empty() || self.has_batch_metadata()
    }
}

impl Notes {
    pub(super) fn add_to(&self, attributes: &mut Attributes) -> Result<()> {
        if let Some(footer) = &self.parquet {
            add(attributes, PARQUET_KEY, &footer.to_bytes()?, Footer::from_bytes)?;
        }
        if self.arrow.has_metadata() {
            add(attributes, ARROW_KEY, &serde_json::to_vec(&self.arrow)?, ArrowNotes::from_json)?;
        }
        Ok(())
    }

    /// Parses the notes in a table's attributes. `max_len` limits the memory that they take.
    pub(super) fn of(table: &dyn Source, max_len: u64) -> Result<Self> {
        let Some(attributes) = table.attributes() else { return Ok(Self::default()) };
        let parquet = parse(attributes, PARQUET_KEY, Footer::from_bytes, max_len)?;
        let arrow = parse(attributes, ARROW_KEY, ArrowNotes::from_json, max_len)?;
        Ok(Self { parquet, arrow: arrow.unwrap_or_default() })
    }
}

/// Compresses `bytes` into an attribute, after checking that `of` will be able to parse them.
fn add<T>(
    attributes: &mut Attributes,
    key: &str,
    bytes: &[u8],
    of: fn(&[u8], u64) -> Result<T>,
) -> Result<()> {
    check_len(bytes)?;
    of(bytes, u64::MAX)?;
    attributes.insert(key.into(), zstd::bulk::compress(bytes, ZSTD_LEVEL)?);
    Ok(())
}

fn parse<T>(
    attributes: &Attributes,
    key: &str,
    of: fn(&[u8], u64) -> Result<T>,
    max_len: u64,
) -> Result<Option<T>> {
    let parse = |stored: &Vec<u8>| {
        let (mut decoder, mut bytes) = (zstd::Decoder::with_buffer(&stored[..])?, Vec::new());
        while decoder.by_ref().take(STEP_LEN).read_to_end(&mut bytes)? > 0 {
            check_len(&bytes)?;
            check_metadata(bytes.len() as u64, max_len)?;
        }
        guard(|| of(&bytes, max_len))
    };
    attributes.get(key).map(parse).transpose().with_context(|| format!("cannot read its {key}"))
}

fn check_len(attribute: &[u8]) -> Result<()> {
    ensure!(attribute.len() as u64 <= MAX_LEN, "its metadata takes over 256 MiB");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_that_could_not_be_read_again_is_not_stored() {
        let footer = Metadata::from([("key".into(), ",".repeat(9 << 20))]);
        let notes = Notes { parquet: None, arrow: ArrowNotes { footer, batches: Vec::new() } };
        let error = notes.add_to(&mut Attributes::default()).unwrap_err();
        assert!(error.to_string().contains("over 512 MiB"), "{error}");
    }
}
