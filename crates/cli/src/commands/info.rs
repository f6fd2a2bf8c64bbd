//! `warpfuse info`

mod table;

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use warpfuse::file::{Attributes, Entry};
use warpfuse_formats::array::{NamedArray, RESERVED_PREFIX};

use crate::{
    archive::Archive,
    report::{Bounds, Report, layout_json, ratio, size_text},
    table_file::open_vortex,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The compressed file, or a .vortex file
    #[arg(value_name = "IN.wf")]
    input: PathBuf,
}

pub fn run(args: &Args) -> Result<Report> {
    if let Some(table) = open_vortex(&args.input)? {
        return table::describe_vortex(&*table, &args.input);
    }
    let mut archive = Archive::open(&args.input)?;
    let mut report = Report::default();
    add_attributes(archive.reader.attributes(), &mut report);
    let (mut entries, mut raw_len) = (Vec::new(), 0u64);
    for entry in archive.reader.entries().to_vec() {
        let part = match entry.as_table() {
            Some(_) => table::describe(&mut archive, &entry),
            None => describe_array(&mut archive, &entry),
        };
        let part = part.with_context(|| format!("cannot read {}", args.input.display()))?;
        entries.push(report.nest(part));
        if archive.reader.entries().len() > 1 {
            report.gap();
        }
        raw_len = raw_len.saturating_add(match entry.as_table() {
            Some(table) => table.raw_len(),
            None => archive.reader.array(&entry.name)?.raw_len(),
        });
    }

    let ratio = ratio(raw_len, archive.len);
    report.insert("entries", entries);
    report.extend(json!({ "raw_bytes": raw_len, "file_bytes": archive.len, "ratio": ratio }));
    report.line("raw size", size_text(raw_len));
    report.line("file size", size_text(archive.len));
    report.line("ratio", format_args!("{ratio:.2}"));
    Ok(report)
}

fn describe_array(archive: &mut Archive, entry: &Entry) -> Result<Report> {
    let spec = archive.reader.spec(&entry.name)?;
    let (array, layout) = (archive.reader.array(&entry.name)?, archive.reader.layout(&entry.name)?);

    let mut report = Report::new(json!({
        "name": entry.name,
        "kind": "array",
        "fill": array.fills().first(),
        "fills": array.fills(),
        "predictor": spec.as_ref().map(|spec| spec.predictor().to_string()),
        "coder": spec.as_ref().map(|spec| spec.coder().to_string()),
        "components": spec.as_ref().map(|spec| spec.n_components()),
        "segments": entry.segments.len(),
        "raw_bytes": array.raw_len(),
        "stored_bytes": entry.stored_len(),
    }));
    report.extend(Bounds::of(array).json());
    report.extend(layout_json(&layout));
    report.line("array", NamedArray { name: entry.name.clone(), layout });
    report.line("bound", Bounds::of(array));
    for fill in array.fills() {
        report.line("fill", format_args!("{fill:?}"));
    }
    if let Some(spec) = spec {
        report.line("predictor", spec.predictor());
        if spec.n_components() > 1 {
            report.line("components", spec.n_components());
        }
        report.line("coder", spec.coder());
    }
    let stored = size_text(entry.stored_len());
    report.line("segments", format_args!("{} ({stored})", entry.segments.len()));
    add_attributes(&entry.attributes, &mut report);
    Ok(report)
}

/// Shows the user's attributes: text as it is, and other values by their size.
fn add_attributes(attributes: &Attributes, report: &mut Report) {
    let mut object = Map::new();
    for (key, value) in attributes.iter().filter(|(key, _)| !key.starts_with(RESERVED_PREFIX)) {
        let value = str::from_utf8(value).map_or(json!({ "bytes": value.len() }), Value::from);
        report.line("attribute", format_args!("{key:?} = {value}"));
        object.insert(key.clone(), value);
    }
    report.extend(json!({ "attributes": object }));
}
