//! `warpfuse decompress` of a table.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use warpfuse::table::{Batches, Reading, Selection, Source};
use warpfuse_formats::table::{Format, write};

use super::Args;
use crate::{
    args::{DeviceChoice, UsageError},
    array_file::check_supported,
    output::Output,
    report::{Report, table_text},
    table_report::report_coverage,
};

/// The value of `--rows`.
#[derive(Clone, Debug)]
pub enum Rows {
    Range(Option<i64>, Option<i64>),
    Listed(Vec<i64>),
}

impl FromStr for Rows {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| {
            text.trim().parse::<i64>().map_err(|_| "rows are A:B, or a list such as 7,3,120")
        };
        let end = |text: &str| (!text.trim().is_empty()).then(|| number(text)).transpose();
        match text.split_once(':') {
            Some((start, stop)) => match (end(start)?, end(stop)?) {
                // The order of ends that count from different sides depends on the table.
                (Some(start), Some(stop)) if (start < 0) == (stop < 0) && stop < start => {
                    Err("the range ends before it starts; A:B is from row A up to row B")
                }
                (start, stop) => Ok(Self::Range(start, stop)),
            },
            None => text.split(',').map(number).collect::<Result<_, _>>().map(Self::Listed),
        }
    }
}

pub fn run(args: &Args, table: &dyn Source, device: DeviceChoice) -> Result<Report> {
    let error = UsageError("--tensor and --region are for arrays, not tables".into());
    ensure!(args.tensor.is_empty() && args.region.is_none(), error);
    let (from, to) = (args.input.display(), args.output.display());
    check_supported(&args.output, "a .parquet or .arrow file")
        .map_err(|error| UsageError(error.to_string()))?;
    let format =
        Format::of(&args.output).filter(|&it| it != Format::Vortex).with_context(|| {
            UsageError(format!("{from} holds a table; end {to} in .parquet or .arrow"))
        })?;
    let selection = selection(args, table).map_err(|error| UsageError(error.to_string()))?;
    let n_columns = selection.positions(table.schema().fields().len()).len();
    let mut output = Output::create(&args.output, args.force)?;
    let device = device.open()?;

    let reading = Reading { device: &device, max_len: args.memory.max_len() };
    let written = write(format, &mut output, table, &selection, reading);
    let n_rows = written.with_context(|| format!("cannot decompress {from}"))?;
    let mut report = Report::new(json!({
        "output": args.output.to_string_lossy(),
        "device": device.to_string(),
        "file_bytes": output.commit()?,
        "rows": n_rows,
        "columns": n_columns,
    }));
    report_coverage(table.coverage(), &mut report);
    report.summary = Some(format!("{to}: {}, on {device}", table_text(n_rows, n_columns)));
    Ok(report)
}

/// Makes the library judge each name, row and condition, before any work is done.
fn selection(args: &Args, table: &dyn Source) -> warpfuse::Result<Selection> {
    let mut selection = args.conditions.iter().cloned().fold(Selection::new(), Selection::matching);
    if !args.column.is_empty() {
        selection = selection.columns(warpfuse::table::select(table.schema(), &args.column)?);
    }
    selection = match &args.rows {
        Some(Rows::Range(start, end)) => selection.slice(*start, *end, table.n_rows()),
        Some(Rows::Listed(rows)) => {
            selection.signed_indices(rows.iter().copied(), table.n_rows())?
        }
        None => selection,
    };
    Batches::new(table, &selection, Reading { device: &warpfuse::Device::cpu(), max_len: 0 })?;
    Ok(selection)
}
