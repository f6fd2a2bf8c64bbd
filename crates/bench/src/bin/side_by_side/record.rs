//! A line of the results: one setting of one codec on one job. `python/side_by_side` reads them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::job::{Job, Part};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub device: String,
    pub part: Part,
    pub input: String,
    /// The size of the input before it was grown.
    pub source_bytes: usize,
    pub bytes: usize,
    pub shape: Vec<usize>,
    pub rel: Option<f64>,
    pub bound: Option<f64>,
    pub codec: String,
    pub setting: String,
    #[serde(flatten)]
    pub costs: Option<Costs>,
    #[serde(flatten)]
    pub errors: Option<Errors>,
    /// Why there are no figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// The size and the times of a round trip.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Costs {
    pub packed_bytes: usize,
    pub compress_ns: u64,
    pub decompress_ns: u64,
}

/// How the decoded values differ from the originals.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Errors {
    /// The values that are out of bound, or with no bound those whose bits differ.
    pub n_wrong: u64,
    /// The largest absolute error under a bound.
    pub max_error: f64,
}

impl Record {
    /// A record with no figures yet.
    pub fn new(device: &str, job: &Job, codec: &str, setting: &str) -> Self {
        Self {
            device: device.into(),
            part: job.part,
            input: job.input.name.clone(),
            source_bytes: job.input.bytes.len(),
            bytes: job.n_bytes(),
            shape: job.shape.clone(),
            rel: job.rel,
            bound: job.bound(),
            codec: codec.into(),
            setting: setting.into(),
            ..Self::default()
        }
    }

    /// What went wrong, if anything. Wrong values count only for a codec that `must_be_right`.
    pub fn fault(&self, must_be_right: bool) -> Option<String> {
        let wrong = self.errors.filter(|errors| must_be_right && errors.n_wrong > 0);
        self.failure.clone().or(wrong.map(|errors| format!("{} values are wrong", errors.n_wrong)))
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { codec, setting, input, shape, .. } = self;
        write!(f, "{codec} ({setting}) on {input} {shape:?}")?;
        self.rel.map_or(Ok(()), |rel| write!(f, " at {rel:e}"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    /// A record of 1,000 bytes, whose `figures` are its packed bytes and both its times. The bound is 1.
    fn record(input: &str, codec: &str, figures: [u64; 3], max_error: f64) -> Record {
        let (is_column, [packed_bytes, compress_ns, decompress_ns]) =
            (input.contains('/'), figures);
        Record {
            device: "Card".into(),
            part: if is_column { Part::Column } else { Part::Field },
            input: input.into(),
            source_bytes: 100,
            bytes: 1000,
            rel: (!is_column).then_some(1e-3),
            bound: (!is_column).then_some(1.0),
            codec: codec.into(),
            costs: Some(Costs { packed_bytes: packed_bytes as usize, compress_ns, decompress_ns }),
            errors: Some(Errors { n_wrong: u64::from(max_error > 1.0), max_error }),
            ..Record::default()
        }
    }

    fn assert_reported(records: &[Record], expected: &[&str]) {
        let lines = records.iter().map(|record| serde_json::to_string(record).unwrap() + "\n");
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, lines.collect::<String>()).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/side_by_side/report.py");
        let output =
            Command::new("python3").args(["-B", script]).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report = String::from_utf8(output.stdout).unwrap();
        for text in expected {
            assert!(report.contains(text), "{text} is not in:\n{report}");
        }
    }

    #[test]
    fn the_report_shows_losses_and_voids_wrong_results() {
        let crashed = Some("crashed".into());
        let records = [
            record("a", "copy", [1000, 2, 2], 0.0),
            record("a", "warpfuse fast", [250, 10, 10], 1.0),
            record("a", "warpfuse fast", [500, 5, 5], 1.0),
            record("a", "cuSZp", [200, 20, 20], 1.01),
            record("b", "warpfuse fast", [100, 1, 1], 1.0),
            record("b", "cuSZp", [10, 1, 1], 1e9),
            Record {
                costs: None,
                errors: None,
                failure: crashed,
                ..record("b", "FSZ", [0; 3], 0.0)
            },
            record("c", "warpfuse fast", [1, 1, 1], 1.01),
        ];
        let expected = [
            "A plain copy moves 1,000 GB/s",
            "| a | 4.00 · **100** · **100** | **5.00** · 50 · 50 † |  |",
            "| b | **10.00** · **1,000** · **1,000** | ✗ | ✗ |",
            "| c | ✗ |",
            "| 0.001, fastest (1 of 3 fields) | 2.00 · **200** · **200** | **5.00** · 50 · 50 † |",
            "| Lossy fields | ratio | 1 of 3 | a at 0.001 (cuSZp 1.25×) |",
            "| FSZ | crashed | 1 | b |",
        ];
        assert_reported(&records, &expected);
    }

    #[test]
    fn the_report_has_weights() {
        let weights = |codec, figures| Record {
            part: Part::Weights,
            ..record("m/bf16", codec, figures, 0.0)
        };
        let records = [
            weights("warpfuse fast", [715, 4, 1]),
            weights("ANS", [670, 5, 5]),
            weights("ANS", [800, 2, 2]),
        ];
        let expected = [
            "### Weights",
            "| m/bf16, smallest | 1.399 · **250** · **1,000** | **1.493** · 200 · 200 |",
            "| m/bf16, fastest | **1.399** · 250 · **1,000** | 1.250 · **500** · 500 |",
            "| Weights | ratio | 1 of 1 | m/bf16 (ANS 1.07×) |",
            "| Weights | compress | 1 of 1 | m/bf16 (ANS 2.00×) |",
        ];
        assert_reported(&records, &expected);
    }

    #[test]
    fn the_report_adds_up_a_table() {
        let records = [
            record("t/x", "warpfuse", [100, 15, 1], 0.0),
            record("t/y", "warpfuse", [400, 25, 3], 0.0),
            record("t/x", "Cascaded", [500, 10, 2], 0.0),
            record("t/y", "Cascaded", [500, 10, 8], 0.0),
        ];
        let row = "| t, smallest (2 columns) | **4.00** · 50 · **500** | 2.00 · **100** · 200 |";
        assert_reported(&records, &[row, "| Columns | compress | 2 of 2 |"]);
    }
}
