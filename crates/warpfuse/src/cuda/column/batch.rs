//! Columns that are bound to their buffers and ready to decode.

use std::{collections::HashSet, ptr};

use warpfuse_codegen::column::{Call, Executor, Kernel};
use warpfuse_plan::column::Tree;
use warpfuse_plan::column::schedule::{Fallback, Pass};
use warpfuse_runtime::ColumnLauncher;

use crate::cuda::{
    AsStream, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Function, Gpu,
    StreamRef,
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
    pub(super) call: Call,
    /// One for each launch of the call.
    pub(super) chosen: Vec<Chosen>,
    pub(super) work: DeviceBuffer<u8>,
    pub(super) scratch: DeviceBuffer<u8>,
}

/// How one column of a batch is decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnReport {
    /// The executor in use, which is never [`Executor::Auto`]. `None` if no kernel runs, because the
    /// column is empty or is left to the CPU.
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

#[derive(Debug)]
pub(super) struct Chosen {
    pub function: Function,
    /// Whether it is the interpreter, standing in for a kernel that is being compiled.
    pub is_stand_in: bool,
}

impl ColumnBatch<'_> {
    /// Queues the decoding of every column. It does not wait, compile or allocate device memory,
    /// so it can be captured in a graph, unless a column has [`Fallback::Cpu`].
    ///
    /// # Errors
    /// If the device fails, or if the host has no room for a column that is left to it.
    pub fn enqueue(&mut self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        if self.chosen.iter().any(|chosen| chosen.is_stand_in) && !stream.is_capturing()? {
            self.take_new_kernels()?;
        }
        self.launch(Pass::Decode, &stream)?;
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
        for (launch, chosen) in self.call.all_launches().iter().zip(&self.chosen) {
            let executor = match launch.kernel {
                Kernel::Specialised(_) if !chosen.is_stand_in => Executor::Specialised,
                _ => Executor::Interpreter,
            };
            launch.columns.iter().for_each(|&idx| reports[idx].executor = Some(executor));
        }
        reports
    }

    /// The kernel launches that each [`enqueue`](Self::enqueue) makes.
    pub fn n_launches(&self) -> usize {
        self.call.launches(Pass::Decode).count()
    }

    fn take_new_kernels(&mut self) -> Result<()> {
        for (launch, chosen) in self.call.all_launches().iter().zip(&mut self.chosen) {
            if chosen.is_stand_in
                && let Some(function) = self.gpu.column_launcher().poll(&launch.kernel)?
            {
                *chosen = Chosen { function, is_stand_in: false };
            }
        }
        Ok(())
    }

    pub(super) fn launch(&mut self, pass: Pass, stream: &StreamRef<'_>) -> Result<()> {
        if self.call.launches(pass).next().is_none() {
            return Ok(());
        }
        let _current = stream.context().enter()?;
        let (mut reads, mut writes) = (Vec::new(), vec![stream.write(&mut self.scratch)?]);
        let mut owners = HashSet::new();
        for Column { tree, output, .. } in &mut self.columns {
            // The buffers of a table are often views of one allocation, whose owner is told once.
            for buffer in tree.buffers() {
                if owners.insert(buffer.tracker().map(ptr::from_ref)) {
                    reads.push(stream.read(buffer)?);
                }
            }
            writes.push(stream.write(output)?);
        }
        let work = stream.read(&self.work)?;
        let launches = self.call.all_launches().iter().zip(&self.chosen);
        for (launch, chosen) in launches.filter(|(launch, _)| launch.pass == pass) {
            // SAFETY: the function was chosen for this launch, and `work` holds this call. The bind
            // pass was queued first, and the scratch's tracker orders other streams behind it.
            // `reads` and `writes` cover every address in the schedule.
            unsafe {
                ColumnLauncher::enqueue(&chosen.function, launch, work.device_ptr(), stream)
            }?;
        }
        Ok(())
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
