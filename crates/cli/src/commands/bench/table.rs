//! `warpfuse bench` of a table: against zstd Parquet on one core, and on a GPU if there is one.

mod gpu;

use std::{hint::black_box, io::Cursor, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use cpu_time::ThreadTime;
use serde_json::json;
use warpfuse::{
    Device,
    file::{Reader, Writer},
    table::{Reading, Source},
};
use warpfuse_formats::table::{Format, Input, compare, write_parquet};

use super::{Args, median};
use crate::{
    archive::MAX_GROUP_LEN,
    args::{DeviceChoice, Shape, UsageError},
    report::{Report, ratio, size_text, table_text},
    table_file::{open_original, open_vortex},
    table_report::{report_coverage, report_differences},
};

/// The table to time.
struct Loaded {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

/// One format's file in memory, and the CPU time that writing and reading it took.
struct Trial {
    file: Vec<u8>,
    write: Duration,
    read: Duration,
}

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
    let n_calls = args.repeat.map_or(5, usize::from);
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let ours = one_core.install(|| loaded.time_warpfuse(n_calls))?;
    let theirs = one_core.install(|| loaded.time_parquet(n_calls));

    // Even a small table is checked on the GPU that will be timed.
    let device = &device.gpu().cloned().map_or_else(Device::cpu, Device::from);
    let mut reader = Reader::new(Cursor::new(&ours.file))?;
    let mut table = reader.table("")?;
    let (info, reading) = (table.info().clone(), Reading { device, max_len: MAX_GROUP_LEN });
    let original =
        Input::from_batches(loaded.schema.clone(), loaded.batches.clone().into_iter().map(Ok));
    let differences = compare(original, &mut table, reading)?;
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

    let cpu = report.nest(ours.describe("one core", raw_len));
    report.extend(cpu.clone());
    report.extend(json!({ "cpu": cpu, "parquet": null }));
    match theirs {
        Ok(theirs) => {
            let parquet = report.nest(theirs.describe("zstd Parquet", raw_len));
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
        let n_calls = args.repeat.map_or(21, usize::from);
        let columns = Vec::from_iter(0..info.n_columns());
        let frames = gpu::frames(&mut table, [&columns[..]])?;
        let part = report.nest(gpu::measure(gpu, &frames, n_copies, n_calls)?);
        report.extend(part);
        if let Some(mut table) = open_vortex(args.input.path())? {
            let mut part = Report::default();
            part.gap();
            // Each column is read alone, because Vortex cuts each in its own places.
            let frames = gpu::frames(&mut *table, columns.chunks(1))?;
            report_coverage(table.coverage(), &mut part);
            let timed = part.nest(gpu::measure(gpu, &frames, n_copies, n_calls)?);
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

impl Loaded {
    fn time_warpfuse(&self, n_calls: usize) -> Result<Trial> {
        let write = |file: &mut Vec<u8>| {
            let mut writer = Writer::new(file)?;
            writer.write_table(
                "",
                RecordBatchIterator::new(self.batches.iter().cloned().map(Ok), self.schema.clone()),
            )?;
            writer.finish()?;
            Ok(())
        };
        let (file, write) = time_writing(n_calls, write)?;
        let read = cpu_time(n_calls, || {
            let mut reader = Reader::new(Cursor::new(&file))?;
            let (mut table, columns) =
                (reader.table("")?, Vec::from_iter(0..self.schema.fields().len()));
            let reading = Reading { device: &Device::cpu(), max_len: MAX_GROUP_LEN };
            Ok(table
                .batches(&columns, reading)?
                .try_for_each(|batch| black_box(batch).map(drop))?)
        })?;
        Ok(Trial { file, write, read })
    }

    fn time_parquet(&self, n_calls: usize) -> Result<Trial> {
        let write = |file: &mut Vec<u8>| write_parquet(file, &self.schema, &self.batches);
        let (file, write) = time_writing(n_calls, write)?;
        let open = Input::parquet_in_memory(file.clone());
        let read = cpu_time(n_calls, || open()?.try_for_each(|batch| black_box(batch).map(drop)))?;
        Ok(Trial { file, write, read })
    }
}

impl Trial {
    fn describe(&self, label: &str, raw_len: u64) -> Report {
        let (file_len, write, read) = (self.file.len() as u64, self.write, self.read);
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
}

/// The file that `write` makes, and the CPU time that this takes.
fn time_writing(
    n_calls: usize,
    write: impl Fn(&mut Vec<u8>) -> Result<()>,
) -> Result<(Vec<u8>, Duration)> {
    let mut file = Vec::new();
    let time = cpu_time(n_calls, || {
        file.clear();
        write(&mut file)
    })?;
    Ok((file, time))
}

fn gbps(len: u64, time: Duration) -> f64 {
    len as f64 / time.as_nanos().max(1) as f64
}

/// The median of this thread's CPU time, which other work on the machine hardly changes.
fn cpu_time(n_calls: usize, mut call: impl FnMut() -> Result<()>) -> Result<Duration> {
    call()?;
    let timed = |_| {
        let start = ThreadTime::try_now()?;
        call()?;
        Ok(start.try_elapsed()?)
    };
    (0..n_calls).map(timed).collect::<Result<_>>().map(median)
}
