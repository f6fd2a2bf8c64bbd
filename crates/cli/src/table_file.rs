//! Which files hold tables: those that `warpfuse-formats` reads and writes, and Vortex files.

use std::path::Path;

use anyhow::{Context, Result};
use warpfuse_formats::table::{Format, Input};

use crate::{input::open_input, vortex_file};

/// How a file holds its table, which its extension decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Other(Format),
    /// It is read, but never written.
    Vortex,
}

impl TableKind {
    /// The kind that `path` names, if it names a table.
    pub fn of(path: &Path) -> Option<Self> {
        if is_vortex(path) { Some(Self::Vortex) } else { Format::of(path).map(Self::Other) }
    }

    /// Opens the table at `path`, whose batches may take up to `max_len` bytes.
    pub fn open(self, path: &Path, max_len: u64) -> Result<Input> {
        let input = open_input(path).and_then(|(file, _)| match self {
            Self::Other(format) => Input::open(format, file, max_len),
            Self::Vortex => vortex_file::read(path).map(Input::from_batches),
        });
        input.with_context(|| format!("cannot read {}", path.display()))
    }
}

/// Whether `path` names a Vortex file, which commands also take in place of a `.wf` file.
pub fn is_vortex(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vortex"))
}
