//! `warpfuse bench`

mod cpu;
mod field;
mod gpu;
mod table;

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use warpfuse::{DType, Device, Options, with_element};

use self::{cpu::CpuRig, field::Field, gpu::GpuRig};
use crate::{
    args::{CodecArgs, DeviceChoice, InputArgs, PredictorChoice, Shape},
    array_file::{ArrayLayout, NamedArray},
    element::Number,
    report::{Report, size_text},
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

/// An array on a device, and the buffers that timing it needs. Times are medians after a warm-up.
trait Rig<T> {
    /// Times a plain copy of the array.
    fn copy(&mut self) -> Result<Duration>;

    /// Times compressing the array and decoding it into a buffer of set bits, and gives what came back.
    fn round_trip(&mut self, options: &Options) -> Result<(Trial, &[T])>;
}

/// What a round trip took.
struct Trial {
    compress: Duration,
    decompress: Duration,
    frame_len: usize,
    /// `None` on the CPU.
    memory: Option<DeviceMemory>,
}

/// The device memory that a round trip needs beside its input and output.
#[derive(Clone, Copy)]
struct DeviceMemory {
    scratch_len: usize,
    /// Those made after the warm-up.
    driver_allocations: u64,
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
    let selected = input.contents.select(args.tensor.as_slice())?;
    let NamedArray { name, layout: stored } = selected.only("bench")?;
    let array_idx = input.contents.position(name).context("the tensor is missing")?;
    let shape = args.tile_to.as_ref().map_or(&stored.shape, |Shape(shape)| shape).clone();
    let layout = match args.as_dtype {
        Some(dtype) => ArrayLayout::new(dtype, shape, stored.order),
        None => stored.reshaped(shape),
    };
    let array = NamedArray { name: name.clone(), layout: layout.clone() };
    let options_of = |choice| args.codec.options(choice, args.codec.bound(), &array);
    let options = args.predictor.iter().map(options_of).collect::<Result<Vec<_>>>()?;
    let device = device.open()?;

    let mut report = Report::new(layout.to_json());
    report.line("array", format_args!("{array}, {}", size_text(layout.raw_len()?)));
    with_element!(layout.dtype, T => {
        Field::<T>::load(&input, array_idx, &layout)
            .and_then(|field| measure(args, &device, &field, &options, &mut report))
    })
    .with_context(|| format!("cannot time {}", args.input.path().display()))?;
    Ok(report)
}

fn measure<T: Number>(
    args: &Args,
    device: &Device,
    field: &Field<T>,
    options: &[Options],
    report: &mut Report,
) -> Result<()> {
    let n_calls = |default| args.repeat.map_or(default, usize::from);
    let mut rig: Box<dyn Rig<T>> = match device.gpu() {
        Some(gpu) => {
            report.line("device", device);
            Box::new(GpuRig::new(gpu, field, n_calls(21), args.two_pass)?)
        }
        None => {
            let n_threads = rayon::current_num_threads();
            report.extend(json!({ "threads": n_threads }));
            report.line("device", device);
            report.line("threads", n_threads);
            if args.two_pass {
                tracing::warn!("--two-pass changes nothing on the CPU");
            }
            Box::new(CpuRig::new(field, n_calls(5))?)
        }
    };
    let copy_gbps = 2.0 * field.gbps(rig.copy()?);
    report.extend(json!({
        "device": device.to_string(),
        "raw_bytes": field.raw_len(),
        "two_pass": args.two_pass && device.gpu().is_some(),
        "copy_gbps": copy_gbps,
    }));
    report.line("copy", format_args!("{copy_gbps:.2} GB/s, read plus written"));

    let mut runs = Vec::new();
    for options in options {
        let (trial, decoded) = rig.round_trip(options)?;
        report.gap();
        runs.push(report.nest(field.assess(options, &trial, decoded)?));
    }
    report.extend(runs[0].clone());
    report.extend(json!({ "runs": runs, "ok": report.failure.is_none() }));
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
