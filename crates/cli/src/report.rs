//! What a command has to say, for a person and for a script.

mod accuracy;
mod sizes;

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde_json::{Map, Value};

pub use self::accuracy::{Bounds, accuracy_json};
pub use self::sizes::{layout_json, ratio, shape_text, size_text, table_text};
use crate::terminal::{escape, escape_json};

/// A command's result: a table of labelled lines, and the object that `--json` prints instead.
#[derive(Debug, Default)]
pub struct Report {
    object: Map<String, Value>,
    /// More members of that object, which are already JSON text.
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

    /// Takes over the lines and the failure of `part`, and returns its JSON for the caller to
    /// place.
    pub fn nest(&mut self, part: Self) -> Value {
        self.failure = self.failure.take().or(part.failure);
        self.lines.extend(part.lines);
        part.object.into()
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
