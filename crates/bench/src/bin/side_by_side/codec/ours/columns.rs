//! Columns. The CPU encodes one copy, and the GPU decodes many copies of that frame as one batch,
//! as it would the row groups of a long table.

use anyhow::{Result, bail};
use warpfuse::column::Column;
use warpfuse::cuda::{DeviceSlice, DeviceSliceMut, DeviceViewMut, Executor, Gpu, Graph};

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

fn encode(input: &Input) -> Result<Vec<u8>> {
    let Kind::Column(ty) = input.kind else { bail!("{} is not a column", input.name) };
    Ok(warpfuse_cpu::column::encode(ty, &input.bytes, None)?.to_frame()?)
}

fn run(input: &Input, executor: Executor, as_graph: bool, stage: Stage) -> Result<Costs> {
    let Stage { gpu, stream, mut packed, decoded, .. } = stage;
    let (mut frame, rows_len) = (encode(input)?, input.bytes.len());
    let (column, n_copies) = (Column::from_head(&frame)?.0, decoded.len() / rows_len);
    let packed_bytes = frame.len() * n_copies;
    frame.resize(frame.len().next_multiple_of(FRAME_ALIGNMENT), 0);
    let copies = frame.repeat(n_copies);
    stream.upload(&copies, &mut packed.slice_mut(..copies.len())?)?;

    let (mut trees, mut outputs) = (Vec::new(), Vec::new());
    for copy_idx in 0..n_copies {
        let start = copy_idx * frame.len();
        trees.push(column.values().try_map(&mut |place| {
            anyhow::Ok(packed.slice(start + place.start as usize..start + place.end as usize)?)
        })?);
        let address = decoded.device_ptr() + (copy_idx * rows_len) as u64;
        // SAFETY: the copies are disjoint parts of `decoded`, which this function holds and leaves
        // alone. It is the driver's memory, so freeing it waits for the device.
        outputs.push(unsafe { DeviceViewMut::from_raw(address, rows_len) });
    }
    let mut batch = gpu.column_decoder(executor).bind(trees.iter().zip(outputs), stream)?;
    let decompress_ns = if as_graph {
        let graph = Graph::capture(stream, || batch.enqueue(stream))?;
        // SAFETY: the batch and its buffers outlive the wait for the last replay.
        time(stream, || Ok(unsafe { graph.replay(stream) }?))?
    } else {
        time(stream, || Ok(batch.enqueue(stream)?))?
    };
    Ok(Costs { packed_bytes, compress_ns: None, decompress_ns })
}
