//! Columns. Each copy of one is a row group of a long table, and all are encoded or decoded as one batch.
//! The recipe is chosen beforehand.

use anyhow::{Result, bail};
use warpfuse::column::{Column, Type};
use warpfuse::cuda::{DeviceRows, DeviceSlice, DeviceViewMut, Executor, Gpu, Graph};

use warpfuse_cpu::column::Plain;

use crate::input::{Input, Kind};
use crate::job::Job;
use crate::record::Costs;
use crate::rig::{Stage, Trial, time};

/// Each copy of a frame is aligned as an allocation of its own would be.
const FRAME_ALIGNMENT: usize = 256;

/// The executor, and whether the call is replayed from a graph.
const SETTINGS: [(&str, Executor, bool); 3] = [
    ("interpreter", Executor::Interpreter, false),
    ("specialised", Executor::Specialised, false),
    ("specialised, graph", Executor::Specialised, true),
];

pub fn prepare(gpu: &Gpu, input: &Input) -> Result<()> {
    let (column, _) = Column::from_head(&encode(input)?)?;
    let stream = warpfuse::cuda::Stream::new(gpu.context())?;
    let values = warpfuse::cuda::DeviceBuffer::from_slice(&stream, &input.bytes)?;
    gpu.column_encoder()
        .encode(&[DeviceRows::numbers(type_of(input)?, values.view())?], &stream)?;
    for executor in [Executor::Specialised, Executor::Interpreter] {
        gpu.column_decoder(executor).prepare(column.values())?;
    }
    Ok(())
}

pub fn trials<'a>(job: &'a Job) -> Vec<Trial<'a>> {
    Vec::from(SETTINGS.map(|(name, executor, as_graph)| {
        Trial::new("warpfuse", name, move |stage| run(job.input, executor, as_graph, stage))
    }))
}

fn type_of(input: &Input) -> Result<Type> {
    let Kind::Column(ty) = input.kind else { bail!("{} is not a column", input.name) };
    Ok(ty)
}

fn encode(input: &Input) -> Result<Vec<u8>> {
    Ok(Plain::numbers(type_of(input)?, &input.bytes, None)?.encode()?.to_frame()?)
}

/// `count` parts of `memory`, which have `len` bytes each.
fn parts<'a>(
    memory: &'a mut DeviceViewMut<u8>,
    count: usize,
    len: usize,
) -> Vec<DeviceViewMut<'a, u8>> {
    assert!(count * len <= memory.len());
    let address = |idx| memory.device_ptr() + (idx * len) as u64;
    // SAFETY: they are disjoint parts of what they borrow. It is the driver's memory, so freeing it waits for the device.
    (0..count).map(|idx| unsafe { DeviceViewMut::from_raw(address(idx), len) }).collect()
}

fn run(input: &Input, executor: Executor, as_graph: bool, stage: Stage) -> Result<Costs> {
    let Stage { gpu, stream, values, mut packed, mut decoded } = stage;
    let (frame, rows_len, encoder) = (encode(input)?, input.bytes.len(), gpu.column_encoder());
    let (column, n_copies) = (Column::from_head(&frame)?.0, decoded.len() / rows_len);
    let copy = |idx| {
        Ok(DeviceRows::numbers(
            type_of(input)?,
            values.slice(idx * rows_len..(idx + 1) * rows_len)?,
        )?)
    };
    let copies = (0..n_copies).map(copy).collect::<Result<Vec<_>>>()?;
    let (recipe, room) = (
        encoder.choose(&copies[..1], stream)?[0],
        copies[0].max_frame_len().next_multiple_of(FRAME_ALIGNMENT),
    );
    let all = copies.iter().zip(parts(&mut packed, n_copies, room));
    let mut batch = encoder.bind(all.map(|(rows, output)| (*rows, &recipe, output)), stream)?;
    let compress_ns = time(stream, || Ok(batch.enqueue(stream)?))?;
    let packed_bytes = batch.frames(stream)?.iter().map(DeviceSlice::len).sum();
    drop(batch);

    // The CPU's frame says where the buffers are in each of the GPU's.
    let tree = |idx: usize| {
        let start = idx * room;
        column.values().try_map(&mut |place| {
            anyhow::Ok(packed.slice(start + place.start as usize..start + place.end as usize)?)
        })
    };
    let (trees, outputs) = (
        (0..n_copies).map(tree).collect::<Result<Vec<_>>>()?,
        parts(&mut decoded, n_copies, rows_len),
    );
    let mut batch = gpu.column_decoder(executor).bind(trees.iter().zip(outputs), stream)?;
    let decompress_ns = if as_graph {
        let graph = Graph::capture(stream, || batch.enqueue(stream))?;
        // SAFETY: the batch and its buffers outlive the wait for the last replay.
        time(stream, || Ok(unsafe { graph.replay(stream) }?))?
    } else {
        time(stream, || Ok(batch.enqueue(stream)?))?
    };
    Ok(Costs { packed_bytes, compress_ns, decompress_ns })
}
