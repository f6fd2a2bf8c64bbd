//! `warpfuse decompress`

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use warpfuse::file::Order;

use crate::{
    archive::Archive,
    args::DeviceChoice,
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
    /// The file to write: .npy, or raw little-endian values under any other extension
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace the output if it exists
    #[arg(short, long)]
    force: bool,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let mut archive = Archive::open(&args.input)?;
    let (name, array) = archive.only_array()?;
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
