//! Decodes [Vortex](https://vortex.dev) files with warpfuse, from their own packed buffers.
//!
//! Vortex's light encodings have counterparts among warpfuse's [trees](warpfuse::column::Tree), so
//! an array is *mapped* and not encoded again. A part that has no counterpart is decoded by
//! Vortex and loaded, and a [`Coverage`] says how much that was.
//!
//! ```no_run
//! let file = warpfuse_vortex::File::open("flights.vortex")?;
//! let column_idx = file.schema().index_of("dep_delay")?;
//! for rows in file.row_groups(&[column_idx])? {
//!     let mapped = file.map(rows, column_idx)?;
//!     if let Some(column) = &mapped.column {
//!         println!("{}: {} bytes", column.outline(), mapped.coverage.mapped_bytes);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrow;
mod coverage;
mod error;
mod file;
mod map;
mod read;
mod source;

pub use error::{Error, Result};
pub use file::File;
pub use map::Mapped;
pub use source::Table;
pub use warpfuse::table::{Bytes, Coverage};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/vortex.md")]
struct Manual;
