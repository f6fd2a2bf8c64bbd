//! `warpfuse verify` of a table.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use warpfuse::table::{Reading, Source};
use warpfuse_formats::table::{Format, compare};

use super::Args;
use crate::{
    args::{DeviceChoice, UsageError},
    report::{Report, table_text},
    table_file::open_original,
    table_report::{report_coverage, report_differences},
};

pub fn run(
    args: &Args,
    table: &dyn Source,
    ratio: Option<f64>,
    device: DeviceChoice,
) -> Result<Report> {
    let error = UsageError("--tensor and --plot are for arrays, not tables".into());
    ensure!(args.tensor.is_empty() && args.plot.is_none(), error);
    let (from, to) = (args.original.display(), args.input.display());
    let format = Format::of(&args.original).with_context(|| {
        UsageError(format!("{to} holds a table, but {from} is not a .parquet or .arrow file"))
    })?;
    let (original, device) =
        (open_original(format, &args.original, args.memory.max_input_len())?, device.open()?);
    let reading = Reading { device: &device, max_len: args.memory.max_len() };
    let differences =
        compare(original, table, reading).with_context(|| format!("cannot verify {to}"))?;

    let (schema, n_rows) = (table.schema(), table.n_rows());
    let mut report = Report::new(json!({
        "device": device.to_string(),
        "rows": n_rows,
        "columns": schema.fields().len(),
        "ratio": ratio,
    }));
    report.line("table", table_text(n_rows, schema.fields().len()));
    if let Some(ratio) = ratio {
        report.line("ratio", format_args!("{ratio:.2}"));
    }
    report_coverage(table.coverage(), &mut report);
    report_differences(differences, schema, &mut report);
    Ok(report)
}
