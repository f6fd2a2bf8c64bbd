//! The counterpart of each of Vortex's numeric encodings.

use std::ops::Range;

use vortex_alp::{ALP, ALPArrayExt, ALPArraySlotsExt, ALPRD, ALPRDArrayExt, ALPRDArraySlotsExt};
use vortex_array::arrays::dict::DictArraySlotsExt;
use vortex_array::arrays::extension::ExtensionArrayExt;
use vortex_array::arrays::masked::MaskedArraySlotsExt;
use vortex_array::arrays::{Constant, Decimal, Dict, Extension, Masked, Primitive, Slice};
use vortex_array::patches::Patches;
use vortex_array::scalar::{PValue, Scalar, ScalarValue};
use vortex_array::{ArrayRef, ArrayView};
use vortex_buffer::Buffer;
use vortex_datetime_parts::DateTimeParts;
use vortex_decimal_byte_parts::{DecimalByteParts, DecimalBytePartsArraySlotsExt};
use vortex_fastlanes::{
    BitPacked, BitPackedArrayExt, BitWidthsView, FoR, FoRArrayExt, FoRArraySlotsExt, FoRReferences,
    RLE, RLEArrayExt, RLEArraySlotsExt,
};
use vortex_layout::arrays::shared::{Shared, SharedArraySlotsExt};
use vortex_runend::{RunEnd, RunEndArrayExt, RunEndArraySlotsExt};
use vortex_sequence::Sequence;
use vortex_sparse::{Sparse, SparseExt};
use vortex_zigzag::{ZigZag, ZigZagArraySlotsExt};
use warpfuse::column::{Encoding, Type};

use super::loaded::decimal_type;
use super::offsets::positions;
use super::{Attempt, Bytes, Host, Mapper, Stop, cast, part, plus};

/// The bytes that one bit of width takes in a packed chunk.
const LINE_BYTES: u64 = 128;

impl Mapper {
    /// The tree for the root of `array`, whose values are `ty`, over those of its children.
    pub(super) fn encoded(&mut self, array: &ArrayRef, ty: Type) -> Attempt {
        let len = array.len() as u64;
        if let Some(plain) = array.as_opt::<Primitive>() {
            Ok(Host::load(ty, len, self.reuse(plain.buffer_handle().as_host()))?)
        } else if let Some(plain) = array.as_opt::<Decimal>() {
            let values = self.reuse(plain.buffer_handle().as_host());
            cast(Host::load(decimal_type(plain.values_type())?, len, values)?, ty)
        } else if let Some(constant) = array.as_opt::<Constant>() {
            Ok(Host::constant(ty, len, bits_of(constant.scalar())?)?)
        } else if let Some(sequence) = array.as_opt::<Sequence>() {
            let (start, step) = sequence.wrapping_bits()?;
            Ok(Host::sequence(ty, len, start, step)?)
        } else if let Some(packed) = array.as_opt::<BitPacked>() {
            self.bit_packed(packed, ty)
        } else if let Some(framed) = array.as_opt::<FoR>() {
            self.frame_of_reference(framed)
        } else if let Some(zigzag) = array.as_opt::<ZigZag>() {
            Ok(self.numbers(zigzag.encoded())?.zigzag()?)
        } else if let Some(dict) = array.as_opt::<Dict>() {
            Ok(self.numbers(dict.codes())?.dict(self.numbers(dict.values())?)?)
        } else if let Some(runs) = array.as_opt::<RunEnd>() {
            self.runs(runs, 0..runs.values().len(), 0..array.len())
        } else if let Some(runs) = array.as_opt::<RLE>() {
            self.runs_per_chunk(runs)
        } else if let Some(sparse) = array.as_opt::<Sparse>() {
            let fill = Host::constant(ty, len, bits_of(sparse.fill_scalar())?)?;
            self.patched(fill, Some(sparse.patches()), 0)
        } else if let Some(alp) = array.as_opt::<ALP>() {
            let exponents = ALPArrayExt::exponents(&alp);
            let floats = self.numbers(alp.encoded())?.alp(exponents.e, exponents.f)?;
            self.patched(floats, alp.patches(), 0)
        } else if let Some(real) = array.as_opt::<ALPRD>() {
            self.real_doubles(real)
        } else if let Some(parts) = array.as_opt::<DateTimeParts>() {
            self.timestamps(parts)
        } else if let Some(parts) = array.as_opt::<DecimalByteParts>()
            && parts.lower_parts().is_empty()
        {
            cast(self.numbers(parts.msp())?, ty)
        } else if let Some(slice) = array.as_opt::<Slice>() {
            self.slice(slice)
        } else if let Some(extension) = array.as_opt::<Extension>() {
            self.numbers(extension.storage_array())
        } else if let Some(masked) = array.as_opt::<Masked>() {
            self.numbers(masked.child())
        } else if let Some(shared) = array.as_opt::<Shared>() {
            self.numbers(shared.source())
        } else {
            Err(Stop::Unmapped)
        }
    }

    fn bit_packed(&mut self, array: ArrayView<'_, BitPacked>, ty: Type) -> Attempt {
        let (packed, offset) = (self.reuse(array.data().packed().as_host()), array.data().offset());
        let len = u64::from(offset) + array.len() as u64;
        let tree = match array.bit_widths() {
            BitWidthsView::Global(width) => Host::bit_packed(ty, len, width, packed)?,
            BitWidthsView::Blocked(offsets) => {
                Host::bit_packed_per_chunk(ty, len, self.line_offsets(offsets)?, packed)?
            }
        };
        part(self.patched(tree, array.patches(), offset.into())?, offset.into(), array.len())
    }

