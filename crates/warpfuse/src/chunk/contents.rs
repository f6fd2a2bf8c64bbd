//! What a codec must know of a chunk's values before it codes them.

use warpfuse_plan::Fills;

use crate::DType;

/// Common markers of missing data, which are declared as fills in any chunk that has them. An
/// undeclared marker is recognised only while it lies far from the data, and rewriting a part of
/// the chunk could bring the data close to it.
const USUAL_MARKERS: [f64; 3] = [-999.0, -9999.0, -99999.0];

/// The facts about a chunk's values that change how it is coded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    /// Those of [`markers_to_look_for`](Self::markers_to_look_for) that the chunk holds.
    pub usual_markers: Vec<f64>,
    /// Whether the last number is 0, as it is in any chunk that zeros pad.
    pub ends_in_zero: bool,
}

impl Contents {
    /// The usual markers of missing data that `dtype` can hold, once they are rounded to it.
    pub fn markers_to_look_for(dtype: DType) -> Vec<f64> {
        Vec::from_iter(USUAL_MARKERS.into_iter().filter(|&it| Fills::accept(dtype, it)))
    }
}
