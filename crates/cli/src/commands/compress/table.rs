//! `warpfuse compress` of a table.

use anyhow::{Context, Result};
use warpfuse::{Device, file::TableOptions, file::Writer};
use warpfuse_formats::table::{Format, Input};

use super::{Args, report};
use crate::{args::DeviceChoice, output::Output, report::Report, table_file::open_original};

pub fn run(args: &Args, format: Format, device: DeviceChoice) -> Result<Report> {
    let (from, to) = (args.input.path(), args.output_path()?);
    let input = open_original(format, from, args.memory.max_input_len())?;
    let mut output = Output::create(&to, args.force)?;
    let device = if let DeviceChoice::Cuda(_) = device { device.open()? } else { Device::cpu() };
    let options = args
        .row_group_rows
        .into_iter()
        .fold(TableOptions::new().device(&device), TableOptions::row_group_rows);
    let raw_len = compress(input, &mut output, &options)
        .with_context(|| format!("cannot compress {}", from.display()))?;
    Ok(report(&to, &device, raw_len, output.commit()?))
}

/// Gives the bytes that the table takes uncompressed.
fn compress(input: Input, output: &mut Output, options: &TableOptions) -> Result<u64> {
    let mut writer = Writer::new(output)?;
    input.store(&mut writer, "", options)?;
    let raw_len = writer.entries()[0].as_table().map_or(0, |table| table.raw_len());
    writer.finish()?;
    Ok(raw_len)
}
