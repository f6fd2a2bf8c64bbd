//! Times the text columns of TPC-H's `lineitem` on a GPU: decoding each into Arrow's offsets and bytes,
//! and query 12's filter against kernels on the plain columns. It fails if a result is wrong.
//!
//! Its arguments are the scale, which is 10 by default, and the row groups for each unit of it, which
//! are 6.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpfuse::column::{self, Column, Type};
use warpfuse::cuda::{Arg, DeviceBuffer, DeviceSlice, DeviceSliceMut, Executor, Gpu, Stream};
use warpfuse_bench::timing::{N_GPU_CALLS, device_time, gbps};
use warpfuse_tests::query::tpch::{self, Shipments, TEXT_NAMES};

/// The threads in a CTA of either baseline.
const N_THREADS: u32 = 256;

type Resident = Column<DeviceBuffer<u8>>;

fn main() -> Result<()> {
    let argument = |idx, usual| std::env::args().nth(idx).map_or(Ok(usual), |it| it.parse::<f64>());
    let usage = "usage: text_bench [SCALE [GROUPS_PER_SCALE]]";
    let (scale, groups_per_scale) =
        (argument(1, 10.0).context(usage)?, argument(2, 6.0).context(usage)?);
    let gpu = Gpu::new(0)?;
    let stream = Stream::new(gpu.context())?;

    let groups =
        tpch::shipments(scale, (scale * groups_per_scale).ceil() as i32, tpch::FULL_POOL_BYTES);
    let n_rows: usize = groups.iter().map(|group| group.dates[0].len()).sum();
    println!("lineitem at scale {scale}: {n_rows} rows in {} row groups", groups.len());
    println!(
        "{}: median of {N_GPU_CALLS} runs, in GB/s of text (with offsets)",
        gpu.context().name()
    );
    println!(
        "{:16}{:>10}{:>18}{:>18}{:>10}",
        "", "bits/row", "specialised", "interpreter", "bind, ms"
    );
    for (idx, name) in TEXT_NAMES.iter().enumerate() {
        print!("{name:16}");
        decode(&gpu, &stream, &groups, idx, n_rows)?;
    }
    q12(&gpu, &stream, &groups, n_rows)
}

fn upload(stream: &Stream, column: &Column<Vec<u8>>) -> warpfuse::Result<Resident> {
    column.try_map(&mut |bytes| Ok(DeviceBuffer::from_slice(stream, bytes)?))
}

fn decode(
    gpu: &Gpu,
    stream: &Stream,
    groups: &[Shipments],
    idx: usize,
    n_rows: usize,
) -> Result<()> {
    let encoded: Vec<_> = groups.par_iter().map(|group| group.text[idx].encode()).collect();
    let stored: u64 = encoded.iter().flat_map(Column::trees).map(|tree| tree.buffer_bytes()).sum();
    print!("{:>10.1}", 8.0 * stored as f64 / n_rows as f64);
    let resident =
        encoded.iter().map(|column| upload(stream, column)).collect::<Result<Vec<_>, _>>()?;
    let mut trees = Vec::new();
    for column in &resident {
        let views = column.try_map(&mut |buffer| warpfuse::Result::Ok(buffer.view()))?;
        trees.extend(column::text_trees(&views, Type::I32)?);
    }
    let expected = groups
        .iter()
        .flat_map(|it| [bytemuck::cast_slice(&it.text[idx].offsets), &it.text[idx].bytes[..]]);
    let expected: Vec<&[u8]> = expected.collect();
    let text_len: usize = groups.iter().map(|group| group.text[idx].bytes.len()).sum();
    let arrow_len: usize = expected.iter().map(|bytes| bytes.len()).sum();

    let mut bind = Duration::ZERO;
    for executor in [Executor::Specialised, Executor::Interpreter] {
        let outputs = expected.iter().map(|bytes| DeviceBuffer::<u8>::zeroed(stream, bytes.len()));
        let (mut outputs, decoder) =
            (outputs.collect::<Result<Vec<_>, _>>()?, gpu.column_decoder(executor));
        trees.iter().try_for_each(|tree| decoder.prepare(tree))?;
        stream.synchronize()?;
        let start = Instant::now();
        let mut batch = decoder
            .bind(trees.iter().zip(outputs.iter_mut().map(DeviceSliceMut::view_mut)), stream)?;
        stream.synchronize()?;
        bind = start.elapsed();
        let time = device_time(stream, N_GPU_CALLS, || batch.enqueue(stream))?;
        print!(
            "{:>18}",
            format!("{:.0} ({:.0})", gbps(text_len as u64, time), gbps(arrow_len as u64, time))
        );
        for (output, expected) in batch.outputs().zip(&expected) {
            ensure!(stream.download_vec(&output)? == *expected, "{executor:?} decodes other text");
        }
    }
    println!("{:>10.2}", bind.as_secs_f64() * 1e3);
    Ok(())
}

