//! warpfuse, through its public API, and the plain copy that it is held against.

mod arrays;
mod columns;

use anyhow::Result;
use rayon::prelude::*;
use warpfuse::cuda::{DeviceSlice, Gpu};

use super::Codecs;
use crate::job::{Job, Part};
use crate::record::Costs;
use crate::rig::{Stage, Trial, time};

pub struct Warpfuse;

impl Codecs for Warpfuse {
    /// Compiles every kernel, side by side.
    fn prepare(&self, gpu: &Gpu, jobs: &[Job]) {
        let (columns, fields): (Vec<_>, Vec<_>) = jobs.iter().partition(|j| j.part == Part::Column);
        let prepare_column = |job: &&Job| _ = columns::prepare(gpu, job.input);
        rayon::join(
            || arrays::prepare(gpu, &fields),
            || columns.par_iter().with_max_len(1).for_each(prepare_column),
        );
    }

    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>> {
        let mut trials = vec![Trial::new("copy", "driver", copy)];
        trials.extend(if job.part == Part::Column {
            columns::trials(job)
        } else {
            arrays::trials(job)
        });
        trials
    }
}

fn copy(Stage { stream, values, mut decoded, .. }: Stage) -> Result<Costs> {
    let nanos = time(stream, || Ok(stream.copy(&values, &mut decoded)?))?;
    Ok(Costs { packed_bytes: values.len(), compress_ns: nanos, decompress_ns: nanos })
}
