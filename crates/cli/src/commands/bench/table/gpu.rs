//! Times a GPU on a table whose frames stay in its memory. All are decoded as one batch.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, json};
use warpfuse::{
    Device,
    column::{Column, Tree},
    cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, Executor, Gpu, Stream},
    table::Source,
};

use super::{super::gpu::Timer, gbps};
use crate::report::{Report, size_text};

const POISON: u8 = 0xa5;

/// The trees of a table on the device, their outputs there, and what the CPU decodes from them.
struct Resident<'a> {
    timer: Timer<'a>,
    trees: Vec<Tree<DeviceView<'a, u8>>>,
    outputs: Vec<DeviceBuffer<u8>>,
    /// For the first copy of the table.
    expected: Vec<Vec<u8>>,
}

/// The frames of each row group of each set of columns. What no tree holds is left out.
pub fn frames<'a>(
    table: &mut dyn Source,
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

/// Times `n_copies` of a table's frames under each executor.
pub fn measure(gpu: &Gpu, frames: &[Vec<u8>], n_copies: usize, n_calls: usize) -> Result<Report> {
    if frames.is_empty() {
        tracing::warn!("the GPU has nothing to decode: every column is Arrow data");
        return Ok(Report::default());
    }
    let stream = Stream::new(gpu.context())?;
    let copies = (0..n_copies).flat_map(|_| frames);
    let uploaded = copies.map(|frame| DeviceBuffer::from_slice(&stream, frame));
    let uploaded = uploaded.collect::<Result<Vec<_>, _>>()?;
    let mut resident = Resident::new(Timer { gpu, stream, n_calls }, frames, &uploaded)?;

    let decoded_len: u64 = resident.trees.iter().map(Tree::decoded_bytes).sum();
    let frames_len: u64 = uploaded.iter().map(|frame| frame.len() as u64).sum();
    if decoded_len < 4 * gpu.context().l2_bytes() as u64 {
        tracing::warn!("so small a table times launches and the GPU's cache; see --tile-to");
    }
    let copy_gbps = 2.0 * gbps(decoded_len, resident.time_copy(decoded_len as usize)?);
    let mut report = Report::default();
    report
        .line("resident", format_args!("{} to {}", size_text(frames_len), size_text(decoded_len)));
    report.line("copy", format_args!("{copy_gbps:.2} GB/s, read plus written"));

    let (mut runs, mut best_gbps) = (Map::new(), 0f64);
    let executors =
        [("interpreter", Executor::Interpreter), ("specialised", Executor::Specialised)];
    for (name, executor) in executors {
        let (time, n_launches) = resident.time_decode(executor)?;
        let speed = gbps(decoded_len, time);
        best_gbps = best_gbps.max(speed);
        report.line(name, format_args!("{speed:.2} GB/s ({time:.1?}), launches: {n_launches}"));
        runs.insert(name.into(), json!({ "decompress_gbps": speed, "launches": n_launches }));
        if !resident.is_right()? {
            report.failure = Some(format!("the {name} kernels and the CPU decode different rows"));
        }
    }
    report.extend(json!({
        "decompress_gbps": best_gbps,
        "copy_gbps": copy_gbps,
        "resident_bytes": frames_len,
        "decoded_bytes": decoded_len,
        "executors": runs,
    }));
    Ok(report)
}

impl<'a> Resident<'a> {
    /// `uploaded` is whole copies of `frames`.
    fn new(timer: Timer<'a>, frames: &[Vec<u8>], uploaded: &'a [DeviceBuffer<u8>]) -> Result<Self> {
        let mut expected = Vec::new();
        for frame in frames {
            for tree in Column::from_frame(frame)?.trees() {
                let rows = expected.push_mut(vec![0; tree.decoded_bytes() as usize]);
                Device::cpu().decode_trees(&mut [(tree, rows)])?;
            }
        }
        let (mut trees, mut outputs) = (Vec::new(), Vec::new());
        for (on_device, frame) in uploaded.iter().zip(frames.iter().cycle()) {
            for tree in Column::from_head(frame)?.0.trees() {
                trees.push(tree.try_map(&mut |place| {
                    anyhow::Ok(on_device.slice(place.start as usize..place.end as usize)?)
                })?);
                let len = tree.decoded_bytes() as usize;
                outputs.push(DeviceBuffer::uninit(timer.gpu.context(), len)?);
            }
        }
        Ok(Self { timer, trees, outputs, expected })
    }

    fn time_copy(&self, len: usize) -> Result<Duration> {
        let stream = &self.timer.stream;
        let from = DeviceBuffer::<u8>::zeroed(stream, len)?;
        let mut to = DeviceBuffer::uninit(stream.context(), len)?;
        Ok(self.timer.time(|| Ok(stream.copy(&from, &mut to)?))?.median)
    }

    /// Also gives the number of launches. Binding, which packs the patches, is not timed.
    fn time_decode(&mut self, executor: Executor) -> Result<(Duration, usize)> {
        let (stream, decoder) = (&self.timer.stream, self.timer.gpu.column_decoder(executor));
        self.outputs.iter_mut().try_for_each(|output| stream.fill_bytes(output, POISON))?;
        let outputs = self.outputs.iter_mut().map(DeviceSliceMut::view_mut);
        let mut batch = decoder.bind(self.trees.iter().zip(outputs), stream)?;
        Ok((self.timer.time(|| batch.enqueue(stream))?.median, batch.n_launches()))
    }

    fn is_right(&self) -> Result<bool> {
        for (output, expected) in self.outputs.iter().zip(self.expected.iter().cycle()) {
            if self.timer.stream.download_vec(output)? != *expected {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
