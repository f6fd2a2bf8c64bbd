//! `warpfuse info` of a table.

use std::{collections::BTreeMap, fs::File};

use anyhow::Result;
use serde_json::json;
use warpfuse::file::{Entry, Table};

use super::add_attributes;
use crate::{
    archive::Archive,
    column_report::{Plan, column_report},
    report::{Report, size_text, table_text},
};

/// Stands for the plan of a column that has none.
const ARROW_DATA: &str = "compressed Arrow data";

pub fn describe(archive: &mut Archive, entry: &Entry) -> Result<Report> {
    let mut table = archive.reader.table(&entry.name)?;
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

    let mut columns = Vec::new();
    for column_idx in 0..info.n_columns() {
        columns.push(report.nest(describe_column(&mut table, column_idx)?));
    }
    report.insert("columns", columns);
    Ok(report)
}

fn describe_column(table: &mut Table<'_, File>, column_idx: usize) -> Result<Report> {
    let n_groups = table.info().row_groups().len();
    let (mut plans, stored_len) = (BTreeMap::<_, usize>::new(), table.stored_len(column_idx)?);
    for group_idx in 0..n_groups {
        let plan = table.head(group_idx, column_idx)?.as_ref().map(Plan::of);
        *plans.entry(plan).or_default() += 1;
    }
    let mut report = column_report(table.schema().field(column_idx), stored_len, plans, ARROW_DATA);
    report.extend(json!({ "raw_bytes": table.info().column_raw_lens()[column_idx] }));
    Ok(report)
}
