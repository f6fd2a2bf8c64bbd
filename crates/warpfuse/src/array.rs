//! Arrays in host memory: how they are described, and how their coding is chosen.

mod frame_info;
mod options;
pub mod predictor;
mod range;
mod sampling;
mod view;

pub use frame_info::FrameInfo;
pub use options::Options;
pub use range::{RangeFinder, value_range};
pub use view::{Array, View};
