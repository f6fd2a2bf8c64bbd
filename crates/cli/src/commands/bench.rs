//! `warpfuse bench`

mod table;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use warpfuse::{Accuracy, Bound, DType, Options, file::ArrayLayout};
use warpfuse_bench::array::{self, Plan, Trial};
use warpfuse_bench::timing::{N_GPU_CALLS, gbps};
use warpfuse_formats::array::NamedArray;

use crate::{
    args::{CodecArgs, DeviceChoice, InputArgs, PredictorChoice, Shape, UsageError, checked},
    array_file::{only, select},
    report::{Bounds, Report, layout_json, ratio, size_text},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    codec: CodecArgs,
    /// auto (chosen from the shape), or any that compress takes; several, with commas, are timed in turn
    #[arg(long, value_name = "NAMES", default_value = "auto", value_delimiter = ',')]
    predictor: Vec<PredictorChoice>,
    /// The tensor to time, of a file that has several
    #[arg(long, value_name = "NAME")]
    tensor: Option<String>,
    /// Mirror the array along each axis until it has this shape, as in 256x1024x1024; on a GPU,
    /// repeat a table until it has this many rows
    #[arg(long, value_name = "SHAPE")]
    tile_to: Option<Shape>,
    /// Convert the values to this type first
    #[arg(long = "as", value_name = "TYPE")]
    as_dtype: Option<DType>,
    /// On a GPU, compress by rate, scan and pack instead of in a single pass
    #[arg(long)]
    two_pass: bool,
    /// The timed calls to take the median of [default: 21 on a GPU, 5 on the CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: Option<u16>,
}

impl Args {
    fn n_calls(&self, is_on_gpu: bool) -> usize {
        self.repeat.map_or(if is_on_gpu { N_GPU_CALLS } else { 5 }, usize::from)
    }
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let array_flags = [
        ("--predictor", args.predictor.iter().any(PredictorChoice::is_named)),
        ("--tensor", args.tensor.is_some()),
        ("--as", args.as_dtype.is_some()),
        ("--two-pass", args.two_pass),
    ];
    if let Some(kind) = args.input.table_kind(&args.codec, &array_flags)? {
        return table::run(args, kind, device);
    }
    let input = args.input.open()?;
    let selected = select(&input.contents, args.tensor.as_slice())?;
    let NamedArray { name, layout: stored } = only(&selected, "bench")?;
    let array_idx = input.contents.position(name).context("the tensor is missing")?;
    let shape = args.tile_to.as_ref().map_or(&stored.shape, |Shape(shape)| shape).clone();
    let ty = args.as_dtype.map_or(stored.ty.clone(), Into::into);
    ensure!(
        ty.is_complex() == stored.ty.is_complex(),
        UsageError("--as cannot convert complex numbers".into())
    );
    let array =
        NamedArray { name: name.clone(), layout: ArrayLayout::new(ty, shape, stored.order) };
    let options = args.predictor.iter().map(|choice| checked(args.codec.options(choice)?, &array));
    let (options, layout) = (&options.collect::<Result<Vec<_>>>()?, &array.layout);
    let (raw_len, device) = (layout.raw_len()?, device.open()?);

    let (gpu, two_pass) = (device.gpu(), args.two_pass);
    let plan = Plan { layout, options, gpu, two_pass, n_calls: args.n_calls(gpu.is_some()) };
    let (copy, trials) = array::measure(&input, array_idx, &plan)
        .with_context(|| format!("cannot time {}", args.input.path().display()))?;

    let (mut report, copy_gbps) = (Report::new(layout_json(layout)), 2.0 * gbps(raw_len, copy));
    report.line("array", format_args!("{array}, {}", size_text(raw_len)));
    report.line("device", &device);
    if gpu.is_none() {
        report.extend(json!({ "threads": rayon::current_num_threads() }));
        report.line("threads", rayon::current_num_threads());
        if two_pass {
            tracing::warn!("--two-pass changes nothing on the CPU");
        }
    }
    report.extend(json!({
        "device": device.to_string(),
        "raw_bytes": raw_len,
        "two_pass": two_pass && gpu.is_some(),
        "copy_gbps": copy_gbps,
    }));
    report.line("copy", format_args!("{copy_gbps:.2} GB/s, read plus written"));
    let mut runs = Vec::new();
    for (options, (trial, accuracy)) in options.iter().zip(&trials) {
        report.gap();
        runs.push(report.nest(describe(layout, options, trial, accuracy)?));
    }
    report.extend(runs[0].clone());
    report.extend(json!({ "runs": runs, "ok": report.failure.is_none() }));
    Ok(report)
}

fn describe(
    layout: &ArrayLayout,
    options: &Options,
    trial: &Trial,
    accuracy: &Accuracy,
) -> Result<Report> {
    let relative =
        if let Bound::Relative(fraction) = options.bound() { Some(fraction) } else { None };
    let pointwise = Some(options.bound().pointwise()).filter(|&fraction| fraction > 0.0);
    let bounds = Bounds { absolute: accuracy.bound(), relative, pointwise };
    let (raw_len, spec) = (layout.raw_len()?, &trial.spec);
    let ratio = ratio(raw_len, trial.frame_len as u64);
    let (scratch_len, n_allocations) = trial.scratch_and_allocations.unzip();
    let mut report = Report::new(json!({
        "predictor": spec.predictor().to_string(),
        "coder": spec.coder().to_string(),
        "frame_bytes": trial.frame_len,
        "ratio": ratio,
        "compress_gbps": gbps(raw_len, trial.compress),
        "decompress_gbps": gbps(raw_len, trial.decompress),
        "scratch_bytes": scratch_len,
        "driver_allocations": n_allocations,
    }));
    report.line("predictor", spec.predictor());
    report.line("coder", spec.coder());
    report.line("ratio", format_args!("{ratio:.2}"));
    for (label, time) in [("compress", trial.compress), ("decompress", trial.decompress)] {
        report.line(label, format_args!("{:.2} GB/s ({time:.1?})", gbps(raw_len, time)));
    }
    if let Some((scratch_len, n_allocations)) = trial.scratch_and_allocations {
        report.line("scratch", size_text(scratch_len as u64));
        report.line("allocations", n_allocations);
    }
    report.line("bound", bounds);
    report.extend(bounds.json());
    report.accuracy(accuracy, bounds);
    Ok(report)
}
