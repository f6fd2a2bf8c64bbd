//! Encoding of columns that are in device memory.

mod batch;
mod launch;
mod rows;
mod sample;

pub use batch::EncodeBatch;
pub use rows::DeviceRows;
use warpfuse_plan::column::encode::wire::Outcome;

use super::{
    AsStream, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceViewMut, Gpu, PoolGuard, StreamRef,
};
use crate::Result;
use crate::column::Recipe;

/// Encodes columns of numbers or booleans into [frames](crate::column::Column::from_frame), which
/// are the bytes that the CPU would write. [`Gpu::column_encoder`] makes it.
///
/// ```no_run
/// use warpfuse::column::{self, Column};
/// use warpfuse::cuda::{DeviceBuffer, DeviceRows, DeviceSlice, Gpu, Stream};
///
/// let gpu = Gpu::new(0)?;
/// let stream = Stream::new(gpu.context())?;
/// let days = Vec::from_iter((0..100_000).map(|i| 19_000 + i * 7919 % 365));
/// let resident = DeviceBuffer::from_slice(&stream, &days)?;
///
/// let frames = gpu.column_encoder().encode(&[DeviceRows::new(resident.view())?], &stream)?;
/// let frame = stream.download_vec(&frames[0])?;
/// assert_eq!(column::decode::<i32>(Column::from_frame(&frame)?.values())?, days);
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ColumnEncoder {
    gpu: Gpu,
}

/// A buffer that starts with a frame, and the frame's length and statistics.
type Framed<'a> = (PoolGuard<'a, u8>, Outcome);

impl Gpu {
    /// An encoder of columns in device memory. It costs nothing to make.
    pub fn column_encoder(&self) -> ColumnEncoder {
        ColumnEncoder { gpu: self.clone() }
    }
}

impl ColumnEncoder {
    /// Chooses the recipe of each column. It downloads up to 8,192 rows of each, and waits for the
    /// stream.
    ///
    /// # Errors
    /// If the device fails.
    pub fn choose(
        &self,
        columns: &[DeviceRows],
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Vec<Recipe>> {
        sample::choose(&self.gpu, columns, &stream.as_stream()?)
    }

    /// Plans the encoding of each column, by the recipe beside it, into a frame at the start of its
    /// output. It does not wait for the stream. It waits for the compiler only where a recipe has a
    /// new shape.
    ///
    /// An output needs [`DeviceRows::max_frame_len`] bytes, aligned to 16. The batch takes scratch
    /// from the pool, which has room for the worst rows: 9 bytes a row for an `i32` column that is
    /// only packed, about 30 for decimal floats, and up to 55 for those that also have runs.
    ///
    /// # Errors
    /// If a recipe is for another type, an output is too short or misaligned, a kernel cannot be
    /// compiled, or the scratch does not fit in device memory.
    pub fn bind<'a, 'b>(
        &self,
        columns: impl IntoIterator<Item = (DeviceRows<'a>, &'b Recipe, DeviceViewMut<'a, u8>)>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<EncodeBatch<'a>> {
        EncodeBatch::new(&self.gpu, Vec::from_iter(columns), false, &stream.as_stream()?)
    }

    /// Chooses each column's recipe, and encodes it into a new buffer that is just its frame. Waits
    /// for the stream.
    ///
    /// # Errors
    /// As for [`bind`](Self::bind).
    pub fn encode(
        &self,
        columns: &[DeviceRows],
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Vec<DeviceBuffer<u8>>> {
        let stream = stream.as_stream()?;
        let frames = self.frames(columns, false, &stream)?;
        frames
            .iter()
            .flatten()
            .map(|(room, outcome)| self.trimmed(room, outcome, &stream))
            .collect()
    }

    /// Encodes each column, and waits for the stream. A column of wide decimals has `None` if any
    /// value needs over 64 bits, which its outcome counts as `n_odd`.
    pub(crate) fn frames<'a>(
        &self,
        columns: &[DeviceRows],
        with_extremes: bool,
        stream: &'a StreamRef<'_>,
    ) -> Result<Vec<Option<Framed<'a>>>> {
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        let recipes = self.choose(columns, stream)?;
        let rooms =
            columns.iter().map(|rows| Ok(self.gpu.pool().alloc(stream, rows.max_frame_len())?));
        let mut rooms = rooms.collect::<Result<Vec<_>>>()?;
        let all = columns
            .iter()
            .zip(&recipes)
            .zip(&mut rooms)
            .map(|((rows, recipe), room)| (*rows, recipe, room.view_mut()));
        let mut batch = EncodeBatch::new(&self.gpu, all.collect(), with_extremes, stream)?;
        batch.enqueue(stream)?;
        let outcomes = batch.outcomes(stream)?;
        drop(batch);
        let frames = rooms.into_iter().zip(outcomes).zip(columns);
        Ok(frames
            .map(|(frame, rows)| (rows.ty.is_none() || frame.1.n_odd == 0).then_some(frame))
            .collect())
    }

    /// Queues a copy of just the frame.
    pub(crate) fn trimmed(
        &self,
        room: &PoolGuard<u8>,
        outcome: &Outcome,
        stream: &StreamRef<'_>,
    ) -> Result<DeviceBuffer<u8>> {
        let mut frame = self.gpu.pool().alloc(stream, outcome.frame_len as usize)?;
        stream.copy(&room.slice(..outcome.frame_len as usize)?, &mut frame)?;
        Ok(frame.into_buffer())
    }
}
