//! What several commands report of a table.

use arrow_schema::Schema;
use serde_json::{Value, json};
use warpfuse::table::Coverage;
use warpfuse_formats::table::Differences;

use crate::report::{Report, size_text};

/// Adds the values that did not come back.
pub fn report_differences(differences: Differences, schema: &Schema, report: &mut Report) {
    let count = differences.count;
    report.extend(json!({ "ok": count == 0, "violations": count }));
    report.line("violations", count);
    report.failure = differences.first.map(|(row, column_idx)| {
        let name = schema.field(column_idx).name();
        format!("{count} values differ; the first is in row {row} of {name:?}")
    });
}

/// Adds how much of a Vortex file was decoded by trees. Other tables have no coverage.
pub fn report_coverage(coverage: Option<Coverage>, report: &mut Report) {
    let Some(coverage) = &coverage else { return };
    report.extend(json!({ "coverage": coverage_json(coverage) }));
    let (mapped, unmapped) = (coverage.mapped_bytes, coverage.unmapped_bytes);
    // Rounded down, so that 100% means all.
    let percent = (coverage.share() * 1000.0).floor() / 10.0;
    report.line("mapped", format_args!("{percent:.1}% of {}", size_text(mapped + unmapped)));
    if !coverage.unmapped.is_empty() {
        report.line("by Vortex", unmapped_text(coverage));
    }
}

pub fn coverage_json(coverage: &Coverage) -> Value {
    json!({
        "mapped_bytes": coverage.mapped_bytes,
        "unmapped_bytes": coverage.unmapped_bytes,
        "unmapped": coverage.unmapped,
    })
}

pub fn unmapped_text(coverage: &Coverage) -> String {
    let names: Vec<_> = coverage.unmapped.iter().map(String::as_str).collect();
    format!("{} ({})", names.join(", "), size_text(coverage.unmapped_bytes))
}
