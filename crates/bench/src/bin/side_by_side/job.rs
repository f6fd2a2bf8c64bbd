//! What to measure: each input at a size and a bound.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::input::{Input, Kind, ROW_UNIT};

/// The sizes and the bounds.
#[derive(clap::Args)]
pub struct Plan {
    /// Bounds, as fractions of each field's range. The sweep uses the first.
    #[arg(long, value_delimiter = ',', default_value = "1e-3,1e-2,1e-4", value_name = "R,…")]
    rel: Vec<f64>,
    /// The size that every input is grown to.
    #[arg(long, default_value_t = 1024, value_name = "MIB")]
    size: u32,
    /// The field to measure at many sizes, by its file's stem [default: the first]
    #[arg(long, value_name = "FIELD")]
    sweep: Option<String>,
    /// Those sizes.
    #[arg(long, value_delimiter = ',', value_name = "MIB,…")]
    #[arg(default_value = "1,4,16,64,256,1024,4096,10240")]
    sweep_sizes: Vec<u32>,
    /// Measure only weights and lossless fields: no bounds, columns or sweep.
    #[arg(long, conflicts_with_all = ["rel", "sweep", "sweep_sizes"])]
    lossless_arrays: bool,
}

/// The part of the benchmark that a job belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    #[default]
    Field,
    Weights,
    Column,
    Sweep,
}

/// An input, grown to `shape`: a field by mirroring, weights by repeating their rows, and a column by
/// whole copies.
#[derive(Debug)]
pub struct Job<'a> {
    pub part: Part,
    pub input: &'a Input,
    pub shape: Vec<usize>,
    /// The bound as a fraction of the range, unless the job is lossless.
    pub rel: Option<f64>,
}

impl Plan {
    /// The jobs, with those first that a time limit should not cut off.
    pub fn jobs<'a>(&self, inputs: &'a [Input]) -> Result<Vec<Job<'a>>> {
        ensure!(
            self.rel.iter().all(|&rel| 0.0 < rel && rel < 1.0),
            "--rel must be between 0 and 1"
        );
        ensure!(self.size > 0 && !self.sweep_sizes.contains(&0), "a size must be at least 1 MiB");
        let (&first_rel, other_rels) = self.rel.split_first().context("--rel names no bound")?;
        let (mut fields, mut weights, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for input in inputs {
            match input.kind {
                Kind::Field(_) => fields.push(input),
                Kind::Weights => weights.push(Job::new(Part::Weights, input, self.size, None)),
                Kind::Column(_) => columns.push(Job::new(Part::Column, input, self.size, None)),
            }
        }
        let swept = match &self.sweep {
            None => fields.first(),
            Some(name) => {
                let field = fields.iter().find(|field| field.name == *name);
                Some(field.with_context(|| format!("there is no field {name} to sweep"))?)
            }
        };
        let at = |rel| fields.iter().map(move |field| Job::new(Part::Field, field, self.size, rel));

        let lossless = weights.into_iter().chain(at(None));
        if self.lossless_arrays {
            let jobs: Vec<_> = lossless.collect();
            ensure!(!jobs.is_empty(), "--lossless-arrays needs a field or weights");
            return Ok(jobs);
        }
        let mut jobs: Vec<_> = at(Some(first_rel)).chain(lossless).chain(columns).collect();
        if let Some(field) = swept {
            let sweep = |&mib| Job::new(Part::Sweep, field, mib, Some(first_rel));
            jobs.extend(self.sweep_sizes.iter().map(sweep));
        }
        jobs.extend(other_rels.iter().flat_map(|&rel| at(Some(rel))));
        Ok(jobs)
    }
}

