//! `warpfuse decompress` of a table.

use anyhow::{Context, Result, ensure};
use arrow_schema::Schema;
use serde_json::json;

use super::Args;
use crate::{
    args::{DeviceChoice, UsageError},
    array_file::check_supported,
    output::Output,
    report::{Report, table_text},
    stored_table::StoredTable,
    table_file::{TableKind, Unmergeable},
};

pub fn run(args: &Args, table: &mut dyn StoredTable, device: DeviceChoice) -> Result<Report> {
    let error = UsageError("--tensor and --region are for arrays, not tables".into());
    ensure!(args.tensor.is_empty() && args.region.is_none(), error);
    let (from, to) = (args.input.display(), args.output.display());
    check_supported(&args.output).map_err(|error| UsageError(error.to_string()))?;
    let kind = TableKind::of(&args.output).filter(|&kind| kind != TableKind::Vortex);
    let kind = kind.with_context(|| {
        UsageError(format!("{from} holds a table; end {to} in .parquet or .arrow"))
    })?;
    let columns = select(&table.schema(), &args.column)?;
    let (schema, n_rows) = (table.schema().project(&columns)?, table.n_rows());
    let mut output = Output::create(&args.output, args.force)?;
    let device = device.open()?;

    let mut write = |kind: TableKind, output: &mut Output| {
        kind.write(
            output,
            schema.clone().into(),
            table.batches(&device, &columns, args.memory.max_len())?,
        )
    };
    let mut written = write(kind, &mut output);
    if written.as_ref().is_err_and(|error| error.is::<Unmergeable>()) {
        tracing::warn!("{Unmergeable}, so {to} has Arrow's stream format");
        drop(output);
        output = Output::create(&args.output, args.force)?;
        written = write(TableKind::ArrowStream, &mut output);
    }
    written.with_context(|| format!("cannot decompress {from}"))?;
    let mut report = Report::new(json!({
        "output": args.output.to_string_lossy(),
        "device": device.to_string(),
        "file_bytes": output.commit()?,
        "rows": n_rows,
        "columns": columns.len(),
    }));
    table.account(&mut report);
    report.summary = Some(format!("{to}: {}, on {device}", table_text(n_rows, columns.len())));
    Ok(report)
}

/// The positions of the columns called `names`, in that order, or of all if there are no names.
fn select(schema: &Schema, names: &[String]) -> Result<Vec<usize>> {
    let all: Vec<&String> = schema.fields().iter().map(|field| field.name()).collect();
    if names.is_empty() {
        return Ok((0..all.len()).collect());
    }
    let mut columns = Vec::new();
    for (i, name) in names.iter().enumerate() {
        ensure!(!names[..i].contains(name), UsageError(format!("--column {name} is given twice")));
        ensure!(all.contains(&name), UsageError(format!("no column {name:?} among {all:?}")));
        columns.extend((0..all.len()).filter(|&column_idx| all[column_idx] == name));
    }
    Ok(columns)
}
