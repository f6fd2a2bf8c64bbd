//! The counterpart of each of Vortex's encodings of text and bytes.

use vortex_array::arrays::dict::DictArraySlotsExt;
use vortex_array::arrays::slice::SliceArraySlotsExt;
use vortex_array::arrays::varbin::VarBinArraySlotsExt;
use vortex_array::arrays::{Constant, Dict, Slice, VarBin, VarBinViewArray};
use vortex_array::scalar::{Scalar, ScalarValue};
use vortex_array::{ArrayRef, ArrayView};
use vortex_fsst::FSST;
use vortex_onpair::OnPair;
use vortex_runend::{RunEnd, RunEndArrayExt, RunEndArraySlotsExt};
use vortex_sparse::{Sparse, SparseExt};
use warpfuse::column::{Column, Encoding, Type, text_trees};
use warpfuse_cpu::column::derive;

use super::offsets::from_lengths;
use super::{Attempt, Host, Mapper, Rows, Stop, bytes_tree, load, look_up, part, unwrapped};

/// Several views can share one string, while a tree needs a copy for each row. Text has no tree if
/// those copies would add more bytes than this.
const MAX_SHARED_BYTES: u64 = 1 << 30;

impl Mapper {
    /// The values of an array of text. Vortex decodes them if their root has no mapping.
    pub(super) fn text(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        let array = &unwrapped(array);
        match self.attempt(|mapper| mapper.encoded_text(array))? {
            Some(column) => Ok(column),
            None => self.decoded_text(array),
        }
    }

    fn encoded_text(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        let len = array.len() as u64;
        if let Some(dict) = array.as_opt::<Dict>() {
            look_up(self.numbers(dict.codes())?, &self.text(dict.values())?)
        } else if let Some(pairs) = array.as_opt::<OnPair>() {
            self.on_pair(pairs)
        } else if let Some(symbols) = array.as_opt::<FSST>() {
            self.fsst(symbols)
        } else if let Some(plain) = array.as_opt::<VarBin>() {
            self.plain_text(plain)
        } else if let Some(constant) = array.as_opt::<Constant>() {
            look_up(Host::constant(Type::U8, len, 0)?, &loaded(&[bytes_of(constant.scalar())?])?)
        } else if let Some(runs) = array.as_opt::<RunEnd>() {
            self.runs_of_text(runs, 0, array.len())
        } else if let Some(sparse) = array.as_opt::<Sparse>() {
            self.sparse_text(sparse)
        } else if let Some(slice) = array.as_opt::<Slice>() {
            self.slice_of_text(slice)
        } else {
            Err(Stop::Unmapped)
        }
    }

    fn plain_text(&mut self, array: ArrayView<'_, VarBin>) -> Attempt<Rows> {
        let (offsets, places) = self.offsets(array.offsets(), array.bytes().len())?;
        let bytes = array.bytes().slice_unaligned(places);
        // Vortex lets a null row hold any bytes, but Arrow does not.
        if array.dtype().is_utf8() && str::from_utf8(bytes.as_slice()).is_err() {
            return Err(Stop::Unmapped);
        }
        Ok(Column::text(offsets, bytes_tree(self.reuse(&bytes))?)?)
    }

    /// `len` rows from `start`. The key of a row is the number of its run.
    fn runs_of_text(
        &mut self,
        array: ArrayView<'_, RunEnd>,
        start: usize,
        len: usize,
    ) -> Attempt<Rows> {
        let first = array.find_physical_index(start, &mut self.context)?;
        let runs = first..array.find_slice_end_index(start + len, &mut self.context)?;
        let ends = self.numbers(&array.ends().slice(runs.clone())?)?;
        let (keys, start) = (Host::sequence(Type::U32, ends.len(), 0, 1)?, array.offset() + start);
        let keys = part(Host::run_end((start + len) as u64, ends, keys)?, start, len)?;
        look_up(keys, &self.text(&array.values().slice(runs)?)?)
    }

    /// There is a mapping if the other rows are null or empty, since the patches then hold all
    /// bytes.
    fn sparse_text(&mut self, array: ArrayView<'_, Sparse>) -> Attempt<Rows> {
        if !bytes_of(array.fill_scalar())?.is_empty() {
            return Err(Stop::Unmapped);
        }
        let patches = array.patches();
        let [offsets, bytes] = text_trees(&self.text(patches.values())?, Type::I64)?;
        let Encoding::Offsets { lengths, .. } = offsets.encoding() else {
            return Err(Stop::Unmapped);
        };
        let empty = Host::constant(lengths.ty(), array.len() as u64, 0)?;
        let lengths = empty.patched(self.patch_indices(&patches, 0)?, Host::clone(lengths))?;
        Ok(Column::text(derive::offsets(lengths)?, bytes)?)
    }

    fn slice_of_text(&mut self, slice: ArrayView<'_, Slice>) -> Attempt<Rows> {
        let (child, rows) = (slice.child(), slice.slice_range().clone());
        if let Some(runs) = child.as_opt::<RunEnd>() {
            self.runs_of_text(runs, rows.start, rows.len())
        } else if let Some(cut) = self.cut::<Sparse>(slice)? {
            self.text(&cut)
        } else {
            let whole = self.encoded_text(&unwrapped(child))?;
            Ok(derive::slice(&whole, rows.start as u64..rows.end as u64)?)
        }
    }

    fn decoded_text(&mut self, array: &ArrayRef) -> Attempt<Rows> {
        self.leave_to_vortex(array);
        let decoded = array.clone().execute::<VarBinViewArray>(&mut self.context)?;
        let valid = decoded.as_ref().validity()?.execute_mask(array.len(), &mut self.context)?;
        let views = decoded.resolved_views();
        let row = |row| if valid.value(row) { views.bytes(row) } else { &[][..] };
        let rows = Vec::from_iter((0..array.len()).map(row));
        let total: u64 = rows.iter().map(|row| row.len() as u64).sum();
        if total.saturating_sub(decoded.as_ref().nbytes()) > MAX_SHARED_BYTES {
            return Err(Stop::Unmapped);
        }
        loaded(&rows)
    }
}

/// A column over a copy of `rows`.
fn loaded(rows: &[&[u8]]) -> Attempt<Rows> {
    let offsets = from_lengths(rows.iter().map(|row| Some(row.len() as u64)))?;
    Ok(Column::text(offsets, load(rows.concat())?)?)
}

/// The bytes of a string, or none for a null.
fn bytes_of(scalar: &Scalar) -> Attempt<&[u8]> {
    match scalar.value() {
        None => Ok(&[]),
        Some(ScalarValue::Utf8(text)) => Ok(text.as_str().as_bytes()),
        Some(ScalarValue::Binary(bytes)) => Ok(bytes.as_slice()),
        Some(_) => Err(Stop::Unmapped),
    }
}
