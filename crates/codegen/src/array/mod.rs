//! The array codec's kernels: their [`Source`] for a spec, and the [`Call`] that runs them.
//!
//! A [`Call`] is plain data, so the runtime and the kernel emulator launch exactly the same work.

mod abi;
mod call;
mod copies;
mod kernel;
mod source;

pub use abi::{Buffers, Params, Status};
pub use call::{Call, Pass, Step, scratch_len};
pub use kernel::{Cta, Kernel};
pub use source::{Source, source};
