//! `.wf` files: named arrays, tables and attributes, under checksums, written and read in bounded
//! memory. Tables need the `arrow` feature.
//!
//! ```
//! use std::io::Cursor;
//!
//! use warpfuse::{Bound, Device, Options, file};
//!
//! let device = Device::cpu();
//! let heights: Vec<f32> = (0..6000).map(|i| (i as f32 / 100.0).sin()).collect();
//!
//! let mut writer = file::Writer::new(Vec::new())?;
//! let options = Options::new(Bound::Absolute(1e-3));
//! let attributes = writer.write_array(&device, "height", &heights, &[60, 100], &options)?;
//! attributes.insert("units".into(), "m".into());
//! let bytes = writer.finish()?;
//!
//! let mut reader = file::Reader::new(Cursor::new(bytes))?;
//! assert_eq!(reader.array("height")?.shape(), [60, 100]);
//! let decoded: Vec<f32> = reader.read_array(&device, "height", 1 << 30)?;
//! assert!(heights.iter().zip(&decoded).all(|(a, b)| (a - b).abs() <= 1e-3));
//! # Ok::<(), file::Error>(())
//! ```

mod checkpoint;
mod format;
mod input;
mod output;
mod pages;
mod reader;
mod region;
mod source;
#[cfg_attr(not(target_os = "linux"), path = "file/system/portable.rs")]
mod system;
#[cfg(feature = "arrow")]
mod table;
mod writer;

pub use checkpoint::stays_exact;
pub use format::{Format, check_name};
pub use input::Input;
pub use output::{IfExists, Output};
pub use reader::Reader;
#[cfg(feature = "arrow")]
pub use table::Table;
pub use warpfuse_plan::container::{
    ArrayInfo, Attributes, Content, Entry, FormatError, Order, TableInfo,
};
pub use writer::Writer;

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file, or a caller's source or sink of values, failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file is foreign, damaged, too new or too large.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// An argument is wrong, or a frame could not be compressed or decompressed.
    #[error(transparent)]
    Codec(#[from] crate::Error),
    /// A table's batches could not be read, or turned into Arrow data.
    #[cfg(feature = "arrow")]
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
}

impl From<warpfuse_plan::Error> for Error {
    fn from(error: warpfuse_plan::Error) -> Self {
        Self::Codec(error.into())
    }
}

fn invalid(message: String) -> Error {
    warpfuse_plan::Error::InvalidArgument(message).into()
}
