//! Reports the values of a table that did not come back.

use arrow_schema::Schema;
use serde_json::json;
use warpfuse_formats::table::Differences;

use crate::report::Report;

pub fn report_differences(differences: Differences, schema: &Schema, report: &mut Report) {
    let count = differences.count;
    report.extend(json!({ "ok": count == 0, "violations": count }));
    report.line("violations", count);
    report.failure = differences.first.map(|(row, column_idx)| {
        let name = schema.field(column_idx).name();
        format!("{count} values differ; the first is in row {row} of {name:?}")
    });
}