impl<'a> Job<'a> {
    fn new(part: Part, input: &'a Input, mib: u32, rel: Option<f64>) -> Self {
        let n_values = ((mib as usize) << 20) / input.ty.size();
        let shape = match part {
            Part::Column => vec![n_values.next_multiple_of(input.shape[0])],
            Part::Weights => {
                vec![n_values.div_ceil(input.shape[1]).next_multiple_of(ROW_UNIT), input.shape[1]]
            }
            Part::Field | Part::Sweep => cube(n_values, input.shape.len()),
        };
        Self { part, input, shape, rel }
    }

    pub fn n_values(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn n_bytes(&self) -> usize {
        self.n_values() * self.input.ty.size()
    }

    /// The absolute bound, unless the job is lossless.
    pub fn bound(&self) -> Option<f64> {
        self.rel.zip(self.input.levels()).map(|(rel, levels)| rel * (levels.max - levels.min))
    }
}

/// A shape of about `n_values` that is nearly a cube. All its extents but the first are one power
/// of two, so no codec pays for partly filled blocks, and cuSZp's whole vectors fit its rows.
fn cube(n_values: usize, rank: usize) -> Vec<usize> {
    let side = 1usize << n_values.ilog2().div_ceil(rank as u32);
    let mut shape = vec![side; rank];
    shape[0] = n_values / side.pow(rank as u32 - 1);
    shape
}

/// A shape with leading ones, to three axes.
pub fn three_axes(shape: &[usize]) -> [usize; 3] {
    let mut extents = [1; 3];
    extents[3 - shape.len()..].copy_from_slice(shape);
    extents
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::input::tests::{samples, weights};

    pub fn plan() -> Plan {
        Plan {
            rel: vec![1e-3, 1e-2],
            size: 64,
            sweep: None,
            sweep_sizes: vec![1, 10240],
            lossless_arrays: false,
        }
    }

    #[test]
    fn shapes_are_nearly_cubes() {
        assert_eq!(cube(1 << 28, 3), [256, 1024, 1024]);
        assert_eq!(cube(10 << 28, 3), [640, 2048, 2048]);
        assert_eq!(cube(1 << 27, 2), [8192, 16384]);
        assert_eq!(cube(3 << 18, 1), [3 << 18]);
    }

    #[test]
    fn every_input_is_covered() {
        let inputs = samples();
        let jobs = plan().jobs(&inputs).unwrap();
        let (columns, fields): (Vec<_>, Vec<_>) = jobs.iter().partition(|j| j.part == Part::Column);
        assert_eq!(columns.len(), inputs.len() - 1);
        assert!(columns.iter().all(|job| job.n_bytes() % job.input.bytes.len() == 0));
        let found: Vec<_> = fields.iter().map(|job| (job.n_bytes() >> 20, job.rel)).collect();
        let (first, second) = (Some(1e-3), Some(1e-2));
        assert_eq!(found, [(64, first), (64, None), (1, first), (10240, first), (64, second)]);
    }

    #[test]
    fn lossless_arrays_can_be_measured_alone() {
        let (mut inputs, alone) = (samples(), Plan { lossless_arrays: true, ..plan() });
        assert!(alone.jobs(&inputs[..1]).is_err());
        inputs.extend(weights());
        let jobs = alone.jobs(&inputs).unwrap();
        let names: Vec<_> = jobs.iter().map(|job| &job.input.name).collect();
        assert_eq!(names, ["model/bf16", "model/f8_e4m3", "model/i8", "relief"]);
        assert!(jobs.iter().all(|job| job.rel.is_none() && job.n_bytes() >> 20 == 64));
        assert!(jobs[..3].iter().all(|job| job.shape[1] == 3 && job.n_bytes() % 16 == 0));
    }

    #[test]
    fn bad_plans_are_refused() {
        let inputs = samples();
        assert!(Plan { sweep: Some("absent".into()), ..plan() }.jobs(&inputs).is_err());
        assert!(Plan { rel: vec![f64::NAN], ..plan() }.jobs(&inputs).is_err());
        assert!(Plan { size: 0, ..plan() }.jobs(&inputs).is_err());
    }
}
