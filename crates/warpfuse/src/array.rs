//! Arrays: how they are described, how their coding is chosen, and how the result is judged.

pub(crate) mod accuracy;
pub(crate) mod choice;
mod frame_info;
mod geometry;
mod options;
mod overlap;
pub mod predictor;
mod range;
mod sampling;
mod stored_type;
pub(crate) mod untyped;
mod view;

pub use accuracy::Accuracy;
pub use frame_info::FrameInfo;
pub use geometry::Geometry;
pub use options::Options;
pub use overlap::are_apart;
pub use range::{RangeFinder, value_range};
pub use stored_type::StoredType;
pub use untyped::{ArrayView, ArrayViewMut, Memory};
pub use view::{Array, View};
