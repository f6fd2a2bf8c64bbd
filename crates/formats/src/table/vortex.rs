//! Vortex files, which only a build with the `vortex` feature reads.

use std::path::Path;

use anyhow::Result;
use warpfuse::table::Source;
#[cfg(feature = "vortex")]
use warpfuse_vortex::{File, Table};

use super::Input;

/// Opens a Vortex file as a table that is decoded from the file's own buffers.
#[cfg(feature = "vortex")]
pub fn open_vortex(path: &Path) -> Result<Box<dyn Source>> {
    Ok(Box::new(Table::new(File::open(path)?)))
}

/// The table as Vortex's own reader decodes it, so that it can be compared with that of the trees.
#[cfg(feature = "vortex")]
pub(super) fn read(path: &Path) -> Result<Input> {
    let file = File::open(path)?;
    let (schema, columns) =
        (file.schema().clone(), Vec::from_iter(0..file.schema().fields().len()));
    let batches =
        file.row_groups(&columns)?.map(move |rows| Ok(file.read_by_vortex(rows, &columns)?));
    Ok(Input::from_batches(schema, batches))
}

/// Refuses a Vortex file, and names the feature that reads it.
#[cfg(not(feature = "vortex"))]
pub fn open_vortex(_: &Path) -> Result<Box<dyn Source>> {
    anyhow::bail!(REMEDY)
}

#[cfg(not(feature = "vortex"))]
pub(super) fn read(_: &Path) -> Result<Input> {
    anyhow::bail!(REMEDY)
}

#[cfg(not(feature = "vortex"))]
const REMEDY: &str = "this build does not read Vortex files; build it with --features vortex";
