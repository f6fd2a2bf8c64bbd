//! Decoding of columns whose buffers are in device memory.

#![deny(clippy::wildcard_enum_match_arm)]

mod batch;
pub(super) mod bind;
mod inline;
pub(super) mod prelude;

pub use batch::{ColumnBatch, ColumnReport};
pub use inline::InlineDecoder;
use warpfuse_codegen::column::{Call, Executor, Geometry, Kernel};
use warpfuse_plan::column::schedule::Schedule;
use warpfuse_plan::column::{Buffer, Tree};

use super::{AsStream, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceViewMut, Gpu, StreamRef};
use crate::{Result, error::invalid};

/// More than any device holds. Planning takes time and host memory for every 2³² rows.
const MAX_PREPARED_BYTES: u64 = 1 << 42;

/// Decodes [trees](Tree) over device buffers. [`Gpu::column_decoder`] makes it.
///
/// ```no_run
/// use warpfuse::column::{Tree, Type};
/// use warpfuse::cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Executor, Gpu, Stream};
///
/// let gpu = Gpu::new(0)?;
/// let stream = Stream::new(gpu.context())?;
/// let packed = DeviceBuffer::<u8>::zeroed(&stream, 6 * 128)?;
/// let mut rows = DeviceBuffer::<u32>::zeroed(&stream, 1000)?;
///
/// let tree = Tree::bit_packed(Type::U32, 1000, 6, packed.view())?.offset_by(7)?;
/// let decoder = gpu.column_decoder(Executor::Auto);
/// decoder.bind([(&tree, rows.view_mut().cast()?)], &stream)?.enqueue(&stream)?;
/// assert_eq!(stream.download_vec(&rows)?, [7; 1000]);
/// # Ok::<(), warpfuse::Error>(())
/// ```
///
/// The contents of the buffers are not trusted: none causes an access outside them and the outputs.
#[derive(Clone, Debug)]
pub struct ColumnDecoder {
    gpu: Gpu,
    executor: Executor,
}

impl ColumnDecoder {
    pub(super) fn new(gpu: Gpu, executor: Executor) -> Self {
        Self { gpu, executor }
    }

    /// Compiles now the kernels that binding a tree like this one would compile, whether at once or
    /// in the background.
    ///
    /// Its buffers can be anywhere. Kernels are kept by the [`Gpu`], and serve every tree that
    /// differs only in buffers, lengths, widths, references and slices, within the same limits.
    ///
    /// # Errors
    /// If the tree decodes to more than 4 TiB, or a kernel cannot be compiled. For
    /// [`Executor::Auto`] without NVRTC, it is enough that a bundle has the interpreter.
    pub fn prepare(&self, tree: &Tree<impl Buffer>) -> Result<()> {
        let len = tree.decoded_bytes();
        if len > MAX_PREPARED_BYTES {
            return Err(invalid(format!(
                "the tree decodes to {len} bytes, which no device can hold"
            )));
        }
        let call = Call::new(&Schedule::preview(tree)?.0, self.executor, Geometry::default())?;
        let kernels = call.all_launches().iter().map(|launch| launch.kernel.clone());
        // Other buffers may need patches packed or a copy made, where these do not.
        let general = kernels
            .clone()
            .map(|it| it.stand_in())
            .chain([Kernel::PackPatches, Kernel::Interpreter]);
        let general = general.filter(|_| self.executor != Executor::Specialised);
        let (launcher, general) = (self.gpu.column_launcher(), Vec::from_iter(general));
        match launcher.load_all(&Vec::from_iter(kernels.chain(general.clone()))) {
            // Without NVRTC the columns stay on the interpreter, which a bundle may have.
            Err(super::Error::NoNvrtc { .. }) if self.executor == Executor::Auto => {
                launcher.load_all(&general)?
            }
            loaded => loaded?,
        };
        Ok(())
    }

    /// Plans the decoding of each tree to the start of its output, uploads the plans and queues the
    /// packing of patches. Waits for the stream.
    ///
    /// An output needs [`Tree::decoded_bytes`], aligned for the tree's type. It is written fastest
    /// if aligned to 16 bytes.
    ///
    /// [`Column::decoding_bytes`](crate::column::Column::decoding_bytes) bounds the memory of a
    /// decode on the CPU only. It does not count the scratch that this takes from the pool.
    ///
    /// # Errors
    /// If an output is too short or misaligned, the device fails, or an executor that was forced
    /// cannot be compiled.
    pub fn bind<'a, B: DeviceSlice<u8> + 'a>(
        &self,
        columns: impl IntoIterator<Item = (&'a Tree<B>, DeviceViewMut<'a, u8>)>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<ColumnBatch<'a>> {
        let columns = columns.into_iter().map(|(tree, output)| {
            let tree = tree.try_map(&mut |buffer| Ok::<_, crate::Error>(buffer.view()))?;
            Ok(batch::Column { tree, output, fallbacks: Vec::new() })
        });
        bind::bind(self, columns.collect::<Result<_>>()?, &stream.as_stream()?)
    }

    /// Decodes each tree into a new buffer from the pool. Waits for the stream.
    ///
    /// # Errors
    /// As for [`bind`](Self::bind), or if the outputs do not fit in device memory.
    pub fn decode<'a, B: DeviceSlice<u8> + 'a>(
        &self,
        trees: impl IntoIterator<Item = &'a Tree<B>>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Vec<DeviceBuffer<u8>>> {
        let stream = stream.as_stream()?;
        let outputs = self.enqueue_new(&Vec::from_iter(trees), 1, &stream)?;
        stream.synchronize()?;
        Ok(outputs)
    }

    /// Queues the decoding of each tree into a new buffer, whose length is a multiple of `padding`.
    pub(super) fn enqueue_new(
        &self,
        trees: &[&Tree<impl DeviceSlice<u8>>],
        padding: u64,
        stream: &StreamRef<'_>,
    ) -> Result<Vec<DeviceBuffer<u8>>> {
        let lens = trees.iter().map(|tree| tree.decoded_bytes().next_multiple_of(padding));
        let outputs = lens.map(|len| self.gpu.pool().alloc(stream, len as usize));
        let mut outputs = outputs.collect::<std::result::Result<Vec<_>, _>>()?;
        let views = outputs.iter_mut().map(DeviceSliceMut::view_mut);
        self.bind(trees.iter().copied().zip(views), stream)?.enqueue(stream)?;
        Ok(outputs.into_iter().map(|output| output.into_buffer()).collect())
    }
}
