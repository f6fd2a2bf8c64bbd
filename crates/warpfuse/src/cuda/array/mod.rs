//! Calls on arrays in device memory that are prepared once and queued many times.

mod compressor;
mod decompressor;
mod precompile;
mod prepared;
mod sample;
mod status;

pub use compressor::{Compressor, Measured};
pub use decompressor::Decompressor;
pub(super) use decompressor::frame_info;
pub use precompile::precompile;
pub(crate) use sample::OnDevice;
pub use status::Status;
