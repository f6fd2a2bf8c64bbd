//! Times query 6 of TPC-H over resident compressed columns, against a kernel that reads the same
//! columns uncompressed and one that only reads. It fails if an answer is wrong.
//!
//! Its argument is the scale, which is 10 by default.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpfuse::Device;
use warpfuse::column::Column;
use warpfuse::cuda::{Arg, DeviceBuffer, DeviceSlice, DeviceSliceMut, Executor, Gpu, Stream};
use warpfuse::query::Scalar;
use warpfuse_bench::timing::{N_GPU_CALLS, device_time, gbps};
use warpfuse_tests::query::Group;
use warpfuse_tests::query::tpch::{self, LineItems};

const NAMES: [&str; 4] = ["l_shipdate", "l_discount", "l_quantity", "l_extendedprice"];
const PLAIN_ROW_BYTES: usize = 28;
/// The threads in a CTA of either baseline.
const N_THREADS: u32 = 256;

fn main() -> Result<()> {
    let scale = std::env::args().nth(1).map_or(Ok(10.0), |text| text.parse::<f64>());
    let scale = scale.ok().filter(|&scale| scale >= 0.01).context("usage: q6_bench [SCALE]")?;

    let start = Instant::now();
    let items = tpch::generate(scale);
    let groups: Vec<Group> = items.par_iter().map(LineItems::encode).collect();
    let n_rows: usize = items.iter().map(|items| items.ship_dates.len()).sum();
    println!("lineitem at scale {scale}: {n_rows} rows, made in {:.1?}", start.elapsed());
    let encoded_bytes = describe(&groups, n_rows);

    let expected = Device::cpu().query(&tpch::q6(), &groups)?;
    let Some(Scalar::Int(revenue)) = expected.values[0] else {
        anyhow::bail!("no row is selected")
    };
    println!("revenue {}.{:04} from {} rows", revenue / 10_000, revenue % 10_000, expected.count);
    if let Some(known) = tpch::known_revenue(scale) {
        ensure!(revenue == known, "DuckDB's revenue is {known} ten-thousandths");
        println!("which is DuckDB's answer");
    }

    let gpu = Gpu::new(0)?;
    let stream = Stream::new(gpu.context())?;
    let upload = |column: &Column<Vec<u8>>| {
        column.try_map(&mut |bytes| warpfuse::Result::Ok(DeviceBuffer::from_slice(&stream, bytes)?))
    };
    let resident = groups.iter().map(|group| group.iter().map(upload).collect());
    let resident: Vec<Vec<_>> = resident.collect::<Result<_, _>>()?;
    let mut scan = gpu.scan(&tpch::q6(), &resident, Executor::Auto, &stream)?;
    let fused = device_time(&stream, N_GPU_CALLS, || scan.enqueue(&stream))?;
    let found = scan.answer(&stream)?;
    let (read, plain, plain_revenue) = baselines(&gpu, &stream, &items, n_rows)?;

    let plain_bytes = PLAIN_ROW_BYTES * n_rows;
    println!("\n{}: median of {N_GPU_CALLS} runs", gpu.context().name());
    println!("{:22}{:>10}{:>12}{:>14}", "", "µs", "GB/s read", "of read-only");
    for (name, n_bytes, time) in [
        ("read only", plain_bytes, read),
        ("query, uncompressed", plain_bytes, plain),
        ("query, compressed", encoded_bytes, fused),
    ] {
        let (micros, speed) = (time.as_secs_f64() * 1e6, gbps(n_bytes as u64, time));
        let share = 100.0 * speed / gbps(plain_bytes as u64, read);
        println!("{name:22}{micros:>10.1}{speed:>12.0}{share:>13.1}%");
    }
    let (gain, n_launches) = (plain.div_duration_f64(fused), scan.n_launches());
    println!(
        "The fused query is {gain:.2} times as fast as the uncompressed query, in {n_launches} launch(es)."
    );

    ensure!(found == expected, "the fused query gave {found:?}");
    ensure!(i128::from(plain_revenue) == revenue, "the uncompressed query gave {plain_revenue}");
    Ok(())
}

/// Prints each column's trees and size, and gives the size of all.
fn describe(groups: &[Group], n_rows: usize) -> usize {
    let mut total = 0;
    for (idx, name) in NAMES.iter().enumerate() {
        let trees = || groups.iter().map(|group| group[idx].values());
        let outlines = Vec::from_iter(trees().map(|tree| tree.outline()).collect::<BTreeSet<_>>());
        let n_bytes = trees().map(|tree| tree.buffer_bytes() as usize).sum::<usize>();
        let bits = 8.0 * n_bytes as f64 / n_rows as f64;
        println!("  {name:16}{bits:>6.2} bits a row  {}", outlines.join(" or "));
        total += n_bytes;
    }
    total
}

/// The time to read the plain columns, the time to query them, and the revenue.
fn baselines(
    gpu: &Gpu,
    stream: &Stream,
    items: &[LineItems],
    n_rows: usize,
) -> Result<(Duration, Duration, u64)> {
    // Rows of zeros, which are not selected, fill the last strip.
    let n_strips = n_rows.div_ceil(128);
    let starts = [0, 4, 12, 20].map(|bytes_before| bytes_before * 128 * n_strips);
    let mut table = DeviceBuffer::<u8>::zeroed(stream, PLAIN_ROW_BYTES * 128 * n_strips)?;
    let mut ends = starts;
    for LineItems { ship_dates, decimals } in items {
        let decimals = decimals.iter().map(|values| bytemuck::cast_slice(values));
        let columns = [bytemuck::cast_slice::<_, u8>(ship_dates)].into_iter().chain(decimals);
        for (bytes, end) in columns.zip(&mut ends) {
            stream.upload(bytes, &mut table.slice_mut(*end..*end + bytes.len())?)?;
            *end += bytes.len();
        }
    }

    let mut total = DeviceBuffer::<u64>::zeroed(stream, 1)?;
    let mut time = |entry, inputs: &[u64]| {
        let kernel =
            gpu.compiler().compile(tpch::BASELINES, warpfuse_kernels::HEADERS, &[], entry)?;
        let n_ctas = gpu.context().sm_count() * kernel.resident_ctas_per_sm(N_THREADS, 0)?;
        let output = total.device_ptr();
        let args: Vec<_> = inputs.iter().chain([&output]).map(Arg::of).collect();
        device_time(stream, N_GPU_CALLS, || {
            stream.fill_bytes(&mut total, 0)?;
            // SAFETY: each kernel takes its columns, their length and then the total, all of which
            // outlive the wait in `device_time`.
            unsafe { kernel.launch(stream, n_ctas, N_THREADS, 0, &args) }
        })
    };
    let read = time("read_all", &[table.device_ptr(), table.len() as u64 / 16])?;
    let columns = starts.map(|start| table.device_ptr() + start as u64);
    let plain = time("plain_q6", &[&columns[..], &[n_strips as u64]].concat())?;
    Ok((read, plain, stream.download_vec(&total)?[0]))
}
