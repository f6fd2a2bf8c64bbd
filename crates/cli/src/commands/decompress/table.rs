//! `warpfuse decompress` of a table.

use anyhow::{Context, Result, ensure};
use arrow_schema::Schema;
use serde_json::json;
use warpfuse::table::{Reading, Source};
use warpfuse_formats::table::{Format, write};

use super::Args;
use crate::{
    args::{DeviceChoice, UsageError},
    array_file::check_supported,
    output::Output,
    report::{Report, table_text},
    table_report::report_coverage,
};

pub fn run(args: &Args, table: &mut dyn Source, device: DeviceChoice) -> Result<Report> {
    let error = UsageError("--tensor and --region are for arrays, not tables".into());
    ensure!(args.tensor.is_empty() && args.region.is_none(), error);
    let (from, to) = (args.input.display(), args.output.display());
    check_supported(&args.output, "a .parquet or .arrow file")
        .map_err(|error| UsageError(error.to_string()))?;
    let format =
        Format::of(&args.output).filter(|&it| it != Format::Vortex).with_context(|| {
            UsageError(format!("{from} holds a table; end {to} in .parquet or .arrow"))
        })?;
    let columns = select(table.schema(), &args.column)?;
    let n_rows = table.n_rows();
    let mut output = Output::create(&args.output, args.force)?;
    let device = device.open()?;

    let reading = Reading { device: &device, max_len: args.memory.max_len() };
    let written = write(format, &mut output, table, &columns, reading);
    written.with_context(|| format!("cannot decompress {from}"))?;
    let mut report = Report::new(json!({
        "output": args.output.to_string_lossy(),
        "device": device.to_string(),
        "file_bytes": output.commit()?,
        "rows": n_rows,
        "columns": columns.len(),
    }));
    report_coverage(table.coverage(), &mut report);
    report.summary = Some(format!("{to}: {}, on {device}", table_text(n_rows, columns.len())));
    Ok(report)
}

/// The positions of the columns called `names`, in that order, or of all if there are no names.
fn select(schema: &Schema, names: &[String]) -> Result<Vec<usize>> {
    if names.is_empty() {
        return Ok((0..schema.fields().len()).collect());
    }
    Ok(warpfuse::table::select(schema, names).map_err(|error| UsageError(error.to_string()))?)
}
