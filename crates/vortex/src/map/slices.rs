//! Slices. Where cutting an array takes a search of its patches or runs, Vortex puts that off, and
//! wraps the whole array in a `Slice`. The cut is made here, so that a tree holds only the bytes of
//! its own rows.

use vortex_alp::{ALP, ALPRD};
use vortex_array::arrays::Slice;
use vortex_array::arrays::slice::{SliceArraySlotsExt, SliceKernel};
use vortex_array::{ArrayRef, ArrayView};
use vortex_error::VortexResult;
use vortex_fastlanes::{BitPacked, RLE};
use vortex_runend::{RunEnd, RunEndArrayExt};
use vortex_sparse::Sparse;

use super::{Attempt, Mapper, part, tree_type};

impl Mapper {
    pub(super) fn slice(&mut self, slice: ArrayView<'_, Slice>) -> Attempt {
        let (child, rows) = (slice.child(), slice.slice_range().clone());
        if let Some(array) = child.as_opt::<RunEnd>() {
            let first = array.find_physical_index(rows.start, &mut self.context)?;
            let end = array.find_slice_end_index(rows.end, &mut self.context)?;
            return self.runs(array, first..end, rows);
        }
        let kernels = [
            Self::cut::<BitPacked>,
            Self::cut::<ALP>,
            Self::cut::<ALPRD>,
            Self::cut::<Sparse>,
            Self::cut::<RLE>,
        ];
        for kernel in kernels {
            if let Some(cut) = kernel(self, slice)? {
                return self.numbers(&cut);
            }
        }
        // If the child has no mapping, Vortex decodes the slice and not all of the child.
        part(self.encoded(child, tree_type(child.dtype())?)?, rows.start, rows.len())
    }

    /// The slice as an array of its child's encoding, if that is `V`. No row is decoded.
    pub(super) fn cut<V: SliceKernel>(
        &mut self,
        slice: ArrayView<'_, Slice>,
    ) -> VortexResult<Option<ArrayRef>> {
        let Some(child) = slice.child().as_opt::<V>() else { return Ok(None) };
        V::slice(child, slice.slice_range().clone(), &mut self.context)
    }
}

/// The name of an array's encoding, or of that of the array that it is a slice of.
pub(super) fn encoding_under(array: &ArrayRef) -> String {
    match array.as_opt::<Slice>() {
        Some(slice) => encoding_under(slice.child()),
        None => array.encoding_id().to_string(),
    }
}
