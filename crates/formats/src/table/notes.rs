//! What a table's original file says beyond an Arrow schema and its batches. It is kept in the
//! attributes of the table's entry, which `docs/file-format.md` specifies.

use std::{collections::BTreeMap, io::Read};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use warpfuse::{file::Attributes, table::Source};

use super::{guard::guard, parquet::Footer};

const PARQUET_KEY: &str = "warpfuse.parquet";
const ARROW_KEY: &str = "warpfuse.arrow";
const ZSTD_LEVEL: i32 = 3;
/// The most bytes that an attribute may decompress to.
const MAX_LEN: u64 = 256 << 20;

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
    pub(super) fn has_batch_metadata(&self) -> bool {
        self.batches.iter().any(|(_, metadata)| !metadata.is_empty())
    }

    pub(super) fn has_metadata(&self) -> bool {
        !self.footer.is_empty() || self.has_batch_metadata()
    }
}

impl Notes {
    pub(super) fn add_to(&self, attributes: &mut Attributes) -> Result<()> {
        let mut add = |key: &str, bytes: Vec<u8>| {
            ensure!(bytes.len() as u64 <= MAX_LEN, "its metadata takes over 256 MiB");
            attributes.insert(key.into(), zstd::bulk::compress(&bytes, ZSTD_LEVEL)?);
            Ok(())
        };
        if let Some(footer) = &self.parquet {
            add(PARQUET_KEY, footer.to_bytes()?)?;
        }
        if self.arrow.has_metadata() {
            add(ARROW_KEY, serde_json::to_vec(&self.arrow)?)?;
        }
        Ok(())
    }

    pub(super) fn of(table: &dyn Source) -> Result<Self> {
        let Some(attributes) = table.attributes() else { return Ok(Self::default()) };
        let parquet = parse(attributes, PARQUET_KEY, Footer::from_bytes)?;
        let arrow = parse(attributes, ARROW_KEY, |json| Ok(serde_json::from_slice(json)?))?;
        Ok(Self { parquet, arrow: arrow.unwrap_or_default() })
    }
}

fn parse<T>(attributes: &Attributes, key: &str, of: fn(&[u8]) -> Result<T>) -> Result<Option<T>> {
    let parse = |stored: &Vec<u8>| {
        let mut bytes = Vec::new();
        zstd::Decoder::with_buffer(&stored[..])?.take(MAX_LEN).read_to_end(&mut bytes)?;
        guard(|| of(&bytes))
    };
    attributes.get(key).map(parse).transpose().with_context(|| format!("its {key} is damaged"))
}
