//! Vortex files, which only a build with the `vortex` feature reads.

#![cfg_attr(not(feature = "vortex"), expect(unused_variables))]

use std::path::Path;

use anyhow::Result;
use warpfuse::table::Source;

use super::Input;

#[cfg(not(feature = "vortex"))]
const REMEDY: &str = "this build does not read Vortex files; build it with --features vortex";

/// Opens a Vortex file as a table that is decoded from the file's own buffers.
pub fn open_vortex(path: &Path) -> Result<Box<dyn Source>> {
    cfg_select! {
        feature = "vortex" => Ok(Box::new(warpfuse_vortex::Table::new(warpfuse_vortex::File::open(path)?))),
        _ => anyhow::bail!(REMEDY),
    }
}

/// The table as Vortex's own reader decodes it, so that it can be compared with what warpfuse
/// decodes.
pub(super) fn read(path: &Path) -> Result<Input> {
    cfg_select! {
        feature = "vortex" => {
            let file = warpfuse_vortex::File::open(path)?;
            let (schema, all) = (file.schema().clone(), Vec::from_iter(0..file.schema().fields().len()));
            let batches = file.row_groups(&all)?.map(move |rows| Ok(file.read_by_vortex(rows, &all)?));
            Ok(Input::from_batches(schema, batches))
        }
        _ => anyhow::bail!(REMEDY),
    }
}
