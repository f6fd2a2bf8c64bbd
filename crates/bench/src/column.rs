//! Times a GPU on columns whose frames stay in its memory. All are decoded as one batch.

use std::time::Duration;

use anyhow::Result;
use warpfuse::column::{Column, Tree};
use warpfuse::cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Executor, Gpu, Stream};
use warpfuse::{Device, table::Source};

use crate::timing::device_time;

const POISON: u8 = 0xa5;

/// What decoding a table took.
pub struct Outcome {
    /// The bytes of the frames on the device.
    pub resident_len: u64,
    /// The bytes that they decode to.
    pub decoded_len: u64,
    /// The time of a plain copy of that many.
    pub copy: Duration,
    /// One for each executor.
    pub trials: Vec<Trial>,
}

/// What one executor took. Binding, which packs the patches, is not timed.
pub struct Trial {
    /// The executor's name.
    pub name: &'static str,
    /// The time to decode all columns.
    pub time: Duration,
    /// The kernels that this launches.
    pub n_launches: usize,
    /// Whether the rows are those that the CPU decodes.
    pub is_right: bool,
}

/// The frames of each row group of each set of columns. What no tree holds is left out.
pub fn frames<'a>(
    table: &dyn Source,
    sets: impl IntoIterator<Item = &'a [usize]>,
) -> Result<Vec<Vec<u8>>> {
    let mut frames = Vec::new();
    for columns in sets {
        for group in table.encoded(columns)? {
            frames.extend(group?.columns.iter().flatten().map(Column::to_frame));
        }
    }
    Ok(frames.into_iter().collect::<Result<_, _>>()?)
}

/// Times `n_copies` of a table's frames, each in memory of its own.
pub fn measure(gpu: &Gpu, frames: &[Vec<u8>], n_copies: usize, n_calls: usize) -> Result<Outcome> {
    let (context, stream) = (gpu.context(), &Stream::new(gpu.context())?);
    let mut expected = Vec::new();
    for frame in frames {
        for tree in Column::from_frame(frame)?.trees() {
            let rows = expected.push_mut(vec![0; tree.decoded_bytes() as usize]);
            Device::cpu().decode_trees(&mut [(tree, rows)])?;
        }
    }
    let copies = (0..n_copies).flat_map(|_| frames);
    let uploaded = copies.map(|frame| DeviceBuffer::from_slice(stream, frame));
    let uploaded = uploaded.collect::<Result<Vec<_>, _>>()?;
    let (mut trees, mut outputs) = (Vec::new(), Vec::new());
    for (on_device, frame) in uploaded.iter().zip(frames.iter().cycle()) {
        for tree in Column::from_head(frame)?.0.trees() {
            trees.push(tree.try_map(&mut |place| {
                anyhow::Ok(on_device.slice(place.start as usize..place.end as usize)?)
            })?);
            outputs.push(DeviceBuffer::<u8>::uninit(context, tree.decoded_bytes() as usize)?);
        }
    }

    let resident_len = uploaded.iter().map(|frame| frame.len() as u64).sum();
    let decoded_len: u64 = trees.iter().map(Tree::decoded_bytes).sum();
    if decoded_len < 4 * context.l2_bytes() as u64 {
        tracing::warn!("so small a table times launches and the GPU's cache; see --tile-to");
    }
    let from = DeviceBuffer::<u8>::zeroed(stream, decoded_len as usize)?;
    let mut to = DeviceBuffer::uninit(context, from.len())?;
    let copy = device_time(stream, n_calls, move || stream.copy(&from, &mut to))?;

    let trial = |(name, executor)| {
        outputs.iter_mut().try_for_each(|output| stream.fill_bytes(output, POISON))?;
        let views = outputs.iter_mut().map(DeviceSliceMut::view_mut);
        let mut batch = gpu.column_decoder(executor).bind(trees.iter().zip(views), stream)?;
        let (time, mut is_right) = (device_time(stream, n_calls, || batch.enqueue(stream))?, true);
        for (output, expected) in batch.outputs().zip(expected.iter().cycle()) {
            is_right &= stream.download_vec(&output)? == *expected;
        }
        Ok(Trial { name, time, n_launches: batch.n_launches(), is_right })
    };
    let executors =
        [("interpreter", Executor::Interpreter), ("specialised", Executor::Specialised)];
    let trials = executors.into_iter().map(trial).collect::<Result<_>>()?;
    Ok(Outcome { resident_len, decoded_len, copy, trials })
}
