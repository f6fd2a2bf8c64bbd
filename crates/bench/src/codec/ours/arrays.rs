//! Fields, under each coder and each adaptive predictor that the field has the axes for.

use anyhow::Result;
use rayon::prelude::*;
use warpfuse::column::Type;
use warpfuse::cuda::{DeviceBuffer, DeviceSlice, Gpu, Status};
use warpfuse::{Bound, Coder, Element, Options, Predictor};

use crate::codec::Trial;
use crate::job::Job;
use crate::record::Costs;
use crate::rig::{Stage, time};

const CODERS: [(&str, Coder); 2] =
    [("warpfuse fast", Coder::Fast), ("warpfuse tight", Coder::Tight)];
const PREDICTORS: [Predictor; 3] =
    [Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D];

/// The codec's name, the setting's and the options.
fn settings(job: &Job) -> Vec<(&'static str, String, Options)> {
    let mut options = Options::new(job.bound().map_or(Bound::Lossless, Bound::Absolute));
    if let Some(fill) = job.input.levels.and_then(|levels| levels.fill) {
        options = options.with_fill(fill);
    }
    let mut settings = Vec::new();
    for (codec, coder) in CODERS {
        for predictor in &PREDICTORS[..job.shape.len()] {
            let options = options.clone().with_coder(coder).with_predictor(predictor.clone());
            settings.push((codec, predictor.to_string(), options));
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
        let compile = if job.input.ty == Type::F32 { compile::<f32> } else { compile::<f64> };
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
    let run = if job.input.ty == Type::F32 { run::<f32> } else { run::<f64> };
    let trial = |(codec, setting, options): (_, String, Options)| {
        Trial::new(codec, setting, move |stage| run(&job.shape, &options, stage))
    };
    settings(job).into_iter().map(trial).collect()
}

fn run<T: Element>(shape: &[usize], options: &Options, stage: Stage) -> Result<Costs> {
    let Stage { gpu, stream, values, mut packed, decoded, .. } = stage;
    let (values, mut decoded) = (values.cast::<T>()?, decoded.cast::<T>()?);
    let compressor = gpu.compressor::<T>(shape, options)?;
    let decompressor = gpu.decompressor::<T>(compressor.descriptor())?;
    let mut scratch = DeviceBuffer::uninit(gpu.context(), compressor.scratch_len())?;
    let mut status = DeviceBuffer::uninit(gpu.context(), 1)?;

    let compress_ns = time(stream, || {
        Ok(compressor.enqueue(&values, &mut packed, &mut scratch, &mut status, stream)?)
    })?;
    let frame = packed.slice(..Status::wait(&status, stream)?)?;
    let decompress_ns =
        time(stream, || Ok(decompressor.enqueue(&frame, &mut decoded, &mut status, stream)?))?;
    Status::wait(&status, stream)?;
    Ok(Costs { packed_bytes: frame.len(), compress_ns: Some(compress_ns), decompress_ns })
}

#[test]
fn every_setting_is_valid() {
    let inputs = crate::input::tests::samples();
    let jobs = crate::job::tests::plan().jobs(&inputs).unwrap();
    for job in jobs.iter().filter(|job| job.input.levels.is_some()) {
        let describe = |(_, _, options): &(_, _, Options)| {
            options.descriptor(f32::DTYPE, &job.shape).unwrap().spec().to_string()
        };
        let specs: std::collections::HashSet<_> = settings(job).iter().map(describe).collect();
        assert_eq!(specs.len(), 4, "{specs:?}");
    }
}
