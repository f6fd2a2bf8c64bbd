//! `warpfuse decompress`

mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use warpfuse::file::Order;

use crate::{
    archive::Archive,
    args::{DeviceChoice, UsageError},
    array_file::{ArrayLayout, ArrayWriter, FileKind},
    element::with_element,
    output::Output,
    report::{Report, shape_text},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The compressed file
    #[arg(value_name = "IN.wf")]
    input: PathBuf,
    /// The file to write: .parquet or .arrow for a table; .npy, or raw little-endian values under any other extension
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace the output if it exists
    #[arg(short, long)]
    force: bool,
    /// Write only this column of a table; repeat it for several, in the order wanted
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let mut archive = Archive::open(&args.input)?;
    if archive.is_table() {
        return table::run(args, archive, device);
    }
    let (name, array) = archive.only_array()?;
    ensure!(args.column.is_empty(), UsageError("--column is for tables, not arrays".into()));
    let (kind, layout) = (FileKind::of(&args.output)?, ArrayLayout::of(&array));
    let mut output = Output::create(&args.output, &args.input, args.force)?;
    let device = device.open()?;

    let mut writer = ArrayWriter::new(&mut output, kind, &layout)?;
    with_element!(layout.dtype, T => {
        let sink = |first, values: &[T]| writer.write(first, values);
        archive.reader.read_array_with(&device, &name, sink).map_err(anyhow::Error::from)
    })
    .with_context(|| format!("cannot decompress {}", args.input.display()))?;
    let file_len = output.commit()?;

    if kind == FileKind::Raw && layout.order == Order::ColumnMajor {
        let reversed = shape_text(&layout.order.slowest_first(&layout.shape));
        tracing::warn!("the raw values keep their Fortran order: slowest axis first, {reversed}");
    }
    let mut report = Report::new(json!({
        "output": args.output.to_string_lossy(),
        "device": device.to_string(),
        "file_bytes": file_len,
    }));
    report.extend(layout.to_json());
    report.summary = Some(format!("{}: {layout}, on {device}", args.output.display()));
    Ok(report)
}
