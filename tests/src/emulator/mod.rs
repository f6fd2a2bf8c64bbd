//! Runs CUDA kernels on the host, so that they can be tested without a GPU.
//!
//! [`Module::build`] compiles a kernel's source and the project's headers with GCC, replacing only
//! `ptx.cuh`. A launch runs each thread as a fiber, interleaves several CTAs in an order that a
//! seed decides, and checks every access to memory. What would fault or hang a GPU comes back as a
//! [`Fault`]. The C++ half is in `tests/emulator/`.
//!
//! ```
//! use warpfuse_tests::emulator::{Buffer, Launch, Module};
//!
//! let source = r#"
//!     extern "C" __global__ void scale(unsigned* values, unsigned factor) {
//!       values[threadIdx.x] *= factor;
//!     }"#;
//! let module = Module::build(source, &[])?;
//! let values = Buffer::from_slice(&[1u32, 2, 3]);
//! module.launch("scale", Launch::new(1, 3), &[values.arg(), &10u32.to_le_bytes()])?;
//! assert_eq!(values.to_vec::<u32>(), [10, 20, 30]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod build;
mod entries;
mod fault;
mod ffi;
mod module;

pub use buffer::Buffer;
pub use build::BuildError;
pub use fault::{Fault, FaultKind};
pub use module::{Launch, Module};
