//! Fusion specs, the frame layout and the bounds checks of warpfuse.
//!
//! Everything a back end relies on is checked here, once: a [`Descriptor`] has sizes that fit, an
//! [`Addressing`] stays inside its buffer, and a [`Frame`] has an index that matches its payload.
//! This crate knows nothing of CUDA or files.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

#![forbid(unsafe_code)]

pub mod block;
pub mod column;
pub mod container;
mod descriptor;
mod dtype;
mod error;
mod fills;
mod frame;
pub mod header;
pub mod index;
mod layout;
pub mod memory;
pub mod query;
mod region;
pub mod shared_struct;
mod spec;
pub mod survey;
mod tiling;
mod tolerance;

pub use descriptor::{Descriptor, MAX_RANK};
pub use dtype::{DType, Element};
pub use error::{Error, Result};
pub use fills::Fills;
pub use frame::Frame;
pub use half::{bf16, f16};
pub use header::Header;
pub use layout::{Access, Addressing, Axis, Layout};
pub use region::{Region, Run};
pub use spec::{BlockShape, Coder, ExternalPredictor, Predictor, WarpFusionSpec};
pub use survey::{Stakes, Survey};
pub use tiling::{Block, Slab, Tiling};
pub use tolerance::{Bound, Guarantee, Tolerance};
