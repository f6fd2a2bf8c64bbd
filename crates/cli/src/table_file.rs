//! Opens the table in a file of another format.

use std::path::Path;

use anyhow::{Context, Result};
use warpfuse::table::Source;
use warpfuse_formats::table::{self, Format, Input};

use crate::input::open_input;

/// The table at `path`, to be read once in batches of up to `max_len` bytes.
pub fn open_original(format: Format, path: &Path, max_len: u64) -> Result<Input> {
    let input = open_input(path).and_then(|(file, _)| Input::open(format, path, file, max_len));
    input.with_context(|| format!("cannot read {}", path.display()))
}

/// The table at `path` if that names a Vortex file, which commands take in place of a `.wf` file.
pub fn open_vortex(path: &Path) -> Result<Option<Box<dyn Source>>> {
    let open = || open_input(path).and_then(|_| table::open_vortex(path));
    let table = (Format::of(path) == Some(Format::Vortex)).then(open).transpose();
    table.with_context(|| format!("cannot read {}", path.display()))
}
