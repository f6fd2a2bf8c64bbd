//! Stands in for `vortex_file.rs` in a build without the `vortex` feature.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::RecordBatchReader;

use crate::{report::Report, stored_table::StoredTable};

const REMEDY: &str = "this build does not read Vortex files; build it with --features vortex";

pub fn open(path: &Path) -> Result<Box<dyn StoredTable>> {
    refuse(path)
}

pub fn read(_: &Path) -> Result<Box<dyn RecordBatchReader>> {
    bail!(REMEDY)
}

pub fn frames(path: &Path, _: &mut Report) -> Result<Vec<Vec<u8>>> {
    refuse(path)
}

pub fn describe(path: &Path) -> Result<Report> {
    refuse(path)
}

fn refuse<T>(path: &Path) -> Result<T> {
    Err(anyhow!(REMEDY)).with_context(|| format!("cannot read {}", path.display()))
}
