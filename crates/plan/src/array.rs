//! Arrays: what describes one, and the layout of its frame. `docs/format.md` is the specification.

pub mod block;
mod bound;
mod descriptor;
mod fills;
mod frame;
pub mod header;
pub mod index;
mod layout;
mod meaning;
mod predictor;
mod region;
mod spec;
pub mod survey;
mod tiling;
mod tolerance;
pub mod transform;
pub mod wide;

pub use bound::Bound;
pub use descriptor::{Descriptor, MAX_RANK};
pub use fills::Fills;
pub use frame::Frame;
pub use header::Header;
pub use layout::{Access, Addressing, Axis, Layout};
pub use meaning::{Meaning, Tick};
pub use predictor::{BlockShape, ExternalPredictor, Prediction, Predictor};
pub use region::{Region, Run};
pub use spec::{Codec, Coder, MAX_COMPONENTS, Packing, Quantiser, WarpFusionSpec};
pub use survey::{Stakes, Survey};
pub use tiling::{Block, Slab, Tiling, n_axes_of_points};
pub use tolerance::{Guarantee, Tolerance};
