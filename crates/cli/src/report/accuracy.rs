//! How reports show an array's bounds, and the errors that were measured.

use std::fmt::{self, Display};

use serde_json::{Value, json};
use warpfuse::{Accuracy, file::ArrayInfo};

use super::Report;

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

impl Report {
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
}

/// The measures that also apply to several arrays together.
pub fn accuracy_json(accuracy: &Accuracy) -> Value {
    json!({
        "max_error": accuracy.max_error(),
        "mean_error": accuracy.mean_error(),
        "rms_error": accuracy.rms_error(),
        "violations": accuracy.n_violations(),
        "ok": accuracy.n_violations() == 0,
    })
}
