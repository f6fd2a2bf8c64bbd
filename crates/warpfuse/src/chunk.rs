//! The chunks of a store such as Zarr or HDF5.
//!
//! A store pads the chunks at an array's edges, and rewrites a part of a chunk by decoding it and
//! coding it again. A [`Codec`] keeps each value within the bound of its original through any
//! number of such rewrites, and keeps the extremes and the markers of missing data exact.
//!
//! A chunk is one frame, followed by the frame's CRC-32C in 4 little-endian bytes.
//!
//! ```
//! use warpfuse::chunk::{Chunk, Codec, Writes};
//! use warpfuse::{ArrayView, Bound, DType, Device, Geometry, Memory, Options};
//!
//! let values = [0.26f32, -9999.0, 0.51, 0.98];
//! let span = Memory::Host(bytemuck::cast_slice(&values));
//! let view = ArrayView::new(DType::F32.into(), Geometry::new(vec![4], None)?, span)?;
//!
//! let codec = Codec::new(&Options::new(Bound::Absolute(0.1)), Writes::Any)?;
//! let stored = codec.encode(&Device::cpu(), &view, &[])?;
//!
//! let decoded = warpfuse::decompress::<f32>(Chunk::open(&stored)?.frame())?.values;
//! assert_eq!([decoded[0], decoded[1], decoded[3]], [0.26, -9999.0, 0.98]);
//! # Ok::<(), warpfuse::Error>(())
//! ```

mod codec;
mod contents;
pub mod hdf5;
mod host;
mod stored;

pub use codec::{Codec, Writes};
pub use contents::Contents;
pub use stored::Chunk;
