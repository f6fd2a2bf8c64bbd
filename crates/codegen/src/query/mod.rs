//! The kernels that filter and aggregate columns, and the [`QueryCall`] that runs a query on them.

mod call;
mod filter;
mod kernel;

pub use call::{QueryCall, QueryLaunch};
pub use kernel::QueryKernel;