    /// Vortex counts a chunk's offset in bytes from any base, and a tree in lines from 0.
    fn line_offsets(&mut self, offsets: &ArrayRef) -> Attempt<Bytes> {
        let offsets = positions(self.numbers(offsets)?)?;
        let lines = offsets.iter().map(|offset| {
            let bytes = offset.checked_sub(offsets[0]).filter(|bytes| bytes % LINE_BYTES == 0)?;
            u32::try_from(bytes / LINE_BYTES).ok()
        });
        let lines = lines.collect::<Option<Buffer<u32>>>().ok_or(Stop::Unmapped)?;
        Ok(Bytes::new(lines.into_byte_buffer()))
    }

    fn frame_of_reference(&mut self, array: ArrayView<'_, FoR>) -> Attempt {
        let child = self.numbers(array.encoded())?;
        let references = match array.references() {
            FoRReferences::Global(reference) => return plus(child, bits_of(reference)?),
            FoRReferences::Blocked(references) => self.numbers(references)?,
        };
        // A slice starts inside its first chunk, and so does its child.
        match (usize::from(FoRArrayExt::offset(&array)), child.encoding()) {
            (0, _) => Ok(child.offset_per_chunk(references)?),
            (offset, Encoding::Slice { child: whole, start }) if *start == offset as u64 => {
                part(whole.clone().offset_per_chunk(references)?, offset, array.len())
            }
            _ => Err(Stop::Unmapped),
        }
    }

    /// Some `rows` of `array`, which lie in these of its `runs`.
    pub(super) fn runs(
        &mut self,
        array: ArrayView<'_, RunEnd>,
        runs: Range<usize>,
        rows: Range<usize>,
    ) -> Attempt {
        let ends = self.numbers(&array.ends().slice(runs.clone())?)?;
        let values = self.numbers(&array.values().slice(runs)?)?;
        let start = array.offset() + rows.start;
        part(Host::run_end((start + rows.len()) as u64, ends, values)?, start, rows.len())
    }

    /// Each chunk has values of its own, which its rows index from 0.
    fn runs_per_chunk(&mut self, array: ArrayView<'_, RLE>) -> Attempt {
        let indices = cast(self.numbers(array.indices())?, Type::U32)?;
        let starts = cast(self.numbers(array.values_idx_offsets())?, Type::U32)?;
        let first = bits_of(&array.values_idx_offsets().execute_scalar(0, &mut self.context)?)?;
        let starts = plus(part(starts, 0, indices.n_chunks() as usize)?, first.wrapping_neg())?;
        let rows = indices.offset_per_chunk(starts)?.dict(self.numbers(array.values())?)?;
        part(rows, RLEArrayExt::offset(&array), array.len())
    }

    fn real_doubles(&mut self, array: ArrayView<'_, ALPRD>) -> Attempt {
        let table = ALPRDArrayExt::left_parts_dictionary(&array).clone();
        let table =
            Host::load(Type::U16, table.len() as u64, Bytes::new(table.into_byte_buffer()))?;
        let left = self.numbers(array.left_parts())?.dict(table)?;
        let left = self.patched(left, array.left_parts_patches(), 0)?;
        let right = self.numbers(array.right_parts())?;
        Ok(Host::alp_rd(left, right, ALPRDArrayExt::right_bit_width(&array))?)
    }

    /// Applies an array's patches, if it has any, to `tree`. The array starts at the tree's row
    /// `start`.
    fn patched(&mut self, tree: Host, patches: Option<Patches>, start: u64) -> Attempt {
        let Some(patches) = patches else { return Ok(tree) };
        Ok(tree.patched(self.patch_indices(&patches, start)?, self.numbers(patches.values())?)?)
    }

    /// The rows of the patches in a tree, of which row `start` is their array's first.
    pub(super) fn patch_indices(&mut self, patches: &Patches, start: u64) -> Attempt {
        match (self.numbers(patches.indices())?, patches.offset() as u64) {
            (indices, offset) if offset == start => Ok(indices),
            (indices, offset) => plus(cast(indices, Type::U64)?, start.wrapping_sub(offset)),
        }
    }
}

/// The bits of a number, or 0 for a null.
fn bits_of(scalar: &Scalar) -> Attempt<u64> {
    Ok(match scalar.value() {
        None => 0,
        Some(ScalarValue::Decimal(decimal)) => decimal.cast::<i64>().ok_or(Stop::Unmapped)? as u64,
        Some(&ScalarValue::Primitive(value)) => match value {
            PValue::U8(value) => value.into(),
            PValue::U16(value) => value.into(),
            PValue::U32(value) => value.into(),
            PValue::U64(value) => value,
            PValue::I8(value) => value as u64,
            PValue::I16(value) => value as u64,
            PValue::I32(value) => value as u64,
            PValue::I64(value) => value as u64,
            PValue::F16(value) => value.to_bits().into(),
            PValue::F32(value) => value.to_bits().into(),
            PValue::F64(value) => value.to_bits(),
        },
        Some(_) => return Err(Stop::Unmapped),
    })
}
