//! What a command has to say, for a person and for a script.

use std::{
    fmt::{self, Display},
    io::{self, Write},
};

use serde_json::{Map, Value, json};
use warpfuse::Accuracy;
use warpfuse::file::{ArrayInfo, ArrayLayout, Order};

use crate::terminal::{escape, escape_json};

/// A command's result: a table of labelled lines, and the object that `--json` prints instead.
#[derive(Debug, Default)]
pub struct Report {
    object: Map<String, Value>,
    /// More members of that object, as text.
    verbatim: Vec<String>,
    lines: Vec<(String, String)>,
    /// A message for stderr, from a command whose real output is a file.
    pub summary: Option<String>,
    /// Why the command fails even though it has a result to show.
    pub failure: Option<String>,
}

impl Report {
    /// A report whose JSON has the keys of `object`.
    pub fn new(object: Value) -> Self {
        let mut report = Self::default();
        report.extend(object);
        report
    }

    /// Adds the keys of `object` to the JSON.
    pub fn extend(&mut self, object: Value) {
        if let Value::Object(object) = object {
            self.object.extend(object);
        }
    }

    /// Adds an object whose values are already JSON, for numbers that a [`Value`] would round.
    pub fn add_verbatim(&mut self, key: &str, members: Vec<(&str, String)>) {
        let members: Vec<_> = members.iter().map(|(key, json)| member(key, json)).collect();
        self.verbatim.push(member(key, object(&members)));
    }

    /// Adds a long list to the JSON, which `json!` would copy.
    pub fn insert(&mut self, key: &str, items: Vec<Value>) {
        self.object.insert(key.to_owned(), items.into());
    }

    /// Adds one line to the table, whatever characters `label` and `text` have.
    pub fn line(&mut self, label: &str, text: impl Display) {
        self.lines.push((escape(label), escape(&text.to_string())));
    }

    /// Adds several lines under one label.
    pub fn paragraph(&mut self, label: &str, text: &str) {
        for (i, line) in text.lines().enumerate() {
            self.line(if i == 0 { label } else { "" }, line);
        }
    }

    /// Adds an empty line to the table.
    pub fn gap(&mut self) {
        self.lines.push(Default::default());
    }

    /// Takes over the lines and the failure of `part`, and returns its JSON for the caller to place.
    pub fn nest(&mut self, part: Self) -> Value {
        self.failure = self.failure.take().or(part.failure);
        self.lines.extend(part.lines);
        part.object.into()
    }

    /// Adds the errors of an array, and fails the report if any value broke a promise.
    pub fn accuracy(&mut self, accuracy: &Accuracy, bounds: Bounds) {
        self.extend(accuracy_json(accuracy));
        self.extend(json!({ "psnr_db": accuracy.psnr() }));
        self.line("max error", format_args!("{:.5e}", accuracy.max_error()));
        if bounds.pointwise.is_some() {
            self.extend(json!({ "max_pointwise_error": accuracy.max_pointwise_error() }));
            self.line("max pointwise", format_args!("{:.5e}", accuracy.max_pointwise_error()));
        }
        self.line("mean error", format_args!("{:.5e}", accuracy.mean_error()));
        self.line("RMS error", format_args!("{:.5e}", accuracy.rms_error()));
        if let Some(psnr) = accuracy.psnr() {
            self.line("PSNR", format_args!("{psnr:.2} dB"));
        }
        let n_violations = accuracy.n_violations();
        self.line("violations", n_violations);
        self.failure = accuracy.first_violation().map(|first| {
            format!("the bound is broken, first at position {first}; violations: {n_violations}")
        });
    }

    pub fn print_json(&self, to: &mut dyn Write) -> io::Result<()> {
        let members = self.object.iter().map(|(key, value)| member(key, value));
        let members: Vec<_> = members.chain(self.verbatim.iter().cloned()).collect();
        writeln!(to, "{}", escape_json(&object(&members)))
    }

    pub fn print_text(&self, to: &mut dyn Write) -> io::Result<()> {
        let width = self.lines.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        for (label, text) in &self.lines {
            writeln!(to, "{}", format!("{label:width$}  {text}").trim_end())?;
        }
        self.summary.iter().try_for_each(|summary| writeln!(io::stderr(), "{}", escape(summary)))
    }
}

fn member(key: &str, json: impl Display) -> String {
    format!("{}:{json}", Value::from(key))
}

fn object(members: &[String]) -> String {
    format!("{{{}}}", members.join(","))
}

/// The findings that mean something for several arrays together too.
pub fn accuracy_json(accuracy: &Accuracy) -> Value {
    json!({
        "max_error": accuracy.max_error(),
        "mean_error": accuracy.mean_error(),
        "rms_error": accuracy.rms_error(),
        "violations": accuracy.n_violations(),
        "ok": accuracy.n_violations() == 0,
    })
}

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

/// The bounds that an array keeps.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub absolute: f64,
    /// The fraction of the range that the absolute bound came from.
    pub relative: Option<f64>,
    pub pointwise: Option<f64>,
}

impl Bounds {
    pub fn of(array: &ArrayInfo) -> Self {
        let (relative, pointwise) = (array.relative_bound(), array.pointwise_bound());
        Self { absolute: array.absolute_bound(), relative, pointwise }
    }

    pub fn json(self) -> Value {
        json!({ "abs_bound": self.absolute, "rel_bound": self.relative, "pointwise_bound": self.pointwise })
    }
}

impl Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let absolute = self.absolute;
        match (absolute == 0.0, self.relative, self.pointwise) {
            (true, _, Some(pointwise)) => write!(f, "pointwise {pointwise:e}"),
            (false, _, Some(pointwise)) => write!(f, "pointwise {pointwise:e} or abs {absolute:e}"),
            (true, None, None) => f.write_str("lossless"),
            (true, Some(relative), None) => write!(f, "lossless (rel {relative:e})"),
            (false, None, None) => write!(f, "abs {absolute:e}"),
            (false, Some(relative), None) => write!(f, "abs {absolute:.5e} (rel {relative:e})"),
        }
    }
}

/// Raw bytes over compressed bytes.
pub fn ratio(raw_len: u64, compressed_len: u64) -> f64 {
    raw_len as f64 / compressed_len as f64
}
