//! Times both column executors on 1 GiB of rows against the driver's own copy, and then a batch of
//! 100 short columns. It fails if a result is wrong.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpfuse::column::{Encoding, Tree};
use warpfuse::cuda::{
    ColumnBatch, DeviceBuffer, DeviceSliceMut, Executor, Gpu, PinnedBuffer, Stream,
};
use warpfuse_bench::timing::{N_GPU_CALLS, device_time, gbps, wall_time};
use warpfuse_cpu::column::decode_bytes;
use warpfuse_tests::column::Host;
use warpfuse_tests::column::workloads::{self, COMMON, OTHERS};

const N_BYTES: usize = 1 << 30;

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let stream = Stream::new(gpu.context())?;
    println!("{}: median of {N_GPU_CALLS} runs", gpu.context().name());
    let n_wrong = long_columns(&gpu, &stream)? + short_columns(&gpu, &stream)?;
    ensure!(n_wrong == 0, "{n_wrong} results were wrong");
    Ok(())
}

/// Gives the number of wrong results.
fn long_columns(gpu: &Gpu, stream: &Stream) -> Result<usize> {
    let executors = [Executor::Specialised, Executor::Interpreter];
    let prepared = COMMON.par_iter().chain(OTHERS).map(|workload| {
        let tree = workload.tree(N_BYTES as u64);
        gpu.column_decoder(Executor::Auto).prepare(&tree)?;
        Ok((workload.name, tree))
    });
    let trees: Vec<_> = prepared.collect::<Result<_>>()?;
    let mut output = DeviceBuffer::<u8>::uninit(gpu.context(), N_BYTES)?;
    let mut found = PinnedBuffer::<u8>::zeroed(gpu.context(), N_BYTES)?;
    let source = DeviceBuffer::<u8>::zeroed(stream, N_BYTES)?;
    let copy_rate = gbps(
        2 * N_BYTES as u64,
        device_time(stream, N_GPU_CALLS, || stream.copy(&source, &mut output))?,
    );

    println!("A plain copy moves {copy_rate:.0} GB/s, read plus written.");
    println!("GB/s decoded, and bytes moved as a share of the copy's:\n");
    println!("{:32}{:>15}{:>15}{:>10}", "", "specialised", "interpreter", "bind, µs");
    let mut n_wrong = 0;
    for (name, host) in trees {
        let (tree, expected) = (upload(&host, stream)?, decode_bytes(&host)?);
        let (mut line, mut bind_time) = (format!("{name:32}"), Duration::MAX);
        for executor in executors {
            stream.fill_bytes(&mut output, 0xa5)?;
            stream.synchronize()?;
            let start = Instant::now();
            let mut batch =
                gpu.column_decoder(executor).bind([(&tree, output.view_mut())], stream)?;
            stream.synchronize()?;
            bind_time = bind_time.min(start.elapsed());

            let time = device_time(stream, N_GPU_CALLS, || batch.enqueue(stream))?;
            drop(batch);
            stream.download(&output, &mut found)?;
            let share = 100.0 * gbps((N_BYTES + bytes_read(&host)) as u64, time) / copy_rate;
            line += &format!("{:>8.0} {share:>5.1}%", gbps(N_BYTES as u64, time));
            if found[..] != expected {
                line += " WRONG";
                n_wrong += 1;
            }
        }
        println!("{line}{:>10}", bind_time.as_micros());
    }
    Ok(n_wrong)
}

/// Gives the number of wrong results.
fn short_columns(gpu: &Gpu, stream: &Stream) -> Result<usize> {
    let hosts = workloads::table(100, 65_536);
    hosts
        .par_iter()
        .try_for_each(|tree| gpu.column_decoder(Executor::Specialised).prepare(tree))?;
    let trees: Vec<_> = hosts.iter().map(|host| upload(host, stream)).collect::<Result<_>>()?;

    println!("\n100 columns of 65,536 rows with mixed plans, in µs:\n");
    println!("{:14}{:>10}{:>10}{:>16}{:>8}", "", "launches", "queued", "call and wait", "bind");
    let mut n_wrong = 0;
    for executor in [Executor::Interpreter, Executor::Auto, Executor::Specialised] {
        let zeros = |tree: &Host| DeviceBuffer::zeroed(stream, tree.decoded_bytes() as usize);
        let mut outputs: Vec<DeviceBuffer<u8>> =
            hosts.iter().map(zeros).collect::<Result<_, _>>()?;
        let decoder = gpu.column_decoder(executor);
        let bind = host_time(stream, || {
            let columns = trees.iter().zip(outputs.iter_mut().map(DeviceSliceMut::view_mut));
            decoder.bind(columns, stream).map(drop)
        })?;
        let columns = trees.iter().zip(outputs.iter_mut().map(DeviceSliceMut::view_mut));
        let mut batch = decoder.bind(columns, stream)?;
        let queued = device_time(stream, N_GPU_CALLS, || batch.enqueue(stream))?;
        let waited = host_time(stream, || batch.enqueue(stream))?;

        let wrong = count_wrong(&batch, &hosts, stream)?;
        let [queued, waited, bind] = [queued, waited, bind].map(|time| time.as_secs_f64() * 1e6);
        let (name, n_launches) = (format!("{executor:?}").to_lowercase(), batch.n_launches());
        let verdict = if wrong > 0 { " WRONG" } else { "" };
        println!("{name:14}{n_launches:>10}{queued:>10.1}{waited:>16.1}{bind:>8.0}{verdict}");
        n_wrong += wrong;
    }
    Ok(n_wrong)
}

fn count_wrong(batch: &ColumnBatch, hosts: &[Host], stream: &Stream) -> Result<usize> {
    let pairs = batch.outputs().zip(hosts);
    pairs
        .map(|(rows, host)| Ok(usize::from(stream.download_vec(&rows)? != decode_bytes(host)?)))
        .sum()
}

fn upload(tree: &Host, stream: &Stream) -> Result<Tree<DeviceBuffer<u8>>> {
    tree.try_map(&mut |bytes| Ok(DeviceBuffer::from_slice(stream, bytes)?))
}

/// What a decode must read. Packed patches have indices of two bytes.
fn bytes_read(tree: &Host) -> usize {
    match tree.encoding() {
        Encoding::Patched { child, values, .. } => {
            bytes_read(child) + (values.decoded_bytes() + 2 * values.len()) as usize
        }
        encoding => {
            let own: usize = encoding.buffers().iter().map(|bytes| bytes.len()).sum();
            own + encoding.children().into_iter().map(bytes_read).sum::<usize>()
        }
    }
}

/// From the call on an idle stream until its work is done.
fn host_time(stream: &Stream, mut queue: impl FnMut() -> warpfuse::Result<()>) -> Result<Duration> {
    wall_time(N_GPU_CALLS, || Ok(queue().map(|()| stream.synchronize())??))
}
