//! `warpfuse decompress`

mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use warpfuse::file::{Order, Wanted};
use warpfuse::table::Condition;
use warpfuse_formats::array::{ArrayWriter, Format, NamedArray};

use crate::{
    archive::Archive,
    args::{DeviceChoice, MemoryLimit, Selection, UsageError},
    array_file::{ARRAYS, format_of, only, select},
    output::Output,
    progress::progress_bar,
    report::{Report, layout_json, shape_text},
    table_file::open_vortex,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The compressed file, or a .vortex file
    #[arg(value_name = "IN.wf")]
    input: PathBuf,
    /// The file to write: .parquet or .arrow for a table; .npy, .safetensors, or raw little-endian values under an extension of no other format, such as .raw
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace the output if it exists
    #[arg(short, long)]
    force: bool,
    /// Write only this column of a table; repeat it for several, in the order wanted
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
    /// Write only the rows of a table that meet this, as in "dest in ('SFO', 'LAX') and dep_delay > 60"
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    /// Write only this range of a table's rows, as in 1000:2000 or -10:, or only those listed, as in 7,3,120
    #[arg(long, value_name = "A:B", allow_hyphen_values = true)]
    rows: Option<table::Rows>,
    /// Write only this tensor; repeat it for several
    #[arg(long, value_name = "NAME")]
    tensor: Vec<String>,
    /// Write only this box of an array, as in 0:8,100:200,: and read only what that needs
    #[arg(long, value_name = "BOX", allow_hyphen_values = true)]
    region: Option<Selection>,
    #[command(flatten)]
    memory: MemoryLimit,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    if let Some(table) = open_vortex(&args.input)? {
        return table::run(args, &*table, device);
    }
    let mut archive = Archive::open(&args.input)?;
    if archive.is_table() {
        return table::run(args, &archive.only_table()?, device);
    }
    let table_flags = [
        ("--column", !args.column.is_empty()),
        ("--where", !args.conditions.is_empty()),
        ("--rows", args.rows.is_some()),
    ];
    for (flag, is_given) in table_flags {
        ensure!(!is_given, UsageError(format!("{flag} is for tables, not arrays")));
    }
    let mut contents = select(&archive.contents()?, &args.tensor)?;
    if args.region.is_some() {
        let array = only(&contents, "--region")?;
        let fault = format!("{} is kept as bytes, so it has no regions", array.layout.ty);
        ensure!(!array.layout.ty.is_packed(), UsageError(array.prefix() + &fault));
    }
    let (selection, mut regions) = (args.region.clone().unwrap_or_default(), Vec::new());
    for NamedArray { layout, .. } in &mut contents.arrays {
        let region = selection.ranges(&layout.shape)?;
        *layout = layout.reshaped(selection.shape(&region));
        regions.push(region);
    }
    let format = format_of(&args.output, ARRAYS)?;
    if format != Format::Safetensors {
        only(&contents, "a .npy or raw file")?;
    }
    let header = format.header(&contents)?;
    let mut output = Output::create(&args.output, args.force)?;
    let device = device.open()?;

    let mut writer = ArrayWriter::new(&mut output, &header)?;
    let progress = progress_bar("decompressing", contents.raw_len()?);
    let wanted = contents.arrays.iter().zip(&regions);
    let wanted = wanted.map(|(array, region)| Wanted { name: &array.name, region: Some(region) });
    let sink = |array_idx, at, bytes: &[u8]| {
        progress.inc(bytes.len() as u64);
        writer.write(array_idx, at, bytes)
    };
    (archive.reader.read_bytes_with(&device, &Vec::from_iter(wanted), sink))
        .with_context(|| format!("cannot decompress {}", args.input.display()))?;
    let file_len = output.commit()?;
    progress.finish_and_clear();

    let mut report = Report::new(json!({
        "output": args.output.to_string_lossy(),
        "device": device.to_string(),
        "file_bytes": file_len,
        "arrays": contents.arrays.len(),
    }));
    let written = match &contents.arrays[..] {
        [array @ NamedArray { layout, .. }] => {
            if format == Format::Raw && layout.order == Order::ColumnMajor {
                let shape = shape_text(&layout.order.slowest_first(&layout.shape));
                tracing::warn!(
                    "the raw values keep their Fortran order: slowest axis first, {shape}"
                );
            }
            report.extend(layout_json(layout));
            array.to_string()
        }
        arrays => format!("{} tensors", arrays.len()),
    };
    report.summary = Some(format!("{}: {written}, on {device}", args.output.display()));
    Ok(report)
}
