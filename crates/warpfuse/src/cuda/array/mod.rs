//! Calls on arrays in device memory.

mod batch;
mod compressor;
mod decompressor;
mod frames;
mod launches;
mod prepared;
mod sample;
mod status;
mod views;

pub use batch::ArrayBatch;
pub use compressor::{Compressor, Measured};
pub use decompressor::Decompressor;
pub(super) use decompressor::frame_info;
pub(super) use frames::Fractions;
pub use frames::{Frames, PlacedFrame};
pub(crate) use launches::{Launches, Task};
pub(crate) use prepared::Memory;
pub(crate) use sample::OnDevice;
pub use status::Status;
