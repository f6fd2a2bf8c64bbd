//! `warpfuse info` of a `.vortex` file.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde_json::json;
use warpfuse_vortex::{Coverage, File};

use super::{add_coverage, all_columns, coverage_json, open_file, unmapped_text};
use crate::column_report::{Plan, column_report};
use crate::report::{Report, size_text, table_text};

/// Stands for the plan of a column that has none.
const NO_TREE: &str = "no tree";

/// Reads every array, since only the arrays name their encodings.
pub fn describe(path: &Path) -> Result<Report> {
    let (file, mut report) = (open_file(path)?, Report::default());
    report.line("table", table_text(file.n_rows(), file.schema().fields().len()));
    let (mut columns, mut total) = (Vec::new(), Coverage::default());
    for column_idx in all_columns(&file) {
        let described = describe_column(&file, column_idx);
        let (part, coverage) =
            described.with_context(|| format!("cannot read {}", path.display()))?;
        columns.push(report.nest(part));
        total += &coverage;
    }
    let file_len = fs::metadata(path)?.len();
    let entry = json!({ "name": "", "kind": "table", "rows": file.n_rows(), "columns": columns });
    report.extend(json!({ "entries": [entry], "file_bytes": file_len }));
    add_coverage(&total, &mut report);
    report.line("file size", size_text(file_len));
    Ok(report)
}

fn describe_column(file: &File, column_idx: usize) -> Result<(Report, Coverage)> {
    let (mut plans, mut coverage) = (BTreeMap::<_, usize>::new(), Coverage::default());
    for rows in file.row_groups(&[column_idx])? {
        let mapped = file.map(rows, column_idx)?;
        *plans.entry(mapped.column.as_ref().map(Plan::of)).or_default() += 1;
        coverage += &mapped.coverage;
    }
    let stored_len = coverage.mapped_bytes + coverage.unmapped_bytes;
    let mut report = column_report(file.schema().field(column_idx), stored_len, plans, NO_TREE);
    report.extend(json!({ "coverage": coverage_json(&coverage) }));
    if !coverage.unmapped.is_empty() {
        report.line("", format_args!("  by Vortex: {}", unmapped_text(&coverage)));
    }
    Ok((report, coverage))
}
