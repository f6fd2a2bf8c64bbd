//! `warpfuse info` of a table.

use std::{collections::BTreeMap, fs::File};

use anyhow::Result;
use serde_json::json;
use warpfuse::file::{Entry, Table};

use super::add_attributes;
use crate::{
    archive::Archive,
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
    report.extend(json!({ "columns": columns }));
    Ok(report)
}

fn describe_column(table: &mut Table<'_, File>, column_idx: usize) -> Result<Report> {
    let n_groups = table.info().row_groups().len();
    let (mut plans, mut stored_len) = (BTreeMap::<_, usize>::new(), 0);
    for group_idx in 0..n_groups {
        let segment = table.segment(group_idx, column_idx)?;
        stored_len += segment.end - segment.start;
        let plan = table.head(group_idx, column_idx)?.map(|column| {
            (column.values().outline(), column.validity().map(|validity| validity.outline()))
        });
        *plans.entry(plan).or_default() += 1;
    }

    let field = table.schema().field(column_idx);
    let mut report = Report::new(json!({
        "name": field.name(),
        "type": field.data_type().to_string(),
        "nullable": field.is_nullable(),
        "raw_bytes": table.info().column_raw_lens()[column_idx],
        "stored_bytes": stored_len,
    }));
    let (name, data_type) = (field.name(), field.data_type());
    report.line("column", format_args!("{name:?}: {data_type}, {}", size_text(stored_len)));
    let mut listed = Vec::new();
    for (plan, count) in plans {
        let (values, validity) = plan.unwrap_or((ARROW_DATA.to_owned(), None));
        let nulls = validity.as_ref().map(|plan| format!(", nulls {plan}")).unwrap_or_default();
        let share = if count < n_groups { format!(" ({count} of {n_groups})") } else { "".into() };
        report.line("", format_args!("  {values}{nulls}{share}"));
        listed.push(json!({ "values": values, "validity": validity, "row_groups": count }));
    }
    report.extend(json!({ "plans": listed }));
    Ok(report)
}
