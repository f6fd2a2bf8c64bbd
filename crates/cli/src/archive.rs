//! Opens the `.wf` file that a command was given.

use std::path::Path;

use anyhow::{Context, Result};
use warpfuse::file::{ArrayLayout, Entry, Reader, SharedFile, Table};
use warpfuse_formats::array::{Contents, NamedArray};

use crate::input::open_input;

/// The most bytes that a row group may decode to by default. `compress` cuts them at 1 GiB.
pub const MAX_GROUP_LEN: u64 = 4 << 30;

/// A `.wf` file whose directory has been checked.
pub struct Archive {
    pub reader: Reader<SharedFile>,
    /// The bytes in the file.
    pub len: u64,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let archive =
            open_input(path).and_then(|(file, len)| Ok(Self { reader: Reader::open(file)?, len }));
        archive.with_context(|| format!("cannot read {}", path.display()))
    }

    /// Whether it holds one table and nothing else.
    pub fn is_table(&self) -> bool {
        matches!(self.reader.entries(), [entry] if entry.as_table().is_some())
    }

    /// The table of an archive that [is one](Self::is_table).
    pub fn only_table(&mut self) -> Result<Table<'_, SharedFile>> {
        let name = self.reader.entries()[0].name.clone();
        Ok(self.reader.table(&name)?)
    }

    /// The arrays and the attributes of the archive. It is an error if any entry is a table.
    pub fn contents(&self) -> Result<Contents> {
        let array = |entry: &Entry| {
            let name = entry.name.clone();
            let layout = ArrayLayout::of(entry).with_context(|| {
                format!("the archive has the table {name:?} among other entries; use the library")
            })?;
            Ok(NamedArray { name, layout })
        };
        let arrays = self.reader.entries().iter().map(array).collect::<Result<_>>()?;
        Ok(Contents { arrays, attributes: self.reader.attributes().clone() })
    }
}
