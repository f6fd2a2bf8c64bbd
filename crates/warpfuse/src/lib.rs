//! Compresses float arrays within a guaranteed error bound, on an NVIDIA GPU or on the CPU. Both
//! write the same bytes.
//!
//! ```
//! use warpfuse::{Bound, Options};
//!
//! let values: Vec<f32> = (0..64 * 64).map(|i| (i as f32 / 500.0).sin()).collect();
//! let frame = warpfuse::compress(&values, &[64, 64], &Options::new(Bound::Absolute(1e-3)))?;
//! let decoded = warpfuse::decompress::<f32>(&frame)?;
//!
//! assert_eq!(decoded.shape, [64, 64]);
//! assert!(values.iter().zip(&decoded.values).all(|(a, b)| (a - b).abs() <= 1e-3));
//! # Ok::<(), warpfuse::Error>(())
//! ```
//!
//! - [`compress`] and [`decompress`] work on the CPU.
//! - A [`Device`] does the same for host memory on a device of your choice, and takes [`View`]s.
//! - An [`ArrayView`] stands for an array whose type is known only at run time.
//! - [`file`](mod@file) keeps named arrays and tables under checksums.
//! - [`chunk`] codes the chunks of a store such as Zarr or HDF5, which may rewrite parts of them.
//! - [`cuda`] works on device memory and streams, yours or ours.
//! - [`column`](mod@column) compresses the columns of a table without loss.
//! - [`query`] filters and aggregates such columns without writing their rows out.
//! - [`predictor`] lets another crate add a predictor.

mod array;
pub mod chunk;
pub mod column;
pub mod cuda;
mod device;
mod error;
pub mod file;
#[doc(hidden)]
pub mod panics;
pub mod query;
#[cfg(feature = "arrow")]
pub mod table;
mod threads;

pub use array::{
    Accuracy, Array, ArrayView, ArrayViewMut, FrameInfo, Geometry, Memory, Options, RangeFinder,
    StoredType, View, are_apart, predictor, value_range,
};
pub use device::{Device, DeviceChoice};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use threads::install as with_threads;
pub use warpfuse_cpu::in_default_float_mode;
pub use warpfuse_plan::{
    Bool, Bound, Coder, DType, Descriptor, Element, Error as CodecError, F8E3M4, F8E4M3,
    F8E4M3B11Fnuz, F8E4M3Fnuz, F8E4M3Ieee, F8E5M2, F8E5M2Fnuz, F8E8M0, Meaning, Predictor, Tick,
    WarpFusionSpec,
};
/// The releases of Arrow's crates whose types appear in signatures.
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};

/// Compresses a row-major array of `shape` into a frame, on the CPU.
///
/// # Errors
/// If the shape does not match the values, or the options are invalid.
pub fn compress<T: Element>(values: &[T], shape: &[usize], options: &Options) -> Result<Vec<u8>> {
    Device::cpu().compress(values, shape, options)
}

/// Decodes the frame at the start of `frame`, on the CPU.
///
/// # Errors
/// If the frame is damaged, holds another type, or needs a predictor that is not registered.
pub fn decompress<T: Element>(frame: &[u8]) -> Result<Array<Vec<T>>> {
    Device::cpu().decompress(frame)
}
