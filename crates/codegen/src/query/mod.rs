//! The kernels that filter and aggregate columns, and the [`QueryCall`] that runs a query on them.

#![deny(clippy::wildcard_enum_match_arm)]

mod call;
mod filter;
mod kernel;

pub use call::{QueryCall, max_shapes};
pub use kernel::QueryKernel;
