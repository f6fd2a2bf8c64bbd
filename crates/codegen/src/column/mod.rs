//! The column codec's kernels: their source, and the [`Call`] that runs a schedule on them.
//!
//! A [`Call`] is plain data, so the runtime and the kernel emulator launch exactly the same work.

#![deny(clippy::wildcard_enum_match_arm)]

mod call;
pub(crate) mod cuda;
mod encode;
pub(crate) mod fused;
mod inline;
mod kernel;
mod ops;
mod specialised;

pub use call::{Call, Executor, Geometry, Launch};
pub use encode::{EncodeCall, EncodeKernel, sampling};
pub use inline::InlineCall;
pub use kernel::Kernel;
