//! `warpfuse doctor`

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use warpfuse::{
    Bound, Device, Options,
    cuda::{Arch, Compiler, Context, DiskCache},
};

use super::cache;
use crate::{
    args::DeviceChoice,
    report::{Report, size_text},
};

/// Reports on every part, and fails only if the chosen device does not work.
pub fn run(choice: DeviceChoice) -> Report {
    let mut report = Report::new(json!({ "version": env!("CARGO_PKG_VERSION") }));
    report.line("warpfuse", env!("CARGO_PKG_VERSION"));
    let driver = report.nest(or_problem("driver", driver()));
    let gpus: Vec<_> = (0..Context::device_count().unwrap_or(0))
        .map(|ordinal| report.nest(or_problem(&format!("cuda:{ordinal}"), gpu(ordinal))))
        .collect();
    let bundled = report.nest(or_problem("bundled", bundled(choice)));
    let nvrtc = report.nest(or_problem("NVRTC", nvrtc(choice)));
    let cache = report.nest(or_problem("cache", cache()));
    report.extend(json!({ "driver": driver, "gpus": gpus, "bundled": bundled }));
    report.extend(json!({ "nvrtc": nvrtc, "cache": cache }));

    // `auto` would leave so small an array to the CPU.
    let device = choice.open().map(|device| device.gpu().cloned().map_or(device, Device::from));
    match device
        .with_context(|| format!("cannot use {choice}"))
        .and_then(|device| try_out(&device).map(|()| device))
    {
        Ok(device) => {
            report.extend(json!({ "device": device.to_string(), "ok": true }));
            report.line("device", format_args!("{device}: a test array round-trips"));
        }
        Err(error) => {
            report.extend(json!({ "device": null, "ok": false }));
            report.failure = Some(format!("{error:#}"));
        }
    }
    report
}

fn or_problem(label: &str, part: Result<Report>) -> Report {
    part.unwrap_or_else(|error| {
        let problem = format!("{error:#}");
        let mut report = Report::new(json!({ "problem": problem }));
        report.paragraph(label, &problem);
        report
    })
}

fn driver() -> Result<Report> {
    let (version, n_gpus) = Context::driver_version()
        .and_then(|version| Ok((version, Context::device_count()?)))
        .map_err(|error| {
            anyhow::anyhow!(
                "{error}\nA GPU needs NVIDIA's driver; in a container, also `--gpus all`."
            )
        })?;
    let mut report = Report::new(json!({ "cuda": version.to_string() }));
    report.line("driver", format_args!("supports CUDA {version}"));
    if n_gpus == 0 {
        report.line("", "It sees no GPU: check `nvidia-smi` and CUDA_VISIBLE_DEVICES.");
    }
    Ok(report)
}

fn gpu(ordinal: usize) -> Result<Report> {
    let context = Context::new(ordinal)?;
    let (name, arch, memory) = (context.name(), context.arch(), context.memory_info()?);
    let mut report = Report::new(json!({
        "name": name,
        "arch": arch.to_string(),
        "free_bytes": memory.free_bytes,
        "total_bytes": memory.total_bytes,
    }));
    let [free, total] = [memory.free_bytes, memory.total_bytes].map(|len| size_text(len as u64));
    report.line(&format!("cuda:{ordinal}"), format_args!("{name}, {arch}, {free} of {total} free"));
    Ok(report)
}

fn compiler(choice: DeviceChoice) -> Result<Compiler> {
    let ordinal = if let DeviceChoice::Cuda(ordinal) = choice { ordinal } else { 0 };
    // With a driver, only an NVRTC that suits it will do. Without one, any architecture finds the
    // same NVRTC, so this names an arbitrary one.
    Ok(match Context::new(ordinal) {
        Ok(context) => Compiler::new(&context)?,
        Err(_) => Compiler::cross(Arch::sm(80))?,
    })
}

fn bundled(choice: DeviceChoice) -> Result<Report> {
    let counts = compiler(choice)?.n_bundled();
    let by_name = counts.iter().map(|(arch, &count)| (arch.to_string(), json!(count)));
    let mut report = Report::new(serde_json::Map::from_iter(by_name).into());
    let texts = Vec::from_iter(counts.iter().map(|(arch, count)| format!("{count} for {arch}")));
    match texts.is_empty() {
        true => report.line("bundled", "no kernels"),
        false => report.line("bundled", format_args!("kernels: {}", texts.join(", "))),
    }
    Ok(report)
}

fn nvrtc(choice: DeviceChoice) -> Result<Report> {
    let compiler = compiler(choice)?;
    let (version, path) = compiler.nvrtc()?;
    let mut report =
        Report::new(json!({ "version": version.to_string(), "path": path.to_string_lossy() }));
    report.line("NVRTC", format_args!("{version} at {}", path.display()));
    Ok(report)
}

fn cache() -> Result<Report> {
    let (mut report, entries) = cache::overview(DiskCache::from_env().as_ref())?;
    report.extend(json!({ "entries": entries.len() }));
    Ok(report)
}

/// Checks that `device` writes and reads a small array just as the CPU does.
fn try_out(device: &Device) -> Result<()> {
    const SHAPE: [usize; 3] = [15, 24, 32];
    const BOUND: f32 = 1.0 / 1024.0;
    let values: Vec<f32> = (0..SHAPE.iter().product()).map(|i: usize| (i as f32).sqrt()).collect();
    let options = Options::new(Bound::Absolute(BOUND.into()));
    let frame = device.compress(&values, &SHAPE, &options)?;
    let expected = warpfuse::compress(&values, &SHAPE, &options)?;
    ensure!(frame == expected, "{device} does not write the same bytes as the CPU");
    let decoded = device.decompress::<f32>(&frame)?.values;
    let holds = values.iter().zip(&decoded).all(|(a, b)| (a - b).abs() <= BOUND);
    ensure!(holds, "{device} decodes a test array wrongly");
    Ok(())
}
