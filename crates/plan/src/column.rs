//! Lossless columns: encoding trees, and the plans that decode them on a GPU.
//!
//! A [`Tree`] describes how a column of numbers is stored. Each node yields a number of rows of
//! one [`Type`], from buffers or from the rows of its children; [`Encoding`] says exactly how.
//! A tree is checked as it is built, so back ends take any tree.
//!
//! A [`Column`] has a [`Kind`], the trees that this calls for, and perhaps a validity bitmap. A
//! bitmap is a tree of its own, whose rows are the bitmap's bytes.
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

#![deny(clippy::wildcard_enum_match_arm)]

pub mod alp;
mod build;
mod check;
mod code;
pub mod encode;
mod encoding;
mod frame;
mod kind;
mod parse;
mod parts;
pub mod schedule;
pub mod strings;
mod text;
mod tree;
mod types;
mod whole;
pub mod wire;

pub use code::{Argument, Code};
pub use encoding::{Encoding, LAYOUTS, Reference, Widths};
pub use kind::Kind;
pub use parts::NodeLayout;
pub use tree::{Buffer, Tree};
pub use types::Type;
pub use whole::{Column, Content};

/// Rows in a chunk. Chunk `c` of a node is its rows from `1024 × c`.
pub const CHUNK_ROWS: u64 = 1024;

/// Bytes in a line: what one bit of width takes in a bit-packed chunk.
pub const LINE_BYTES: u64 = CHUNK_ROWS / 8;

/// The most rows that a node can have. Its size in bytes is then far from overflowing.
pub const MAX_ROWS: u64 = 1 << 56;

/// The most nodes on a path from a tree's root to a leaf, which bounds every recursion.
pub const MAX_DEPTH: usize = 24;
