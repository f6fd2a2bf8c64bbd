//! Which format a file of arrays has, and which of its arrays `--tensor` chooses.

use std::{
    fs::File,
    io::{Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, bail};
use warpfuse::file::{self, ArrayLayout};
use warpfuse_formats::array::{ArrayFile, Contents, Format, NamedArray};
use warpfuse_formats::table;

use crate::{input::open_input, usage::UsageError};

const INPUTS: &str = "a .npy, .safetensors, .parquet, .arrow or raw file";
pub const ARRAYS: &str = "a .npy, .safetensors or raw file";

/// The format that the extension of `path` names. An error suggests `kinds`, the kinds of file that
/// the command takes there.
pub fn format_of(path: &Path, kinds: &str) -> Result<Format> {
    let name = path.display();
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "npy" => Ok(Format::Npy),
        "safetensors" => Ok(Format::Safetensors),
        "wf" => bail!("{name} names a compressed file, not {kinds}"),
        _ if table::Format::of(path).is_some() => {
            bail!("{name} names a table, but an array needs {ARRAYS}")
        }
        _ => check_supported(path, kinds).map(|()| Format::Raw),
    }
}

/// Refuses a `path` that names a format which is neither read nor written.
pub fn check_supported(path: &Path, kinds: &str) -> Result<()> {
    let Some(file::Format { name, converter: Some(converter), .. }) = file::Format::named_by(path)
    else {
        return Ok(());
    };
    let (path, extension) = (path.display(), path.extension().unwrap_or_default().display());
    bail!(
        "{path} names the {name} format, and .{extension} files are not supported; use {kinds} \
         instead, and convert with {converter}"
    )
}

/// Opens a file that describes itself, or a raw one of `layout`. With `is_surely_raw`, one of the
/// right length is taken for raw even if it starts as another format does.
pub fn open(path: &Path, layout: Option<ArrayLayout>, is_surely_raw: bool) -> Result<ArrayFile> {
    let format = format_of(path, INPUTS)?;
    let opened = open_input(path).and_then(|(mut file, len)| match format {
        Format::Npy => ArrayFile::npy(file),
        Format::Safetensors => ArrayFile::safetensors(file),
        Format::Raw => {
            let fits = layout.as_ref().is_some_and(|layout| layout.raw_len().ok() == Some(len));
            if !(fits && is_surely_raw) {
                check_looks_raw(&mut file, fits)?;
            }
            let need =
                "a raw file needs --dtype and --shape, as in --dtype f32 --shape 100x500x500";
            ArrayFile::raw(file, layout.context(UsageError(need.into()))?)
        }
    });
    opened.with_context(|| format!("cannot read {}", path.display()))
}

/// Any bytes could be values, so this looks for signs that a file is something else.
fn check_looks_raw(file: &mut File, has_right_len: bool) -> Result<()> {
    let mut start = Vec::new();
    file.take(file::Format::START_LEN as u64).read_to_end(&mut start)?;
    let Some(format) = file::Format::starting_with(&start) else { return Ok(file.rewind()?) };
    let way = match format.converter {
        Some(converter) => format!("convert it to {INPUTS} with {converter}"),
        None => format!("give it the extension .{}", format.extension()),
    };
    let otherwise = if has_right_len { ", or pass --raw if it is only values" } else { "" };
    bail!("it starts as {} files do; {way}{otherwise}", format.name)
}

/// The arrays that `--tensor` names, in the file's order, or all of them if it names none.
pub fn select(contents: &Contents, names: &[String]) -> Result<Contents> {
    if let Some(name) = names.iter().find(|name| contents.position(name).is_none()) {
        bail!(UsageError(format!("there is no tensor {name:?}; {}", listing(contents))));
    }
    let mut selected = contents.clone();
    selected.arrays.retain(|array| names.is_empty() || names.contains(&array.name));
    Ok(selected)
}

/// The array, for a `purpose` that takes just one.
pub fn only<'a>(contents: &'a Contents, purpose: &str) -> Result<&'a NamedArray> {
    let [array] = &contents.arrays[..] else {
        let fault = format!("{purpose} takes one array, which --tensor can choose");
        bail!(UsageError(format!("{fault}; {}", listing(contents))));
    };
    Ok(array)
}

/// The first few names.
pub fn listing(contents: &Contents) -> String {
    const N_SHOWN: usize = 4;
    let shown = contents.arrays.iter().take(N_SHOWN).map(|array| format!("{:?}", array.name));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match contents.arrays.len() {
        0 => "the file has no arrays".to_owned(),
        1 if contents.arrays[0].name.is_empty() => {
            "the file has one array, with no name".to_owned()
        }
        1..=N_SHOWN => format!("the file has {shown}"),
        n_arrays => format!("the file has {shown} and {} more", n_arrays - N_SHOWN),
    }
}
