//! Columns that are bound to their recipes and their outputs, and ready to encode.

use warpfuse_codegen::column::EncodeCall;
use warpfuse_plan::column::encode::wire::Outcome;
use warpfuse_plan::column::encode::{EncodeSchedule, Source};

use super::{DeviceRows, launch::Launches};
use crate::column::Recipe;
use crate::cuda::{
    AsStream, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Gpu, StreamRef,
};
use crate::{Result, error::invalid};

/// The alignment of a frame, and of each part of the scratch.
const ALIGNMENT: u64 = 16;

/// Columns with their outputs, and the plans that encode them.
/// [`ColumnEncoder::bind`](super::ColumnEncoder::bind) makes it.
///
/// It can be dropped while its work is queued on a stream. It must outlive every replay of a graph
/// that captured it, because the graph uses its plans and its scratch.
#[derive(Debug)]
pub struct EncodeBatch<'a> {
    columns: Vec<DeviceRows<'a>>,
    outputs: Vec<DeviceViewMut<'a, u8>>,
    launches: Launches,
    /// Three parts in turn: `zeroed_len` bytes that each run clears, which start with an outcome
    /// for each column; the rest of the scratch; and, from `work_at`, the plans that the kernels
    /// read.
    scratch: DeviceBuffer<u8>,
    zeroed_len: usize,
    work_at: u64,
    has_been_queued: bool,
}

impl<'a> EncodeBatch<'a> {
    pub(super) fn new<'b>(
        gpu: &Gpu,
        all: Vec<(DeviceRows<'a>, &'b Recipe, DeviceViewMut<'a, u8>)>,
        has_extremes: bool,
        stream: &StreamRef<'_>,
    ) -> Result<Self> {
        let source = |(idx, (rows, recipe, output)): (
            usize,
            &(DeviceRows, &'b Recipe, DeviceViewMut<u8>),
        )| {
            recipe.check_takes(rows.ty)?;
            let (needed, found, address) =
                (rows.max_frame_len(), output.len(), output.device_ptr());
            if found < needed || !address.is_multiple_of(ALIGNMENT) {
                return Err(invalid(format!(
                    "column {idx} needs an output of {needed} bytes that is aligned to \
                     {ALIGNMENT}, not {found} at {address:#x}"
                )));
            }
            Ok(Source { input: rows.input, recipe, output: address, has_extremes })
        };
        let sources = all.iter().enumerate().map(source).collect::<Result<Vec<_>>>()?;
        let sizes = EncodeSchedule::new(&sources, [ALIGNMENT; 3]);
        let (zeroed_len, rest_len) = (sizes.zeroed.end - ALIGNMENT, sizes.rest.end - ALIGNMENT);
        let work_len = EncodeCall::max_work_len(&sizes);
        let n_bytes = zeroed_len + rest_len + work_len as u64;
        let mut scratch = gpu.pool().alloc(stream, n_bytes as usize)?.into_buffer();

        let (start, _current) = (scratch.device_ptr(), stream.context().enter()?);
        let work_at = start + zeroed_len + rest_len;
        let call =
            EncodeCall::new(&EncodeSchedule::new(&sources, [work_at, start, start + zeroed_len]))?;
        assert!(call.work.len() <= work_len);
        let writing = stream.write(&mut scratch)?;
        // SAFETY: the scratch ends with room for the work, as was just checked.
        let launches = unsafe { Launches::new(gpu, call, work_at, stream) }?;
        drop(writing);
        let (columns, outputs) = all.into_iter().map(|(rows, _, output)| (rows, output)).unzip();
        Ok(Self {
            columns,
            outputs,
            launches,
            scratch,
            zeroed_len: zeroed_len as usize,
            work_at,
            has_been_queued: false,
        })
    }

    /// Queues the encoding of every column. It does not wait, compile or allocate device memory, so
    /// it can be captured in a graph. Each frame is then complete on the device, and has its length
    /// in bytes 8 to 15.
    ///
    /// # Errors
    /// If the device fails.
    pub fn enqueue(&mut self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        let _current = stream.context().enter()?;
        stream.fill_u32(&mut self.scratch.slice_mut(..self.zeroed_len)?.cast()?, 0)?;
        let written = self.outputs.iter_mut().map(|output| Ok(stream.write(output)?));
        let _writes = (written.collect::<Result<Vec<_>>>()?, stream.write(&mut self.scratch)?);
        // SAFETY: the call is for these columns, and names no other memory than the scratch and the
        // outputs.
        unsafe { self.launches.enqueue(&self.columns, self.work_at, &stream) }?;
        self.has_been_queued = true;
        Ok(())
    }

    /// The frame of each column, from the last encoding that was queued. Waits for the stream.
    ///
    /// # Errors
    /// If none has been, or the device fails.
    pub fn frames(&self, stream: &(impl AsStream + ?Sized)) -> Result<Vec<DeviceView<'_, u8>>> {
        let pairs = self.outputs.iter().zip(self.outcomes(&stream.as_stream()?)?);
        pairs.map(|(output, outcome)| Ok(output.slice(..outcome.frame_len as usize)?)).collect()
    }

    /// The kernel launches that each [`enqueue`](Self::enqueue) makes.
    pub fn n_launches(&self) -> usize {
        self.launches.len()
    }

    pub(super) fn outcomes(&self, stream: &StreamRef<'_>) -> Result<Vec<Outcome>> {
        if !self.has_been_queued {
            return Err(invalid("the encoding has not been queued".into()));
        }
        Ok(stream.download_vec(
            &self.scratch.slice(..self.columns.len() * size_of::<Outcome>())?.cast()?,
        )?)
    }
}
