//! Finds and loads NVRTC at run time.
//!
//! Nothing is linked at build time, and neither a GPU nor a driver is needed.
//!
//! ```no_run
//! use warpfuse_nvrtc_sys::{Nvrtc, OutputKind, Program};
//!
//! let nvrtc = Nvrtc::find(None)?;
//! let program = Program {
//!     name: "noop.cu",
//!     source: r#"extern "C" __global__ void noop() {}"#,
//!     headers: &[],
//!     options: &["--gpu-architecture=sm_90"],
//! };
//! let cubin = nvrtc.compile(&program, OutputKind::Cubin)?.image;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

mod compile;
mod library;
mod places;
mod search;

pub use compile::{CompileError, Output, OutputKind, Program};
pub use library::{Nvrtc, Version};
pub use search::{NotFound, Search};

/// The environment variable that names the NVRTC library, or its folder.
pub const OVERRIDE_VAR: &str = "WARPFUSE_NVRTC";
