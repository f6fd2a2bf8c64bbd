//! Compression of device memory, on your streams or ours.
//!
//! A [`Gpu`] allocates, compiles and waits as it needs to:
//!
//! ```no_run
//! use warpfuse::cuda::{DeviceBuffer, Gpu, Stream};
//! use warpfuse::{Bound, Options};
//!
//! let gpu = Gpu::new(0)?;
//! let stream = Stream::new(gpu.context())?;
//! let values = DeviceBuffer::from_slice(&stream, &vec![1.5f32; 512 * 512])?;
//!
//! let frame = gpu.compress(&values, &[512, 512], &Options::new(Bound::Relative(1e-3)), &stream)?;
//! let decoded = gpu.decompress::<f32>(&frame, &stream)?;
//! assert_eq!(stream.download_vec(&decoded.values)?[7], 1.5);
//! # Ok::<(), warpfuse::Error>(())
//! ```
//!
//! A [`Compressor`] or a [`Decompressor`] is prepared once. Its `enqueue` then does none of those
//! things, so it can be captured in a [`Graph`]. It leaves a [`Status`] on the device.
//!
//! [`Gpu::compress_many`] and an [`ArrayBatch`] take many arrays in one launch.
//!
//! A [`ColumnDecoder`] decodes lossless [columns](crate::column), many in one launch. A [`Scan`]
//! answers a query over them, and an [`InlineDecoder`] decodes them inside your own kernel.
//!
//! Buffers are anything that implements [`DeviceSlice`], and streams anything that implements
//! [`AsStream`]. The `cust` and `cudarc` features implement both for those crates' types.

pub(crate) mod array;
#[cfg(feature = "arrow")]
pub mod arrow;
mod column;
mod encode;
mod gpu;
mod precompile;
mod query;
pub(crate) mod staging;

pub use array::{ArrayBatch, Compressor, Decompressor, Frames, Measured, PlacedFrame, Status};
pub use column::{ColumnBatch, ColumnDecoder, ColumnReport, InlineDecoder};
pub use encode::{ColumnEncoder, DeviceRows, EncodeBatch};
pub use gpu::Gpu;
pub use precompile::{precompile, precompile_recipes, precompile_scan};
pub use query::Scan;
pub use warpfuse_codegen::column::Executor;
pub use warpfuse_plan::column::schedule::Fallback;
pub use warpfuse_runtime::{
    Access, Arch, Arg, AsStream, Binary, Bundle, CacheEntry, CacheStats, Compiler, CompilerBuilder,
    Context, ContextGuard, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut,
    Dim3, DiskCache, Error, Event, Function, Graph, KernelReport, MemoryInfo, Phase, PinnedBuffer,
    Pool, PoolGuard, PoolStats, Retargeted, Stream, StreamRef, Tracker, Version,
};
