//! What a codec must know of a chunk's values before it codes them.

use std::borrow::Cow;

use bytemuck::cast_slice;
use warpfuse_plan::{Fills, memory, with_element};

use crate::array::{accuracy::to_f64, untyped::values_in};
use crate::{ArrayView, DType, Element, Geometry, Memory, Result, error::invalid};

/// A rewrite can widen a chunk's range past a marker, which is then no longer far from the data. So
/// these are declared as fills wherever they occur.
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
        Vec::from_iter(USUAL_MARKERS.into_iter().filter(|&it| Fills::of(dtype, &[it]).is_ok()))
    }

    pub(super) fn of(values: &ArrayView) -> Result<Self> {
        let Memory::Host(span) = values.span else {
            return Err(invalid("the contents of a chunk on a GPU must be supplied".into()));
        };
        with_element!(values.ty.in_frame()?, T => {
            Self::of_values::<T>(values_in(span), &values.geometry.coded(&values.ty))
        })
    }

    fn of_values<T: Element>(span: &[T], geometry: &Geometry) -> Result<Self> {
        let mut values = Cow::Borrowed(span);
        if !geometry.is_dense() {
            values = memory::zeroed(geometry.shape.iter().product())?.into();
            geometry.gather(span, 0, values.to_mut());
        }
        let Some(&last) = values.last() else { return Ok(Self::default()) };
        let markers = Self::markers_to_look_for(T::DTYPE);
        let found =
            warpfuse_cpu::search(T::DTYPE, cast_slice(&values), &Fills::of(T::DTYPE, &markers)?);
        Ok(Self {
            usual_markers: markers
                .into_iter()
                .zip(found)
                .filter(|it| it.1)
                .map(|it| it.0)
                .collect(),
            // A comparison of floats would take a subnormal for 0 on a thread that flushes them.
            ends_in_zero: to_f64(last).abs().to_bits() == 0,
        })
    }
}