fn q12(gpu: &Gpu, stream: &Stream, groups: &[Shipments], n_rows: usize) -> Result<()> {
    let encoded: Vec<_> = groups.par_iter().map(Shipments::encode_for_q12).collect();
    let resident = encoded.iter().map(|group| group.iter().map(|it| upload(stream, it)).collect());
    let resident: Vec<Vec<_>> = resident.collect::<Result<_, _>>()?;
    let mut scan = gpu.scan(&tpch::q12(), &resident, Executor::Auto, stream)?;
    let fused = device_time(stream, N_GPU_CALLS, || scan.enqueue(stream))?;
    let (found, expected) =
        (scan.answer(stream)?.count, groups.iter().map(Shipments::q12_count).sum::<u64>());
    ensure!(found == expected, "the fused query counts {found} rows, not {expected}");
    println!("\nQ12's filter selects {found} rows, in {:.1} µs", fused.as_secs_f64() * 1e6);

    // Rows of zeros, which are not selected, fill the last vector.
    let n_vectors = n_rows.div_ceil(4);
    let mut dates = [(); 3].map(|()| Vec::new());
    let mut modes = tpch::Text::default();
    for group in groups {
        dates.iter_mut().zip(&group.dates).for_each(|(all, some)| all.extend(some));
        group.text[tpch::SHIP_MODE].rows().for_each(|mode| modes.push(mode));
    }
    dates.iter_mut().for_each(|all: &mut Vec<i32>| all.resize(4 * n_vectors, 0));
    (n_rows..4 * n_vectors).for_each(|_| modes.push(b""));
    modes.bytes.extend([0; 8]);
    let columns = dates
        .iter()
        .chain([&modes.offsets])
        .map(|it| bytemuck::cast_slice(it))
        .chain([&modes.bytes[..]]);
    let columns = columns.map(|bytes| DeviceBuffer::<u8>::from_slice(stream, bytes));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;

    let mut total = DeviceBuffer::<u64>::zeroed(stream, 1)?;
    for (entry, what) in [("plain_q12", "every row"), ("lazy_q12", "only rows whose dates pass")] {
        let kernel =
            gpu.compiler().compile(tpch::BASELINES, warpfuse_kernels::HEADERS, &[], entry)?;
        let n_ctas = gpu.context().sm_count() * kernel.resident_ctas_per_sm(N_THREADS, 0)?;
        let words = Vec::from_iter(
            columns
                .iter()
                .map(DeviceSlice::device_ptr)
                .chain([n_vectors as u64, total.device_ptr()]),
        );
        let args = Vec::from_iter(words.iter().map(Arg::of));
        let plain = device_time(stream, N_GPU_CALLS, || {
            stream.fill_bytes(&mut total, 0)?;
            // SAFETY: the kernel takes these columns, their length and then the total, all of which outlive
            // the wait in `device_time`. The text is padded for its last load.
            unsafe { kernel.launch(stream, n_ctas, N_THREADS, 0, &args) }
        })?;
        ensure!(stream.download_vec(&total)?[0] == expected, "{entry} counts other rows");
        let (micros, gain) = (plain.as_secs_f64() * 1e6, plain.div_duration_f64(fused));
        println!(
            "plain columns, with the text of {what}: {micros:.1} µs, or {gain:.2} times as long"
        );
    }
    Ok(())
}
