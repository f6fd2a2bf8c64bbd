//! `warpfuse verify` of a table.

use anyhow::{Context, Result};
use serde_json::json;

use super::Args;
use crate::{
    archive::Archive,
    args::{DeviceChoice, UsageError},
    report::{Report, ratio, table_text},
    table_diff::compare,
    table_file::TableKind,
};

pub fn run(args: &Args, mut archive: Archive, device: DeviceChoice) -> Result<Report> {
    let (from, to) = (args.original.display(), args.input.display());
    let kind = TableKind::of(&args.original).with_context(|| {
        UsageError(format!("{to} holds a table, but {from} is not a .parquet or .arrow file"))
    })?;
    let (original, file_len) = (kind.open(&args.original)?, archive.len);
    let mut table = archive.only_table()?;
    let device = device.open()?;
    let differences =
        compare(original, &mut table, &device).with_context(|| format!("cannot verify {to}"))?;

    let ratio = ratio(table.info().raw_len(), file_len);
    let mut report = Report::new(json!({
        "device": device.to_string(),
        "rows": table.info().n_rows(),
        "columns": table.info().n_columns(),
        "ratio": ratio,
    }));
    report.line("table", table_text(table.info().n_rows(), table.info().n_columns()));
    report.line("ratio", format_args!("{ratio:.2}"));
    differences.report(table.schema(), &mut report);
    Ok(report)
}
