//! Raw files, which are values and nothing else. Any bytes could be that, so this module looks for
//! signs that a file is something else.

use std::{
    fs::File,
    io::{Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, bail};
use warpfuse::file::Format;

use super::{ArrayLayout, Contents};
use crate::args::UsageError;

/// What a command knows of a file, in case that is raw.
pub struct RawInput {
    pub layout: Option<ArrayLayout>,
    /// Whether a file of the right length is raw however it starts.
    pub is_trusted: bool,
}

impl RawInput {
    /// The contents of `file`, which is left at its start.
    pub(super) fn contents(self, file: &mut File, file_len: u64) -> Result<Contents> {
        let fits = self.layout.as_ref().is_some_and(|it| it.raw_len().ok() == Some(file_len));
        let mut start = Vec::new();
        file.take(Format::START_LEN as u64).read_to_end(&mut start)?;
        file.rewind()?;
        if let Some(format) = Format::starting_with(&start).filter(|_| !(fits && self.is_trusted)) {
            let otherwise = if fits { ", or pass --raw if it is only values" } else { "" };
            bail!("it starts as {} files do; {}{otherwise}", format.name, way_to_read(format));
        }
        self.layout.map(Contents::unnamed).context(UsageError(
            "a raw file needs --dtype and --shape, as in --dtype f32 --shape 100x500x500".into(),
        ))
    }
}

/// Refuses a `path` that names a format which is neither read nor written.
pub fn check_supported(path: &Path) -> Result<()> {
    let Some(Format { name, converter: Some(converter), .. }) = Format::named_by(path) else {
        return Ok(());
    };
    let (path, extension) = (path.display(), path.extension().unwrap_or_default().display());
    bail!(
        "{path} names the {name} format, and .{extension} files are not supported; use {KINDS} \
         instead, and convert with {converter}"
    )
}

const KINDS: &str = "a .npy, .safetensors, .parquet, .arrow or raw file";

fn way_to_read(format: &Format) -> String {
    match format.converter {
        Some(converter) => format!("convert it to {KINDS} with {converter}"),
        None => format!("give it the extension .{}", format.extension()),
    }
}
