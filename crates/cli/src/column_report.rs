//! What `info` says of one column of a table.

use std::collections::BTreeMap;

use arrow_schema::Field;
use serde_json::json;
use warpfuse::column::Column;

use crate::report::{Report, size_text};

/// The encodings of a column in one row group.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Plan {
    values: String,
    validity: Option<String>,
}

impl Plan {
    pub fn of<B>(column: &Column<B>) -> Self {
        let validity = column.validity().map(|validity| validity.outline());
        Self { values: column.values().outline(), validity }
    }
}

/// `plans` counts the row groups that have each. `no_plan` stands for that of those with none.
pub fn column_report(
    field: &Field,
    stored_len: u64,
    plans: BTreeMap<Option<Plan>, usize>,
    no_plan: &str,
) -> Report {
    let (name, data_type) = (field.name(), field.data_type());
    let mut report = Report::new(json!({
        "name": name,
        "type": data_type.to_string(),
        "nullable": field.is_nullable(),
        "stored_bytes": stored_len,
    }));
    report.line("column", format_args!("{name:?}: {data_type}, {}", size_text(stored_len)));
    let (n_groups, mut listed) = (plans.values().sum::<usize>(), Vec::new());
    for (plan, count) in plans {
        let Plan { values, validity } =
            plan.unwrap_or(Plan { values: no_plan.to_owned(), validity: None });
        let nulls = validity.as_ref().map(|plan| format!(", nulls {plan}")).unwrap_or_default();
        let share = if count < n_groups { format!(" ({count} of {n_groups})") } else { "".into() };
        report.line("", format_args!("  {values}{nulls}{share}"));
        listed.push(json!({ "values": values, "validity": validity, "row_groups": count }));
    }
    report.extend(json!({ "plans": listed }));
    report
}
