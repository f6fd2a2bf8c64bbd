//! Lossless columns: encoding trees, and the plans that decode them on a GPU.
//!
//! A [`Tree`] describes how a column of numbers is stored. Each node yields a number of rows of
//! one [`Type`], from buffers or from the rows of its children; [`Encoding`] says exactly how.
//! A tree is checked as it is built, so back ends take any tree.
//!
//! Nulls are not part of a tree. A validity bitmap, like a column of booleans, is a tree of its
//! own whose rows are the bitmap's bytes.
//!
//! ```
//! use warpfuse_plan::column::{Tree, Type};
//!
//! let packed = vec![0u8; 12 * 128];
//! let digits = Tree::bit_packed(Type::I32, 1000, 12, packed)?.offset_by(7)?;
//! let prices = digits.alp(2, 0)?;
//! assert_eq!(prices.outline(), "alp(for(bitpacked))");
//! # Ok::<(), warpfuse_plan::Error>(())
//! ```

pub mod alp;
mod build;
mod check;
mod encoding;
mod frame;
mod nullable;
mod parse;
pub mod schedule;
mod text;
mod tree;
mod types;
pub mod wire;

pub use encoding::{Encoding, Reference, Widths};
pub use nullable::Column;
pub use tree::{Buffer, Tree};
pub use types::Type;

/// Rows in a chunk. Chunk `c` of a node is its rows from `1024 × c`.
pub const CHUNK_ROWS: u64 = 1024;

/// Bytes in a line: what one bit of width takes in a bit-packed chunk.
pub const LINE_BYTES: u64 = CHUNK_ROWS / 8;

/// The most rows that a node can have. Its size in bytes is then far from overflowing.
pub const MAX_ROWS: u64 = 1 << 56;

/// The most nodes on a path from a tree's root to a leaf, which bounds every recursion.
pub const MAX_DEPTH: usize = 24;
