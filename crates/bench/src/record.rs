//! A line of the results: one setting of one codec on one job. `benches/report.py` reads them.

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
    /// None if the GPU does not do it.
    pub compress_ns: Option<u64>,
    pub decompress_ns: u64,
}

/// How the decoded values differ from the originals.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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
