//! The descriptions, formats and bounds checks of warpfuse: those of arrays here, and those of
//! columns, files and queries in the modules of those names.
//!
//! Everything a back end relies on is checked here, once: a [`Descriptor`] has sizes that fit, an
//! [`Addressing`] stays inside its buffer, and a [`Frame`] has an index that matches its payload.
//! This crate knows nothing of CUDA or files.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

#![forbid(unsafe_code)]

mod array;
pub mod column;
mod dtype;
mod error;
pub mod file;
mod listed;
pub mod memory;
pub mod query;
pub mod shared_struct;

pub use array::*;
pub use dtype::{DType, Element, Float8, FloatType, Number, bytes::*};
pub use error::{Error, Result};
pub use half::{bf16, f16};
