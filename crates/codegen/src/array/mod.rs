//! The CUDA [`source`] of the array codec's kernels.

mod abi;
mod bundled;
mod call;
mod copies;
mod kernel;
mod segment_copy;
mod source;
mod tables;

pub use bundled::bundled_specs;
pub use kernel::Kernel;
pub use source::{Source, list_source, source};
// A `Call` is plain data, so the runtime and the kernel emulator launch exactly the same work.
#[doc(hidden)]
pub use {
    abi::{Buffers, Job, Params, Status},
    call::{Call, Pass, Step, scratch_len},
    kernel::Cta,
    segment_copy::{BoxView, SegmentCopy},
};
