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
//! # Ok::<(), warpfuse::Error>(())
//! ```

mod checkpoint;
mod format;
mod input;
mod layout;
mod output;
mod pages;
mod reader;
mod shared;
#[cfg_attr(not(target_os = "linux"), path = "file/system/portable.rs")]
mod system;
#[cfg(feature = "arrow")]
mod table;
mod verify;
mod waves;
mod writer;

pub use checkpoint::{BoundRule, Checkpoint};
pub use format::{Format, check_name};
pub use input::Input;
pub use layout::ArrayLayout;
pub use output::{IfExists, Output};
pub use reader::{Reader, Wanted};
pub use shared::SharedFile;
#[cfg(feature = "arrow")]
pub use table::{Table, TableOptions};
pub use warpfuse_plan::file::{
    ArrayInfo, Attributes, Content, Entry, Extremes, FormatError, MAX_GROUP_ROWS, Order,
    Statistics, TableInfo,
};
pub use writer::{NewArray, Writer};

use crate::{Error, Result, error::invalid};
