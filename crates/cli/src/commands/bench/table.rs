//! `warpfuse bench` of a table: against zstd Parquet on one core, and on a GPU if there is one.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, json};
use warpfuse::{Device, cuda::Gpu, file::Reader, table::Reading};
use warpfuse_bench::table::{Loaded, Trial};
use warpfuse_bench::{column, timing::gbps};
use warpfuse_formats::table::{Format, Input, compare};

use super::Args;
use crate::{
    archive::MAX_GROUP_LEN,
    args::{DeviceChoice, Shape, UsageError},
    report::{Report, ratio, size_text, table_text},
    table_file::{open_original, open_vortex},
    table_report::{report_coverage, report_differences},
};

pub fn run(args: &Args, format: Format, device: DeviceChoice) -> Result<Report> {
    let min_rows = match &args.tile_to {
        None => 1,
        Some(Shape(shape)) if shape.len() == 1 => shape[0].max(1),
        Some(_) => bail!(UsageError("for a table, --tile-to is a number of rows".into())),
    };
    let (path, device) = (args.input.path(), device.open()?);
    let batches = open_original(format, path, u64::MAX)?;
    let schema = batches.schema().clone();
    let timed = || {
        let loaded = Loaded { schema, batches: batches.collect::<Result<_, _>>()? };
        measure(args, &loaded, &device, min_rows)
    };
    timed().with_context(|| format!("cannot time {}", path.display()))
}

fn measure(args: &Args, loaded: &Loaded, device: &Device, min_rows: usize) -> Result<Report> {
    ensure!(loaded.batches.iter().any(|batch| batch.num_rows() > 0), "the table is empty");
    let n_calls = args.n_calls(false);
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let ours = one_core.install(|| loaded.time_warpfuse(n_calls))?;
    let theirs = one_core.install(|| loaded.time_parquet(n_calls));

    // Even a small table is checked on the GPU that will be timed.
    let device = &device.gpu().cloned().map_or_else(Device::cpu, Device::from);
    let mut reader = Reader::new(Cursor::new(&ours.file))?;
    let table = reader.table("")?;
    let (info, reading) = (table.info().clone(), Reading { device, max_len: MAX_GROUP_LEN });
    let original =
        Input::from_batches(loaded.schema.clone(), loaded.batches.clone().into_iter().map(Ok));
    let differences = compare(original, &table, reading)?;
    let raw_len = info.raw_len();
    let mut report = Report::new(json!({
        "device": device.to_string(),
        "rows": info.n_rows(),
        "columns": info.n_columns(),
        "raw_bytes": raw_len,
    }));
    let size = table_text(info.n_rows(), info.n_columns());
    report.line("table", format_args!("{size}, {}", size_text(raw_len)));
    report.line("device", device);

    let cpu = report.nest(describe(&ours, "one core", raw_len));
    report.extend(cpu.clone());
    report.extend(json!({ "cpu": cpu, "parquet": null }));
    match theirs {
        Ok(theirs) => {
            let parquet = report.nest(describe(&theirs, "zstd Parquet", raw_len));
            let write = theirs.write.div_duration_f64(ours.write);
            let read = theirs.read.div_duration_f64(ours.read);
            report.line("speed-up", format_args!("compress {write:.1}x, decompress {read:.1}x"));
            report.extend(
                json!({ "parquet": parquet, "compress_speedup": write, "decompress_speedup": read }),
            );
        }
        Err(error) => tracing::warn!("there is no comparison with Parquet: {error:#}"),
    }
    report_differences(differences, &loaded.schema, &mut report);

    if let Some(gpu) = device.gpu() {
        let n_copies = min_rows.div_ceil(info.n_rows() as usize);
        report.gap();
        let n_calls = args.n_calls(true);
        let columns = Vec::from_iter(0..info.n_columns());
        let frames = column::frames(&table, [&columns[..]])?;
        let part = report.nest(decode_on(gpu, &frames, n_copies, n_calls)?);
        report.extend(part);
        if let Some(table) = open_vortex(args.input.path())? {
            let mut part = Report::default();
            part.gap();
            // Each column is read alone, because Vortex cuts each in its own places.
            let frames = column::frames(&*table, columns.chunks(1))?;
            report_coverage(table.coverage(), &mut part);
            let timed = part.nest(decode_on(gpu, &frames, n_copies, n_calls)?);
            part.extend(timed);
            let part = report.nest(part);
            report.extend(json!({ "vortex": part }));
        }
        report.extend(json!({ "ok": report.failure.is_none() }));
    } else if args.tile_to.is_some() {
        tracing::warn!("--tile-to changes nothing for a table on the CPU");
    }
    Ok(report)
}

fn decode_on(gpu: &Gpu, frames: &[Vec<u8>], n_copies: usize, n_calls: usize) -> Result<Report> {
    let (mut report, mut runs, mut best_gbps) = (Report::default(), Map::new(), 0f64);
    if frames.is_empty() {
        tracing::warn!("the GPU has nothing to decode: every column is Arrow data");
        return Ok(report);
    }
    let column::Outcome { resident_len, decoded_len, copy, trials } =
        column::measure(gpu, frames, n_copies, n_calls)?;
    let copy_gbps = 2.0 * gbps(decoded_len, copy);
    report.line("resident", format!("{} to {}", size_text(resident_len), size_text(decoded_len)));
    report.line("copy", format_args!("{copy_gbps:.2} GB/s, read plus written"));
    for column::Trial { name, time, n_launches, is_right } in trials {
        let speed = gbps(decoded_len, time);
        best_gbps = best_gbps.max(speed);
        report.line(name, format_args!("{speed:.2} GB/s ({time:.1?}), launches: {n_launches}"));
        runs.insert(name.into(), json!({ "decompress_gbps": speed, "launches": n_launches }));
        if !is_right {
            report.failure = Some(format!("the {name} kernels and the CPU decode different rows"));
        }
    }
    report.extend(json!({
        "decompress_gbps": best_gbps,
        "copy_gbps": copy_gbps,
        "resident_bytes": resident_len,
        "decoded_bytes": decoded_len,
        "executors": runs,
    }));
    Ok(report)
}

fn describe(trial: &Trial, label: &str, raw_len: u64) -> Report {
    let (file_len, write, read) = (trial.file.len() as u64, trial.write, trial.read);
    let (ratio, [write_gbps, read_gbps]) =
        (ratio(raw_len, file_len), [write, read].map(|time| gbps(raw_len, time)));
    let mut report = Report::new(json!({
        "file_bytes": file_len,
        "ratio": ratio,
        "compress_gbps": write_gbps,
        "decompress_gbps": read_gbps,
    }));
    report.line(label, format_args!("ratio {ratio:.2} ({})", size_text(file_len)));
    report.line("", format_args!("compress {write_gbps:.2} GB/s ({write:.1?})"));
    report.line("", format_args!("decompress {read_gbps:.2} GB/s ({read:.1?})"));
    report
}
