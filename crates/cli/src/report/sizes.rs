//! How reports show shapes, sizes and ratios.

use serde_json::{Value, json};
use warpfuse::file::{ArrayLayout, Order};

pub fn layout_json(layout: &ArrayLayout) -> Value {
    let order = if layout.order == Order::ColumnMajor { "F" } else { "C" };
    json!({ "dtype": layout.ty.to_string(), "shape": layout.shape, "order": order })
}

/// A shape as `--shape` spells it.
pub fn shape_text(shape: &[usize]) -> String {
    let extents: Vec<String> = shape.iter().map(usize::to_string).collect();
    if shape.is_empty() { "scalar".to_owned() } else { extents.join("x") }
}

/// The size of a table.
pub fn table_text(n_rows: u64, n_columns: usize) -> String {
    let plural = |count| if count == 1 { "" } else { "s" };
    format!("{n_rows} row{} of {n_columns} column{}", plural(n_rows), plural(n_columns as u64))
}

/// A number of bytes, in the largest unit that it fills.
pub fn size_text(n_bytes: u64) -> String {
    let units = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| n_bytes >> shift > 0) {
        Some((shift, unit)) => format!("{:.1} {unit}", n_bytes as f64 / (1u64 << shift) as f64),
        None => format!("{n_bytes} bytes"),
    }
}

/// Raw bytes over compressed bytes.
pub fn ratio(raw_len: u64, compressed_len: u64) -> f64 {
    raw_len as f64 / compressed_len as f64
}
