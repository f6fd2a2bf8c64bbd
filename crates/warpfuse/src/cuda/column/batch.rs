//! Columns that are bound to their buffers and ready to decode.

use warpfuse_codegen::column::{Executor, Kernel};
use warpfuse_plan::column::Tree;
use warpfuse_plan::column::schedule::{Fallback, Pass};

use super::prelude::Prelude;
use crate::cuda::{
    AsStream, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Gpu, StreamRef,
};
use crate::{Error, Result};

/// Columns with their outputs, and the plans that decode them.
/// [`ColumnDecoder::bind`](super::ColumnDecoder::bind) makes it.
///
/// It can be dropped while its work is queued on a stream. It must outlive every replay of a graph
/// that captured it, because the graph uses its plans and its scratch.
#[derive(Debug)]
pub struct ColumnBatch<'a> {
    pub(super) gpu: Gpu,
    pub(super) columns: Vec<Column<'a>>,
    pub(super) prelude: Prelude<'a>,
}

/// How one column of a batch is decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnReport {
    /// The executor in use, which is never [`Executor::Auto`]. `None` if no kernel runs, because
    /// the column is empty or is left to the CPU.
    pub executor: Option<Executor>,
    /// What was done about each limit that it exceeds. It is empty for most columns.
    pub fallbacks: Vec<Fallback>,
}

#[derive(Debug)]
pub(super) struct Column<'a> {
    pub tree: Tree<DeviceView<'a, u8>>,
    pub output: DeviceViewMut<'a, u8>,
    pub fallbacks: Vec<Fallback>,
}

impl ColumnBatch<'_> {
    /// Queues the decoding of every column. It does not wait, compile or allocate device memory,
    /// so it can be captured in a graph, unless a column has [`Fallback::Cpu`].
    ///
    /// # Errors
    /// If the device fails, or if the host has no room for a column that is left to it.
    pub fn enqueue(&mut self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        if !self.prelude.stand_ins.is_empty() && !stream.is_capturing()? {
            self.prelude.take_new_kernels(&self.gpu)?;
        }
        if self.n_launches() > 0 {
            let _current = stream.context().enter()?;
            let writes =
                self.columns.iter_mut().map(|column| Ok(stream.write(&mut column.output)?));
            let _writes = writes.collect::<Result<Vec<_>>>()?;
            self.prelude.enqueue(Pass::Decode, &stream, |_| Ok(()))?;
        }
        let mut on_cpu = self.columns.iter_mut().filter(|column| column.is_on_cpu());
        on_cpu.try_for_each(|column| column.decode_on_cpu(&stream))
    }

    /// Each column's output, in the order that they were bound in.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = DeviceView<'_, u8>> {
        self.columns.iter().map(|column| column.output.view())
    }

    /// How each column was decoded by the last [`enqueue`](Self::enqueue), or was bound.
    pub fn reports(&self) -> Vec<ColumnReport> {
        let report =
            |column: &Column| ColumnReport { executor: None, fallbacks: column.fallbacks.clone() };
        let mut reports: Vec<_> = self.columns.iter().map(report).collect();
        // A column's last launch is the one that writes it.
        for (idx, launch) in self.prelude.call.all_launches().iter().enumerate() {
            let is_own = matches!(launch.kernel, Kernel::Specialised(_))
                && !self.prelude.stand_ins.contains(&idx);
            let executor = if is_own { Executor::Specialised } else { Executor::Interpreter };
            launch.columns.iter().for_each(|&idx| reports[idx].executor = Some(executor));
        }
        reports
    }

    /// The kernel launches that each [`enqueue`](Self::enqueue) makes.
    pub fn n_launches(&self) -> usize {
        self.prelude.n_launches()
    }
}

impl Column<'_> {
    pub(super) fn is_on_cpu(&self) -> bool {
        matches!(self.fallbacks[..], [Fallback::Cpu { .. }])
    }

    fn decode_on_cpu(&mut self, stream: &StreamRef<'_>) -> Result<()> {
        let tree = self.tree.try_map(&mut |buffer| Ok::<_, Error>(stream.download_vec(buffer)?))?;
        let rows = warpfuse_cpu::column::decode_bytes(&tree)?;
        Ok(stream.upload(&rows, &mut self.output.slice_mut(..rows.len())?)?)
    }
}
