//! The kernels that encode columns, and the [`EncodeCall`] that runs a schedule on them.

mod call;
mod kernel;

pub use call::{EncodeCall, sampling};
pub use kernel::EncodeKernel;
