//! End-to-end tests and the kernel emulator.

pub mod array;
pub mod column;
pub mod copy;
mod element;
pub mod emulator;
mod mutation;
pub mod query;
pub mod timing;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;

#[cfg(doctest)]
#[doc = include_str!("../../docs/tile-copies.md")]
struct TileCopiesPage;
