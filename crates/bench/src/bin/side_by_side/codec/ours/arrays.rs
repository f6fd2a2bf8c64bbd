//! Fields and weights, under each coder and each adaptive predictor or transform that they have the
//! axes for. A predictor of one axis sees an array of any shape as flat.

use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use warpfuse::cuda::Gpu;
use warpfuse::{Bound, Coder, Element, Options, Predictor};
use warpfuse_bench::array::gpu::round_trip;
use warpfuse_plan::with_element;

use crate::job::Job;
use crate::record::Costs;
use crate::rig::{Stage, Trial, time};

/// The codec's name, the setting's and the options.
fn settings(job: &Job) -> Vec<(String, String, Options)> {
    let mut options = Options::new(job.bound().map_or(Bound::Lossless, Bound::Absolute));
    if let Some(fill) = job.input.levels().and_then(|levels| levels.fill) {
        options = options.with_fill(fill);
    }
    let mut settings = Vec::new();
    let fits = |it: &&Predictor| it.block_shape().rank() <= job.shape.len();
    for &coder in Coder::ALL {
        let suits = |it: &&Predictor| match coder {
            Coder::Max => it.is_transform() && job.bound().is_some(),
            _ => it.is_adaptive(),
        };
        for predictor in Predictor::BUILT_IN.iter().filter(fits).filter(suits) {
            let options = options.clone().with_coder(coder).with_predictor(predictor.clone());
            settings.push((format!("warpfuse {coder}"), predictor.to_string(), options));
        }
    }
    settings
}

/// A bound or a shape never recompiles, so one job stands for all of its type and setting.
pub fn prepare(gpu: &Gpu, jobs: &[&Job]) {
    let (mut seen, mut kernels) = (Vec::new(), Vec::new());
    for job in jobs {
        for (codec, setting, options) in settings(job) {
            let spec = (job.input.ty, codec, setting);
            if !seen.contains(&spec) {
                seen.push(spec);
                kernels.extend([false, true].map(|decodes| (job, options.clone(), decodes)));
            }
        }
    }
    kernels.par_iter().with_max_len(1).for_each(|(job, options, decodes)| {
        let compile = with_element!(job.input.ty, T => compile::<T>);
        _ = compile(gpu, &job.shape, options, *decodes);
    });
}

fn compile<T: Element>(gpu: &Gpu, shape: &[usize], options: &Options, decodes: bool) -> Result<()> {
    match decodes {
        true => _ = gpu.decompressor::<T>(&options.descriptor(T::DTYPE, shape)?)?,
        false => _ = gpu.compressor::<T>(shape, options)?,
    }
    Ok(())
}

pub fn trials<'a>(job: &'a Job) -> Vec<Trial<'a>> {
    let run = with_element!(job.input.ty, T => run::<T>);
    let trial = |(codec, setting, options): (_, String, Options)| {
        Trial::new(codec, setting, move |stage| run(&job.shape, &options, stage))
    };
    settings(job).into_iter().map(trial).collect()
}

fn run<T: Element>(shape: &[usize], options: &Options, stage: Stage) -> Result<Costs> {
    let stream = stage.stream;
    let trial = round_trip::<T>(stage, (shape, options, false), |call| {
        time(stream, call).map(Duration::from_nanos)
    })?;
    let [compress_ns, decompress_ns] =
        [trial.compress, trial.decompress].map(|time| time.as_nanos() as u64);
    Ok(Costs { packed_bytes: trial.frame_len, compress_ns, decompress_ns })
}

#[test]
fn every_setting_is_valid() {
    let mut inputs = crate::input::tests::samples();
    inputs.extend(crate::input::tests::weights());
    let jobs = crate::job::tests::plan().jobs(&inputs).unwrap();
    for job in jobs.iter().filter(|job| job.part != crate::job::Part::Column) {
        let describe = |(_, _, options): &(_, _, Options)| {
            options.descriptor(job.input.ty, &job.shape).unwrap().spec().to_string()
        };
        let specs: std::collections::HashSet<_> = settings(job).iter().map(describe).collect();
        assert_eq!(specs.len(), 4 + usize::from(job.bound().is_some()), "{specs:?}");
    }
}
