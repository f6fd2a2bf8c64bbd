//! Arrays to frames, and back. The modules here walk over an array's blocks and keep the frame's
//! index. A [`codec`] turns each block into words.

pub(crate) mod bricks;
mod codec;
mod compress;
mod decompress;
mod region;
mod search;
mod survey;
#[cfg(test)]
mod tests;
mod transform;
mod view;
mod wide;
mod words;

pub use bricks::twin::{BlockPredictor, PredictorTwin};
pub use compress::{compress, compress_into, weigh};
pub use decompress::decompress;
pub use region::decompress_region;
pub use search::search;
pub use survey::{settle, survey};
