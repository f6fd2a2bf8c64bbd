//! `warpfuse info` of a table.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use warpfuse::file::Entry;
use warpfuse::table::{ColumnInfo, Source};

use super::add_attributes;
use crate::{
    archive::Archive,
    report::{Report, size_text, table_text},
    table_report::{coverage_json, report_coverage, unmapped_text},
};

pub fn describe(archive: &mut Archive, entry: &Entry) -> Result<Report> {
    let table = archive.reader.table(&entry.name)?;
    let (info, schema) = (table.info().clone(), table.schema().clone());
    let metadata: BTreeMap<_, _> = schema.metadata().iter().collect();
    let mut report = Report::new(json!({
        "name": entry.name,
        "kind": "table",
        "rows": info.n_rows(),
        "row_groups": info.row_groups().len(),
        "metadata": metadata,
        "raw_bytes": info.raw_len(),
        "stored_bytes": entry.stored_len(),
    }));
    let size = table_text(info.n_rows(), info.n_columns());
    match entry.name.as_str() {
        "" => report.line("table", size),
        name => report.line("table", format_args!("{name:?}: {size}")),
    }
    report.line("row groups", info.row_groups().len());
    for (key, value) in metadata {
        report.line("metadata", format_args!("{key:?} ({})", size_text(value.len() as u64)));
    }
    add_attributes(&entry.attributes, &mut report);

    let columns = describe_columns(&table, "compressed Arrow data", &mut report)?;
    report.insert("columns", columns);
    Ok(report)
}

pub fn describe_vortex(table: &dyn Source, path: &Path) -> Result<Report> {
    let (n_rows, file_len, mut report) =
        (table.n_rows(), fs::metadata(path)?.len(), Report::default());
    report.line("table", table_text(n_rows, table.schema().fields().len()));
    let columns = describe_columns(table, "no tree", &mut report);
    let columns = columns.with_context(|| format!("cannot read {}", path.display()))?;
    let entry = json!({ "name": "", "kind": "table", "rows": n_rows, "columns": columns });
    report.extend(json!({ "entries": [entry], "file_bytes": file_len }));
    report_coverage(table.coverage(), &mut report);
    report.line("file size", size_text(file_len));
    Ok(report)
}

/// Adds the lines of each column, and gives its JSON. `no_tree` is shown where no tree holds one.
fn describe_columns(table: &dyn Source, no_tree: &str, report: &mut Report) -> Result<Vec<Value>> {
    let (schema, mut columns) = (table.schema().clone(), Vec::new());
    for (column_idx, field) in schema.fields().iter().enumerate() {
        let ColumnInfo { stored_len, raw_len, outlines, coverage, .. } =
            table.inspect(column_idx)?;
        let (name, data_type) = (field.name(), field.data_type());
        report.line("column", format_args!("{name:?}: {data_type}, {}", size_text(stored_len)));
        let (n_groups, mut plans) = (outlines.values().sum::<usize>(), Vec::new());
        for (outline, count) in outlines {
            let (values, validity) =
                outline.map_or((no_tree.into(), None), |it| (it.values, it.validity));
            let nulls = validity.as_ref().map(|plan| format!(", nulls {plan}")).unwrap_or_default();
            let share =
                if count < n_groups { format!(" ({count} of {n_groups})") } else { "".into() };
            report.line("", format_args!("  {values}{nulls}{share}"));
            plans.push(json!({ "values": values, "validity": validity, "row_groups": count }));
        }
        let column = columns.push_mut(json!({
            "name": name,
            "type": data_type.to_string(),
            "nullable": field.is_nullable(),
            "stored_bytes": stored_len,
            "plans": plans,
        }));
        if let Some(raw_len) = raw_len {
            column["raw_bytes"] = raw_len.into();
        }
        if let Some(coverage) = coverage {
            column["coverage"] = coverage_json(&coverage);
            if !coverage.unmapped.is_empty() {
                report.line("", format_args!("  by Vortex: {}", unmapped_text(&coverage)));
            }
        }
    }
    Ok(columns)
}
