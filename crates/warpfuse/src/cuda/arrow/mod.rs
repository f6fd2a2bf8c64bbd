//! Hands decoded columns to other libraries, and takes theirs to encode, through the
//! [Arrow C Device Data Interface]. No row is copied.
//!
//! ```no_run
//! use arrow_schema::DataType;
//! use warpfuse::cuda::{DeviceBuffer, Executor, Gpu, Stream};
//!
//! let gpu = Gpu::new(0)?;
//! let stream = Stream::new(gpu.context())?;
//! let column = warpfuse::column::encode(&[19_000, 19_001, 19_007], None)?.try_map(&mut |bytes| {
//!     Ok::<_, warpfuse::Error>(DeviceBuffer::from_slice(&stream, bytes)?)
//! })?;
//!
//! let decoder = gpu.column_decoder(Executor::Auto);
//! let dates = decoder.decode_arrow([(&column, &DataType::Date32)], &stream)?.remove(0);
//! let (array, schema) = dates.export(&stream)?;
//! // A consumer takes `&mut array` and `&mut schema` as pointers to the C structs.
//! # Ok::<(), warpfuse::Error>(())
//! ```
//!
//! [Arrow C Device Data Interface]: https://arrow.apache.org/docs/format/CDeviceDataInterface.html

mod abi;
mod column;
mod encode;
mod export;
mod import;

pub use abi::ArrowDeviceArray;
pub use arrow_schema::ffi::FFI_ArrowSchema;
pub use column::DeviceColumn;
pub use encode::EncodedArray;
pub use export::export_batch;
pub use import::DeviceArray;
pub(crate) use import::Node;
